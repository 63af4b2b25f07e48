// The output head's cross-entropy.
#include "base/numbers.h"
#include "ops/ops.h"
#include "ops/reshape.h"
#include "shaders.h"

enum { LOGITS, TARGETS, LOSS_SCALE };
enum { LOSSES, GRADIENT };

typedef struct chunk {
    uint32_t first_row;
    bool in_place; // Nothing else wants the logits, so their gradient overwrites them.
} chunk;

static void place_outputs(const node *n)
{
    if (n->outputs[GRADIENT] && ((const chunk *)n->attributes)->in_place)
        n->outputs[GRADIENT]->place = n->inputs[LOGITS]->place;
}

static void lower(lowering *l, const node *n)
{
    const bool with_gradient = n->outputs[GRADIENT] != NULL;
    const view logits = n->inputs[LOGITS]->place;
    launch what = {
        .shader = &shader_cross_entropy,
        .constants = {[1] = with_gradient},
        .operands = {READ_ROWS(logits), READ_WHOLE_WORDS(n->inputs[TARGETS]->place),
                     READ_WHOLE(n->inputs[LOSS_SCALE]->place),
                     WRITE_ROWS(n->outputs[LOSSES]->place),
                     WRITE_ROWS(n->outputs[with_gradient ? GRADIENT : LOSSES]->place),
                     [STEP_BINDING] = READ_WHOLE_WORDS(l->graph->step->place)},
        .push.arguments = {((const chunk *)n->attributes)->first_row},
    };
    emit_per_row(l, &what, logits);
}

static const operation cross_entropy_operation = {"cross-entropy", .place_outputs = place_outputs,
                                                  .lower = lower};

head_loss op_head_loss(graph *g, tensor *x, tensor *weight, head_loss_options options)
{
    head_loss result = {0};
    if (graph_failed(g))
        return result;
    const uint32_t rows = x->place.rows;
    const uint32_t vocab = weight->place.rows;
    const uint64_t fitting = options.chunk_bytes / (16 * (uint64_t)quads_of(vocab));
    const uint32_t most =
        (uint32_t)MIN(fitting >= 128 ? fitting / 128 * 128 : MAX(fitting, 1), rows);

    tensor_list all_losses = {0}, all_logits = {0}, all_dx = {0};
    for (uint32_t first = 0; first < rows && !graph_failed(g); first += most) {
        const uint32_t count = MIN(most, rows - first);
        tensor *part = op_slice(g, x, ALONG_ROWS, first, count);
        tensor *logits = op_linear(g, part, weight, NULL);
        tensor *losses = graph_tensor(g, TFVK_SHAPE(count, 1));
        tensor *dlogits = options.gradients ? graph_tensor(g, TFVK_SHAPE(count, vocab)) : NULL;
        GRAPH_ADD(g, &cross_entropy_operation, {logits, options.targets, options.loss_scale},
                  {losses, dlogits}, .attributes = ATTRIBUTES(g, chunk, first, !options.logits));
        GRAPH_PUSH(g, all_losses, losses);
        GRAPH_PUSH(g, all_logits, logits);
        if (!options.gradients)
            continue;

        g->scope.backward = true;
        tensor *dweight = op_matmul(g, dlogits, true, part, true);
        result.dweight = first ? op_add(g, dweight, result.dweight) : dweight;
        tensor *dx = op_matmul(g, dlogits, false, weight, true);
        GRAPH_PUSH(g, all_dx, dx);
        g->scope.backward = false;
    }

    result.loss = op_sum_to(g, op_concat(g, all_losses.items, all_losses.count, ALONG_ROWS), NULL,
                            TFVK_SHAPE(1));
    if (options.logits)
        result.logits = op_reshape(g, op_concat(g, all_logits.items, all_logits.count, ALONG_ROWS),
                                   shape_with_cols(x->shape, vocab));
    if (options.gradients)
        result.dx = op_reshape(g, op_concat(g, all_dx.items, all_dx.count, ALONG_ROWS), x->shape);
    return result;
}
