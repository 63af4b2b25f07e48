// The output head's cross-entropy, or its squared error.
#include "base/numbers.h"
#include "ops/ops.h"

static void place_outputs(const node *n)
{
    const view logits = n->inputs[LOSS_LOGITS]->place;
    if (logits.format == n->outputs[LOSS_GRADIENT_OR_HITS]->place.format)
        n->outputs[LOSS_GRADIENT_OR_HITS]->place = logits;
}

static const operation cross_entropy_operation = {.name = "cross-entropy",
                                                  .lower = lower_cross_entropy,
                                                  .sample = &loss_sample,
                                                  .narrow_outputs = 1 << LOSS_GRADIENT_OR_HITS};

// When nothing else wants the logits, their gradient overwrites them, and they share its format.
static const operation in_place_operation = {.name = "cross-entropy",
                                             .place_outputs = place_outputs,
                                             .lower = lower_cross_entropy,
                                             .sample = &loss_sample,
                                             .either_inputs = 1 << LOSS_LOGITS,
                                             .narrow_outputs = 1 << LOSS_GRADIENT_OR_HITS};

head_loss op_head_loss(graph *g, tensor *x, tensor *weight, head_loss_options options)
{
    head_loss result = {0};
    if (graph_failed(g))
        return result;
    const uint32_t rows = x->place.rows;
    const uint32_t vocab = weight->place.rows;
    const logit_rule rule = options.rule;
    const bool in_place = options.gradients && !options.logits && !rule.forward;
    const uint64_t fitting =
        options.chunk_bytes /
        (ROUND_UP((uint64_t)vocab, 8) * element_bytes(in_place ? g->precision : PRECISION_F32));
    const uint32_t most =
        (uint32_t)MIN(fitting >= 128 ? fitting / 128 * 128 : MAX(fitting, 1), rows);

    tensor_list all_losses = {0}, all_logits = {0}, all_hits = {0}, all_dx = {0};
    for (uint32_t first = 0; first < rows && !graph_failed(g); first += most) {
        const uint32_t count = MIN(most, rows - first);
        tensor *part = op_slice(g, x, ALONG_ROWS, first, count);
        tensor *logits = op_linear(g, part, weight, options.bias);
        if (rule.forward)
            logits = rule.forward(rule.context, logits, first);
        tensor *losses = graph_tensor(g, TFVK_SHAPE(count, 1));
        tensor *second = graph_tensor(g, TFVK_SHAPE(count, options.gradients ? vocab : 1));
        GRAPH_ADD(
            g, .op = in_place ? &in_place_operation : &cross_entropy_operation,
            .inputs = {logits, options.targets, options.loss_scale}, .outputs = {losses, second},
            .attributes =
                ATTRIBUTES(g, loss_chunk, .first_row = first, .with_gradient = options.gradients,
                           .squared = options.squared, .blocks_targets = options.blocks_targets));
        GRAPH_PUSH(g, all_losses, losses);
        GRAPH_PUSH(g, all_logits, logits);
        if (!options.gradients) {
            GRAPH_PUSH(g, all_hits, second);
            continue;
        }

        tensor *dlogits = rule.forward ? rule.backward(rule.context, second) : second;
        g->scope.backward = true;
        if (options.bias) {
            tensor *dbias = op_sum_to(g, dlogits, NULL, options.bias->shape);
            result.dbias = first ? op_add(g, dbias, result.dbias) : dbias;
        }
        tensor *dx = op_matmul(g, dlogits, false, weight, true);
        GRAPH_PUSH(g, all_dx, dx);
        tensor *dweight = op_matmul(g, dlogits, true, part, true);
        result.dweight = first ? op_add(g, dweight, result.dweight) : dweight;
        g->scope.backward = false;
    }

    result.token_losses = op_concat(g, all_losses.items, all_losses.count, ALONG_ROWS);
    result.loss = op_sum_to(g, result.token_losses, NULL, TFVK_SHAPE(1));
    if (!options.gradients)
        result.token_hits = op_concat(g, all_hits.items, all_hits.count, ALONG_ROWS);
    if (options.logits)
        result.logits = op_reshape(g, op_concat(g, all_logits.items, all_logits.count, ALONG_ROWS),
                                   shape_with_cols(x->shape, vocab));
    if (options.gradients)
        result.dx = op_reshape(g, op_concat(g, all_dx.items, all_dx.count, ALONG_ROWS), x->shape);
    return result;
}

// ---- A block's own -----------------------------------------------------------------------------

enum { MEAN, OF_X, OF_WEIGHT, X_GRADIENT, WEIGHT_GRADIENT, DIVISOR };

static void scale_gradients(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    tensor *factor = op_map(g, "div", dy[0], n->inputs[DIVISOR], NULL);
    dx[OF_X] = op_mul(g, n->inputs[X_GRADIENT], factor);
    dx[OF_WEIGHT] = op_mul(g, n->inputs[WEIGHT_GRADIENT], factor);
}

tensor *op_cross_entropy(graph *g, tensor *x, tensor *weight, head_loss_options options,
                         tensor *unit)
{
    static const operation with_gradients = {.name = "cross-entropy",
                                             .backward = scale_gradients,
                                             .place_outputs = reshape_place_output,
                                             .lower = lower_reshape,
                                             .unread_inputs = ~1U};
    if (graph_failed(g))
        return NULL;
    if (weight->shape.rank != 2 ||
        !shape_equal(options.targets->shape, shape_with_cols(x->shape, 1)))
        return graph_fail(g, "cross_entropy takes x [..., channels], a weight [classes, channels] "
                             "and targets [..., 1]");
    tensor *counted = op_map(g, "less_equal", op_number(g, 0), options.targets, NULL);
    tensor *count =
        op_map(g, "max", op_sum_to(g, counted, NULL, TFVK_SHAPE(1)), op_number(g, 1), NULL);
    const head_loss head = op_head_loss(g, x, weight, options);
    tensor *mean = op_map(g, "div", head.loss, count, NULL);
    if (!options.gradients)
        return mean;
    return GRAPH_ADD(g, .op = &with_gradients,
                     .inputs = {mean, x, weight, head.dx, head.dweight, op_mul(g, unit, count)},
                     .outputs = {graph_tensor(g, TFVK_SHAPE(1))});
}
