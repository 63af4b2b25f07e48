// Operations that are one launch, with a thread for each quad of the result.
#include "base/numbers.h"
#include "ops/ops.h"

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
        .arguments = {PUSH(middle, to->dims[1]), PUSH(inner, to->dims[2]),
                      PUSH(outer_stride, from[0] > 1 ? from[1] * from[2] : 0),
                      PUSH(middle_stride, from[1] > 1 ? from[2] : 0),
                      PUSH(inner_stride, from[2] > 1), PUSH(source_cols, from[3])},
    };
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &what, &fused);
}
