// Reshapes, slices and joins. They launch nothing where the elements are in place already.
#include "base/numbers.h"
#include "compiler/graph/cut.h"
#include "ops/ops.h"

void emit_copy(lowering *l, view from, view to, bool pad)
{
    const bool same_layout = from.cols == to.cols
                                 ? from.rows == 1 || from.stride == to.stride
                                 : view_is_contiguous(from) && view_is_contiguous(to);
    if (from.root == to.root && from.offset == to.offset && same_layout)
        return;

    const bool whole_quads = view_is_aligned(to) && (pad || to.cols % 4 == 0);
    if (from.cols == to.cols && view_is_aligned(from) && whole_quads) {
        static const epilogue as_it_is = {
            .input_count = 1, .output_count = 1, .outputs = {VALUE_INPUT}};
        emit_with_epilogue(
            l, &(launch){.shader.name = "map"},
            &(bound_epilogue){.steps = &as_it_is, .inputs = {from}, .outputs = {to}});
        return;
    }

    const uint32_t padded_cols = to.cols + (pad ? (uint32_t)(-(to.offset + to.cols) % 4) : 0);
    const uint64_t fitting = (uint64_t)(rows_that_fit(l, from) - 1) * from.cols / to.cols;
    const uint32_t most = (uint32_t)MIN(MAX(fitting, 1), rows_that_fit(l, to));
    for (uint32_t row = 0; row < to.rows; row += most) {
        const view part = view_rows(to, row, MIN(most, to.rows - row));
        const uint64_t first = (uint64_t)row * to.cols;
        const uint64_t end = first + (uint64_t)part.rows * to.cols;
        const view source = view_rows(from, (uint32_t)(first / from.cols),
                                      (uint32_t)(DIV_UP(end, from.cols) - first / from.cols));
        launch what = {
            .shader.name = "copy",
            .constants = {MACRO(WHOLE_QUADS, whole_quads)},
            .operands = {{"source", READ_ELEMENTS, source},
                         {.name = "target",
                          .access = whole_quads ? WRITE_QUADS : WRITE_ELEMENTS,
                          .window = part,
                          .by_rows = true}},
            .arguments = {PUSH(source_cols, from.cols),
                          PUSH(skipped, (uint32_t)(first % from.cols)),
                          PUSH(padded_cols, padded_cols)},
        };
        emit_per_quad(l, &what, part);
    }
}

void lower_reshape(lowering *l, const node *n)
{
    emit_copy(l, n->inputs[0]->place, n->outputs[0]->place, !n->outputs[0]->dense);
}

void lower_concat(lowering *l, const node *n)
{
    for (uint32_t i = 0; i < n->input_count; i++) {
        const cut at = cut_of_input(n, i);
        const tensor *part = n->inputs[i];
        emit_copy(l, part->place, cut_view(n->outputs[0], at, part),
                  ends_rows(n->outputs[0], at, part));
    }
}

void lower_slice(lowering *l, const node *n)
{
    emit_copy(l, cut_view(n->inputs[0], *(const cut *)n->attributes, n->outputs[0]),
              n->outputs[0]->place, true);
}
