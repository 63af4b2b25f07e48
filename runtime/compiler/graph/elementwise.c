#include "compiler/graph/elementwise.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <string.h>

#define ACTIVATIONS .library = "activations.glsl"
#define FUNCTIONS .library = "functions.glsl"
#define DELICATE .delicate = true
#define INTEGERS .library = "integers.glsl", DELICATE

static const elementwise table[] = {
    {"add", "$a + $b", {"$d", "$d"}},
    {"mul", "$a * $b", {"$d * $b", "$d * $a"}},
    {"dropout",
     "$a * dropout_factors($i, row, quad)",
     {"$d * dropout_factors($i, row, quad)"},
     .library = "step.glsl"},
    {"sub", "$a - $b", {"$d", "-$d"}, DELICATE},
    {"div", "$a / $b", {"$d / $b", "-$d * $y / $b"}, DELICATE},
    {"pow",
     "power($a, $b)",
     {"$d * power_slope($a, $b)", "$d * exponent_slope($a, $y)"},
     FUNCTIONS,
     DELICATE},
    {"exp", "exp($a)", {"$d * $y"}, DELICATE},
    {"log", "log($a)", {"$d / $a"}, DELICATE},
    {"sqrt", "sqrt($a)", {"0.5 * $d / $y"}, DELICATE},
    {"rsqrt", "inversesqrt($a)", {"-0.5 * $d * $y * $y * $y"}, DELICATE},
    {"abs", "abs($a)", {"$d * sign($a)"}},
    {"floor", "floor($a)"},
    {"sin", "sine($a)", {"$d * cosine($a)"}, FUNCTIONS, DELICATE},
    {"cos", "cosine($a)", {"-$d * sine($a)"}, FUNCTIONS, DELICATE},

    {"tanh", "tanh_of($a)", {"$d * (1.0 - $y * $y)"}, ACTIVATIONS},
    {"sigmoid", "sigmoid($a)", {"$d * $y * (1.0 - $y)"}, ACTIVATIONS},
    {"softplus", "softplus($a)", {"$d * sigmoid($a)"}, ACTIVATIONS},
    {"relu", "relu($a)", {"$d * relu_slope($a)"}, ACTIVATIONS},
    {"gelu", "gelu($a)", {"$d * gelu_slope($a)"}, ACTIVATIONS},
    {"gelu-tanh", "gelu_tanh($a)", {"$d * gelu_tanh_slope($a)"}, ACTIVATIONS},
    {"silu", "silu($a)", {"$d * silu_slope($a)"}, ACTIVATIONS},

    // A tie, or a NaN, goes to a.
    {"min",
     "mix($a, $b, lessThan($b, $a))",
     {"mix($d, vec4(0), lessThan($b, $a))", "mix(vec4(0), $d, lessThan($b, $a))"},
     DELICATE},
    {"max",
     "mix($a, $b, lessThan($a, $b))",
     {"mix($d, vec4(0), lessThan($a, $b))", "mix(vec4(0), $d, lessThan($a, $b))"},
     DELICATE},
    {"less", "vec4(lessThan($a, $b))"},
    {"less_equal", "vec4(lessThanEqual($a, $b))"},
    {"equal", "vec4(equal($a, $b))"},
    {"select",
     "mix($c, $b, bvec4($a))",
     {NULL, "mix(vec4(0), $d, bvec4($a))", "mix($d, vec4(0), bvec4($a))"},
     DELICATE},
    {"stop_gradient", "$a"},

    {"mod", "whole_mod($a, $b)", INTEGERS},
    {"floor_div", "whole_div($a, $b)", INTEGERS},
    {"xor", "whole_xor($a, $b)", INTEGERS},
    {"mul_mod", "whole_mul_mod($a, $b, $c)", INTEGERS},
    {"hash", "whole_hash($a, $b, $c)", INTEGERS},
};

const elementwise *const ELEMENTWISE_ADD = &table[0];
const elementwise *const ELEMENTWISE_MUL = &table[1];
const elementwise *const ELEMENTWISE_DROPOUT = &table[2];

const elementwise *elementwise_named(const char *name)
{
    ARRAY_EACH (op, table, COUNT_OF(table))
        if (strcmp(op->name, name) == 0)
            return op;
    return NULL;
}

bool names_term(const char *glsl, uint32_t term)
{
    return strstr(glsl, (const char[]){'$', TERM_KEYS[term], '\0'}) != NULL;
}

uint32_t operand_count(const elementwise *op)
{
    return names_term(op->value, TERM_C) ? 3 : names_term(op->value, TERM_B) ? 2 : 1;
}
