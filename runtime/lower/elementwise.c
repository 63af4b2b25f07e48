// Operations that are one launch, with a thread for each quad of the result.
#include "base/numbers.h"
#include "lower/launch.h"
#include "lower/nodes.h"

void lower_map(lowering *l, const node *n)
{
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &(launch){.shader.name = "map"}, &fused);
}

void lower_expand(lowering *l, const node *n)
{
    const tfvk_shape source = shape_widened(n->inputs[0]->shape);
    const uint32_t *from = source.dims;
    const tfvk_shape *to = n->attributes;
    launch what = {
        .shader.name = "expand",
        .operands = {READ_WHOLE("source", n->inputs[0]->place)},
        .push.arguments = {to->dims[0], to->dims[1], to->dims[2],
                           from[0] > 1 ? from[1] * from[2] : 0, from[1] > 1 ? from[2] : 0,
                           from[2] > 1, from[3] == 1},
    };
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &what, &fused);
}

void lower_rope(lowering *l, const node *n)
{
    const rope_form *form = n->attributes;
    const view angles = n->inputs[1]->place;
    const uint32_t d_head = angles.cols / 2;
    launch what = {
        .shader.name = "rope",
        .constants = {FLAG(WHOLE_QUADS, d_head % 4 == 0 && form->turned % 8 == 0)},
        .operands = {READ_ROWS("x", n->inputs[0]->place), READ_WHOLE("angles", angles)},
        .push.arguments = {angles.rows, d_head, form->turned / 2, float_bits(form->direction)},
    };
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &what, &fused);
}
