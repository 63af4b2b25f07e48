// Giving an epilogue its operands.
#include "compiler/codegen/launch.h"

#include "base/numbers.h"

bound_epilogue epilogue_of(const node *n)
{
    bound_epilogue e = {.steps = &n->epilogue};
    for (uint32_t i = 0; i < n->epilogue.input_count; i++) {
        e.inputs[i] = epilogue_inputs(n)[i]->place;
        e.head_widths[i] = head_width_of(e.inputs[i], node_result(n)->place.cols);
    }
    if (n->epilogue.sum_count)
        e.sum_parts = n->outputs[0]->place;
    for (uint32_t i = 0; i < n->epilogue.output_count; i++)
        e.outputs[i] = epilogue_outputs(n)[i]->place;
    return e;
}

bound_epilogue plain_epilogue(view output)
{
    static const epilogue plain = {.output_count = 1, .outputs = {VALUE_RESULT}};
    return (bound_epilogue){.steps = &plain, .outputs = {output}};
}

broadcast broadcast_of(view input)
{
    if (input.rows > 1)
        return input.cols > 1 ? FULL : ONE_COLUMN;
    return input.cols > 1 ? ONE_ROW : SCALAR;
}

uint32_t head_width_of(view input, uint32_t result_cols)
{
    return input.cols > 1 && input.cols < result_cols ? result_cols / input.cols : 0;
}

bound_epilogue epilogue_window(bound_epilogue e, uint32_t first_row, uint32_t rows,
                               uint32_t first_col, uint32_t cols)
{
    ARRAY_EACH (v, e.inputs, e.steps->input_count) {
        if (v->rows > 1)
            *v = view_rows(*v, first_row, rows);
        if (v->cols > 1 && !e.head_widths[v - e.inputs])
            *v = view_cols(*v, first_col, cols);
    }
    ARRAY_EACH (v, e.outputs, e.steps->output_count)
        *v = view_cols(view_rows(*v, first_row, rows), first_col, cols);
    e.first_row += first_row;
    e.first_col += first_col;
    return e;
}

uint32_t epilogue_rows_that_fit(const lowering *l, const bound_epilogue *e)
{
    uint32_t most = UINT32_MAX;
    ARRAY_EACH (v, e->inputs, e->steps->input_count)
        if (v->rows > 1)
            most = MIN(most, rows_that_fit(l, *v));
    ARRAY_EACH (v, e->outputs, e->steps->output_count)
        most = MIN(most, rows_that_fit(l, *v));
    return most;
}

void launch_add_epilogue(const lowering *l, launch *what, const bound_epilogue *e)
{
    static const char *const inputs[EPILOGUE_MAX_INPUTS] = {"in0", "in1", "in2", "in3",
                                                            "in4", "in5", "in6", "in7"};
    static const char *const outputs[EPILOGUE_MAX_OUTPUTS] = {"out0", "out1", "out2", "out3"};
    uint32_t *immediate = what->push.immediates;
    bool drops = false;
    ARRAY_EACH (step, e->steps->steps, e->steps->step_count) {
        drops |= step->op == ELEMENTWISE_DROPOUT;
        if (has_immediate(step))
            *immediate++ = step->immediate;
    }
    EACH_OPERAND (o, what)
        drops &= o->access != READ_STEP; // It may have the step already.
    if (drops)
        launch_add_operand(what, step_operand(l));
    if (e->steps->sum_count)
        launch_add_operand(what, WRITE_ROWS("sum_parts", e->sum_parts));
    for (uint32_t i = 0; i < e->steps->input_count; i++)
        launch_add_operand(what, (operand){.name = inputs[i],
                                           .access = READ_QUADS,
                                           .window = e->inputs[i],
                                           .by_rows = e->inputs[i].rows > 1,
                                           .head_width = e->head_widths[i]});
    for (uint32_t i = 0; i < e->steps->output_count; i++)
        launch_add_operand(what, WRITE_ROWS(outputs[i], e->outputs[i]));
    what->epilogue = e->steps;
    what->push.rows = e->outputs[0].rows;
    what->push.cols = e->outputs[0].cols;
    what->push.first_row = e->first_row;
    what->push.first_col = e->first_col;
}

void emit_with_epilogue(lowering *l, launch *what, const bound_epilogue *e)
{
    launch_add_epilogue(l, what, e);
    emit_per_quad(l, what, e->outputs[0]);
}
