// Routed experts. Rows are sorted by expert, so that one launch multiplies each run of them by its
// own weight. No row is dropped, and the order is fixed.
#include "base/numbers.h"
#include "ops/ops.h"

enum { MAX_ROUTED_ROWS = 1 << 24 }; // Their indices are floats.

// ---- Sorting -----------------------------------------------------------------------------------

static const operation count_operation = {
    .name = "route", .lower = lower_route_counts, .constant = true};
static const operation place_operation = {
    .name = "route", .lower = lower_route_places, .constant = true};

routes op_routes(graph *g, tensor *chosen, uint32_t experts)
{
    if (!graph_failed(g) && shape_elements(chosen->shape) > MAX_ROUTED_ROWS)
        graph_fail(g, "a step can route %d rows, not %s; use a smaller --batch", MAX_ROUTED_ROWS,
                   shape_text(chosen->shape).text);
    if (graph_failed(g))
        return (routes){0};
    const uint32_t rows = (uint32_t)shape_elements(chosen->shape), runs = DIV_UP(rows, TOKEN_RUN);
    tensor *counts = GRAPH_ADD(g, .op = &count_operation, .inputs = {chosen},
                               .outputs = {graph_tensor(g, TFVK_SHAPE(1, runs, experts + 1))});
    tensor *totals = op_scan(g, NULL, counts, NULL);
    const routes sorted = {.experts = experts,
                           .choices = chosen->place.cols,
                           .starts = op_slice(g, totals, ALONG_ROWS, runs - 1, 1),
                           .places = graph_tensor(g, TFVK_SHAPE(rows, 1)),
                           .origins = graph_tensor(g, TFVK_SHAPE(rows, 1))};
    GRAPH_ADD(g, .op = &place_operation, .inputs = {chosen, totals},
              .outputs = {sorted.places, sorted.origins});
    return sorted;
}

// ---- Moving rows -------------------------------------------------------------------------------

static tensor *take_rows(graph *g, tensor *x, tensor *indices, tensor *inverse, row_take how,
                         tfvk_shape shape);

static void take_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const row_take *how = n->attributes;
    dx[0] = take_rows(g, dy[0], n->inputs[2], n->inputs[1],
                      (row_take){.terms = how->copies, .copies = how->terms}, n->inputs[0]->shape);
}

static const operation take_operation = {.name = "route",
                                         .backward = take_backward,
                                         .lower = lower_take_rows,
                                         .either_inputs = 1,
                                         .unread_inputs = 1 << 2};

static tensor *take_rows(graph *g, tensor *x, tensor *indices, tensor *inverse, row_take how,
                         tfvk_shape shape)
{
    return GRAPH_ADD(g, .op = &take_operation, .inputs = {x, indices, inverse},
                     .outputs = {graph_tensor(g, shape)},
                     .attributes = graph_copy(g, &how, sizeof how), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_to_experts(graph *g, const routes *r, tensor *x)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t rows = r->origins->place.rows;
    return take_rows(g, x, r->origins, r->places,
                     (row_take){.terms = 1, .copies = rows / x->place.rows},
                     TFVK_SHAPE(rows, x->place.cols));
}

tensor *op_from_experts(graph *g, const routes *r, tensor *x, tfvk_shape shape)
{
    return take_rows(g, x, r->places, r->origins, (row_take){.terms = r->choices, .copies = 1},
                     shape);
}

// ---- Products ----------------------------------------------------------------------------------

static const operation expert_sum_operation = {
    .name = "sum", .lower = lower_expert_sums, .either_inputs = 1};

// The sum of each expert's rows.
static tensor *sum_by_expert(graph *g, tensor *x, tensor *starts, tfvk_shape shape)
{
    return GRAPH_ADD(g, .op = &expert_sum_operation, .inputs = {x, starts},
                     .outputs = {graph_tensor(g, shape)}, .epilogue = PLAIN_EPILOGUE);
}

static tensor *multiply(graph *g, node n, matmul_form form, tfvk_shape shape);

static void product_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    tensor *x = n->inputs[0], *weight = n->inputs[1], *starts = n->inputs[EXPERT_STARTS];
    if (n->inputs[EXPERT_BIAS])
        dx[EXPERT_BIAS] = sum_by_expert(g, dy[0], starts, n->inputs[EXPERT_BIAS]->shape);
    dx[0] = multiply(g, (node){.inputs = {dy[0], weight, starts}},
                     (matmul_form){.b_transposed = true}, x->shape);
    dx[1] = multiply(g, (node){.inputs = {dy[0], x, starts}},
                     (matmul_form){.a_transposed = true, .b_transposed = true}, weight->shape);
}

static const operation product_operation = {.name = "matmul",
                                            .backward = product_backward,
                                            .lower = lower_expert_matmul,
                                            .sample = &expert_matmul_sample,
                                            .operands = 3};

static tensor *multiply(graph *g, node n, matmul_form form, tfvk_shape shape)
{
    n.op = &product_operation;
    n.outputs[0] = graph_tensor(g, shape);
    n.attributes = graph_copy(g, &form, sizeof form);
    n.epilogue = PLAIN_EPILOGUE;
    return graph_add(g, &n);
}

tensor *op_expert_linear(graph *g, const routes *r, tensor *x, tensor *weight, tensor *bias)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t out = weight->shape.dims[1];
    if (!shape_equal(weight->shape, TFVK_SHAPE(r->experts, out, x->place.cols)))
        return graph_fail(g, "the experts' weight is [%u, out, %u], not %s", r->experts,
                          x->place.cols, shape_text(weight->shape).text);
    if (bias && !shape_equal(bias->shape, TFVK_SHAPE(r->experts, out)))
        return graph_fail(g, "the experts' bias is [%u, %u], not %s", r->experts, out,
                          shape_text(bias->shape).text);
    return multiply(g, (node){.inputs = {x, weight, r->starts, bias}}, (matmul_form){0},
                    shape_with_cols(x->shape, out));
}

// ---- Tables ------------------------------------------------------------------------------------

// A table's rows are experts, and each sums the gradients of those that chose it.
static void lookup_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const tensor *table = n->inputs[0];
    const routes r = op_routes(g, n->inputs[1], table->place.rows);
    dx[0] = sum_by_expert(g, op_to_experts(g, &r, dy[0]), r.starts, table->shape);
}

static const operation lookup_operation = {
    .name = "lookup", .backward = lookup_backward, .lower = lower_take_rows};

tensor *op_lookup(graph *g, tensor *table, tensor *ids)
{
    if (graph_failed(g))
        return NULL;
    if (table->shape.rank != 2 || ids->place.cols != 1)
        return graph_fail(
            g, "a lookup needs a table [entries, channels] and ids [..., 1], not %s and %s",
            shape_text(table->shape).text, shape_text(ids->shape).text);
    return GRAPH_ADD(g, .op = &lookup_operation, .inputs = {table, ids},
                     .outputs = {graph_tensor(g, shape_with_cols(ids->shape, table->place.cols))},
                     .attributes = ATTRIBUTES(g, row_take, .terms = 1, .copies = 1),
                     .epilogue = PLAIN_EPILOGUE);
}
