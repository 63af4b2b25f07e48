#include "graph/epilogue.h"

#include "base/arena.h"

#include <string.h>

#define ACTIVATIONS "activations.glsl"

const elementwise_rule elementwise_rules[] = {
    [ELEMENTWISE_ADD] = {"add", "$a + $b"},
    [ELEMENTWISE_MUL] = {"mul", "$a * $b"},
    [ELEMENTWISE_SCALE] = {"scale", "$a * uintBitsToFloat($i)"},
    [ELEMENTWISE_DROPOUT] = {"dropout", "$a * dropout_factors($i, row, quad)", "step.glsl"},
    [ELEMENTWISE_RELU] = {"relu", "relu($a)", ACTIVATIONS},
    [ELEMENTWISE_GELU] = {"gelu", "gelu($a)", ACTIVATIONS},
    [ELEMENTWISE_GELU_TANH] = {"gelu-tanh", "gelu_tanh($a)", ACTIVATIONS},
    [ELEMENTWISE_SILU] = {"silu", "silu($a)", ACTIVATIONS},
    [ELEMENTWISE_RELU_BACK] = {"relu'", "$b * relu_slope($a)", ACTIVATIONS},
    [ELEMENTWISE_GELU_BACK] = {"gelu'", "$b * gelu_slope($a)", ACTIVATIONS},
    [ELEMENTWISE_GELU_TANH_BACK] = {"gelu-tanh'", "$b * gelu_tanh_slope($a)", ACTIVATIONS},
    [ELEMENTWISE_SILU_BACK] = {"silu'", "$b * silu_slope($a)", ACTIVATIONS},
};

bool has_immediate(elementwise op)
{
    return strstr(elementwise_rules[op].glsl, "$i") != NULL;
}

bool epilogue_has_room(const epilogue *e, elementwise op)
{
    uint32_t immediates = has_immediate(op);
    ARRAY_EACH (step, e->steps, e->step_count)
        immediates += has_immediate(step->op);
    return e->step_count < EPILOGUE_MAX_STEPS && immediates <= EPILOGUE_MAX_IMMEDIATES;
}

label epilogue_text(const epilogue *e)
{
    label text = {0};
    ARRAY_EACH (step, e->steps, e->step_count)
        text = text_format("%s%s%s", text.text, *text.text ? " " : "",
                           elementwise_rules[step->op].name);
    return text;
}
