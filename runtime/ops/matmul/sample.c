// Small samples of products, plain, batched and routed.
#include "base/numbers.h"
#include "ops/ops.h"

#include <math.h>

enum { SMALL_BATCH = 3 }; // Of matrices, or of experts.

// Gains for each head need all the result's columns.
static uint32_t fixed_size(const node *n)
{
    const uint32_t cols = node_result(n)->place.cols;
    ARRAY_EACH (input, epilogue_inputs(n), n->epilogue.input_count)
        if (head_width_of((*input)->place, cols))
            return cols;
    return 0;
}

static uint32_t small_unless(const target *t, uint32_t size, uint32_t fixed)
{
    return size == fixed ? fixed : small_size(t, size, 0);
}

static void shrink_matrices(const target *t, const node *n, uint32_t batch, uint32_t small_batch)
{
    const uint32_t fixed = fixed_size(n);
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++) {
        view *v = &node_tensor(n, i)->place;
        v->rows = v->rows == 1 ? 1 : small_batch * small_unless(t, v->rows / batch, fixed);
        v->cols = small_unless(t, v->cols, fixed);
    }
}

static void shrink(graph *g, const target *t, node *n)
{
    matmul_form form = *(const matmul_form *)n->attributes;
    shrink_matrices(t, n, form.batch, MIN(form.batch, SMALL_BATCH));
    form.batch = MIN(form.batch, SMALL_BATCH);
    n->attributes = graph_copy(g, &form, sizeof form);
}

// Gives the sums a deviation of about 1.
static void adjust_row(const node *n, uint32_t input, rng *stream, float *row)
{
    (void)stream;
    const matmul_form *form = n->attributes;
    const view a = n->inputs[0]->place;
    const uint32_t depth = form->a_transposed ? a.rows / MAX(form->batch, 1) : a.cols;
    if (input < 2)
        scale_row(row, n->inputs[input]->place.cols, pow(depth, -0.25));
}

const sample_rules matmul_sample = {.shrink = shrink, .adjust_row = adjust_row};

// Either the weight has a matrix for each expert, or the result has.
static void shrink_routed(graph *g, const target *t, node *n)
{
    (void)g;
    const uint32_t all = n->inputs[EXPERT_STARTS]->place.cols - 1, experts = MIN(all, SMALL_BATCH);
    const bool by_result = sums_over_rows(n);
    const uint32_t each_rows = (by_result ? node_result(n) : n->inputs[1])->place.rows / all;
    const uint32_t rows = experts * small_unless(t, each_rows, fixed_size(n));
    shrink_matrices(t, n, 1, 1);
    n->inputs[EXPERT_STARTS]->place.cols = experts + 1;
    if (own_input_count(n) > EXPERT_BIAS)
        n->inputs[EXPERT_BIAS]->place.rows = experts;
    if (!by_result)
        n->inputs[1]->place.rows = rows;
    for (uint32_t i = own_input_count(n); by_result && i < n->input_count + n->output_count; i++)
        if (node_tensor(n, i)->place.rows > 1)
            node_tensor(n, i)->place.rows = rows;
}

static void share_out_experts(graph *g, node *n)
{
    tensor *starts = n->inputs[EXPERT_STARTS];
    const uint32_t experts = starts->place.cols - 1, rows = n->inputs[0]->place.rows;
    float *values = graph_alloc(g, experts + 1, sizeof *values);
    for (uint32_t i = 0; values && i <= experts; i++)
        values[i] = (float)(uint32_t)((uint64_t)rows * i / experts);
    const tensor *even = graph_constant(g, TFVK_SHAPE(experts + 1), values);
    if (even)
        starts->place = even->place;
}

const sample_rules expert_matmul_sample = {
    .shrink = shrink_routed, .fix_inputs = share_out_experts, .adjust_row = adjust_row};
