// Binding a formula to the end of a kernel.
#include "ops/launch.h"

#include "base/numbers.h"

enum { FIRST_FORMULA_BINDING = 5, FIRST_FORMULA_CONSTANT = 12 };

ending ending_of(const node *n)
{
    ending e = {.formula = n->end};
    for (uint32_t i = 0; i < n->end.input_count; i++)
        e.inputs[i] = formula_inputs(n)[i]->place;
    for (uint32_t i = 0; i < n->end.output_count; i++)
        e.outputs[i] = formula_outputs(n)[i]->place;
    return e;
}

ending plain_ending(view output)
{
    return (ending){PLAIN_FORMULA, .outputs = {output}};
}

// As finish.glsl numbers them.
typedef enum broadcast { FULL = 1, ONE_ROW, SCALAR } broadcast;

static broadcast broadcast_of(view input)
{
    return input.rows > 1 ? FULL : input.cols > 1 ? ONE_ROW : SCALAR;
}

ending ending_window(ending e, uint32_t first_row, uint32_t rows, uint32_t first_col, uint32_t cols)
{
    for (view *v = e.inputs; v < e.inputs + e.formula.input_count; v++) {
        const broadcast kind = broadcast_of(*v);
        if (kind == FULL)
            *v = view_rows(*v, first_row, rows);
        if (kind != SCALAR)
            *v = view_cols(*v, first_col, cols);
    }
    for (view *v = e.outputs; v < e.outputs + e.formula.output_count; v++)
        *v = view_cols(view_rows(*v, first_row, rows), first_col, cols);
    e.first_row += first_row;
    e.first_col += first_col;
    return e;
}

uint32_t ending_rows_that_fit(const lowering *l, const ending *e)
{
    uint32_t most = UINT32_MAX;
    for (uint32_t i = 0; i < e->formula.input_count; i++)
        if (broadcast_of(e->inputs[i]) == FULL)
            most = MIN(most, rows_that_fit(l, e->inputs[i]));
    for (uint32_t i = 0; i < e->formula.output_count; i++)
        most = MIN(most, rows_that_fit(l, e->outputs[i]));
    return most;
}

void launch_finish_with(const lowering *l, launch *what, const ending *e)
{
    const formula *f = &e->formula;
    operand *inputs = what->operands + FIRST_FORMULA_BINDING;
    operand *outputs = inputs + FORMULA_MAX_INPUTS;
    uint32_t *steps = what->constants + FIRST_FORMULA_CONSTANT;
    uint32_t broadcasts = 0;
    uint32_t stored = 0;

    // Every binding needs something bound. What stands in must add no hazard.
    for (uint32_t i = 0; i < FORMULA_MAX_INPUTS; i++)
        inputs[i] = READ_WHOLE(view_cols(l->graph->step->place, 0, 4));
    for (uint32_t i = 0; i < FORMULA_MAX_OUTPUTS; i++)
        outputs[i] = WRITE_ROWS(e->outputs[i < f->output_count ? i : 0]);
    what->operands[STEP_BINDING] = step_operand(l);

    for (uint32_t i = 0; i < f->input_count; i++) {
        const broadcast kind = broadcast_of(e->inputs[i]);
        inputs[i] = (operand){READ_QUADS, e->inputs[i], .by_rows = kind == FULL};
        broadcasts |= (uint32_t)kind << 8 * i;
    }
    for (uint32_t i = 0; i < f->step_count; i++) {
        steps[i] = f->steps[i].op | f->steps[i].a << 8 | f->steps[i].b << 16;
        what->push.immediates[i] = f->steps[i].immediate;
    }
    for (uint32_t i = 0; i < f->output_count; i++)
        stored |= (f->outputs[i] + 1) << 8 * i;
    steps[FORMULA_MAX_STEPS] = broadcasts;
    steps[FORMULA_MAX_STEPS + 1] = stored;
    what->push.rows = e->outputs[0].rows;
    what->push.cols = e->outputs[0].cols;
    what->push.first_row = e->first_row;
    what->push.first_col = e->first_col;
}

void emit_finishing(lowering *l, launch *what, const ending *e)
{
    launch_finish_with(l, what, e);
    emit_per_quad(l, what, e->outputs[0]);
}
