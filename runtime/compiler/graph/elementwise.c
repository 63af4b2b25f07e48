#include "compiler/graph/elementwise.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <string.h>

#define ACTIVATIONS .library = "activations.glsl"
#define FUNCTIONS .library = "functions.glsl"
#define DELICATE .delicate = true
#define INTEGERS .library = "integers.glsl", DELICATE

static const elementwise table[] = {
    {"add", "$a + $b", "$a + $b", {"$d", "$d"}},
    {"mul", "$a * $b", "$a * $b", {"$d * $b", "$d * $a"}},
    {"dropout",
     "run.dropout($A)",
     "$a * dropout_factors($i, row, quad)",
     {"$d * dropout_factors($i, row, quad)"},
     .library = "step.glsl"},
    {"sub", "$a - $b", "$a - $b", {"$d", "-$d"}, DELICATE},
    {"div", "$a / $b", "$a / $b", {"$d / $b", "-$d * $y / $b"}, DELICATE},
    {"pow",
     "torch.pow($a, $b)",
     "power($a, $b)",
     {"$d * power_slope($a, $b)", "$d * exponent_slope($a, $y)"},
     FUNCTIONS,
     DELICATE},
    {"exp", "torch.exp($A)", "exp($a)", {"$d * $y"}, DELICATE},
    {"log", "torch.log($A)", "log($a)", {"$d / $a"}, DELICATE},
    {"sqrt", "torch.sqrt($A)", "sqrt($a)", {"0.5 * $d / $y"}, DELICATE},
    {"rsqrt", "torch.rsqrt($A)", "inversesqrt($a)", {"-0.5 * $d * $y * $y * $y"}, DELICATE},
    {"abs", "torch.abs($A)", "abs($a)", {"$d * sign($a)"}},
    {"floor", "torch.floor($A).detach()", "floor($a)"},
    {"sin", "torch.sin($A)", "sine($a)", {"$d * cosine($a)"}, FUNCTIONS, DELICATE},
    {"cos", "torch.cos($A)", "cosine($a)", {"-$d * sine($a)"}, FUNCTIONS, DELICATE},

    {"tanh", "torch.tanh($A)", "tanh_of($a)", {"$d * (1.0 - $y * $y)"}, ACTIVATIONS},
    {"sigmoid", "torch.sigmoid($A)", "sigmoid($a)", {"$d * $y * (1.0 - $y)"}, ACTIVATIONS},
    {"softplus", "F.softplus($A)", "softplus($a)", {"$d * softplus_slope($y)"}, ACTIVATIONS},
    {"relu", "torch.relu($A)", "relu($a)", {"$d * relu_slope($a)"}, ACTIVATIONS},
    {"gelu", "F.gelu($A)", "gelu($a)", {"$d * gelu_slope($a)"}, ACTIVATIONS},
    {"gelu-tanh",
     "activate($A, \"gelu-tanh\")",
     "gelu_tanh($a)",
     {"$d * gelu_tanh_slope($a)"},
     ACTIVATIONS},
    {"silu", "F.silu($A)", "silu($a)", {"$d * silu_slope($a)"}, ACTIVATIONS},

    // A tie, or a NaN, goes to a.
    {"min",
     "minimum($a, $b)",
     "mix($a, $b, lessThan($b, $a))",
     {"mix($d, vec4(0), lessThan($b, $a))", "mix(vec4(0), $d, lessThan($b, $a))"},
     DELICATE},
    {"max",
     "maximum($a, $b)",
     "mix($a, $b, lessThan($a, $b))",
     {"mix($d, vec4(0), lessThan($a, $b))", "mix(vec4(0), $d, lessThan($a, $b))"},
     DELICATE},
    {"less", "($a < $b).float()", "vec4(lessThan($a, $b))"},
    {"less_equal", "($a <= $b).float()", "vec4(lessThanEqual($a, $b))"},
    {"equal", "($a == $b).float()", "vec4(equal($a, $b))"},
    {"select",
     "torch.where($A != 0, $b, $C)",
     "mix($c, $b, bvec4($a))",
     {NULL, "mix(vec4(0), $d, bvec4($a))", "mix($d, vec4(0), bvec4($a))"},
     DELICATE},
    {"stop_gradient", "torch.detach($A)", "$a"},

    {"mod", "(whole($a) % whole($b)).float()", "whole_mod($a, $b)", INTEGERS},
    {"floor_div", "(whole($a) // whole($b)).float()", "whole_div($a, $b)", INTEGERS},
    {"xor", "(whole($a) ^ whole($b)).float()", "whole_xor($a, $b)", INTEGERS},
    {"mul_mod", "(whole($A) * whole($b) % whole($c)).float()", "whole_mul_mod($a, $b, $c)",
     INTEGERS},
    {"hash", "(hashed($A, $b) % whole($c)).float()", "whole_hash($a, $b, $c)", INTEGERS},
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
