// LayerNorm and RMSNorm, a row at a time.
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

void lower_norm(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const bool has_bias = n->input_count - n->epilogue.input_count > NORM_BIAS;
    const view x = n->inputs[NORM_X]->place;
    launch what = {
        .shader.name = "norm",
        .constants = {FLAG(CENTRED, norm->centred), MACRO(HAS_BIAS, has_bias)},
        .operands = {READ_ROWS("x", x), READ_WHOLE("weight", n->inputs[NORM_WEIGHT]->place),
                     WRITE_ROWS("stats", n->outputs[NORM_STATS]->place)},
        .push.arguments = {float_bits(norm->eps)},
    };
    if (has_bias)
        launch_add_operand(&what, READ_WHOLE("bias", n->inputs[NORM_BIAS]->place));
    const bound_epilogue fused = epilogue_of(n);
    launch_add_epilogue(l, &what, &fused);
    emit_per_row(l, &what, x);
}

void lower_norm_backward(lowering *l, const node *n)
{
    const norm_attributes *norm = n->attributes;
    const view x = n->inputs[NORM_X]->place;
    launch what = {
        .shader.name = "norm_backward",
        .constants = {FLAG(CENTRED, norm->centred)},
        .operands = {READ_ROWS("x", x), READ_WHOLE("weight", n->inputs[NORM_WEIGHT]->place),
                     READ_ROWS("stats", n->inputs[2]->place), READ_ROWS("dy", n->inputs[3]->place)},
    };
    const bound_epilogue fused = epilogue_of(n);
    launch_add_epilogue(l, &what, &fused);
    emit_per_row(l, &what, x);
}
