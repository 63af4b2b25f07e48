// Hu et al., "LoRA" (2021): a frozen weight W serves as W + alpha / rank B A. Where a family keeps
// our weight as several tensors, each has its own A, as it would in peft.
#include "blocks/recorder.h"
#include "ops/ops.h"

#include <math.h>

adapted_pieces find_adapted_pieces(const block_spec *block, const tfvk_settings *settings,
                                   const parameter *weight)
{
    const adaptation *a = &block->adaptation;
    const uint32_t rows = (uint32_t)shape_rows(weight->shape);
    adapted_pieces found = {.pieces = {.count = 1, .rows = {rows}}};
    if (weight->shape.rank == 2)
        found.pieces = pieces_of_weight(block, settings, weight->name, weight->layer, rows);
    const bool may_have =
        weight->layer && !weight->is_adapter && !names_tensor(a->fresh.text, weight->name);
    for (uint32_t i = 0; may_have && i < found.pieces.count; i++) {
        const char *stem = found.pieces.stems[i].text;
        found.has_adapter[i] =
            !*a->lora_on.text || names_tensor(a->lora_on.text, weight->name) ||
            (*stem && names_tensor(a->lora_on.text, text_format("%s.weight", stem).text));
        found.adapters += found.has_adapter[i];
    }
    return found;
}

static void declare(recorder *r, parameter weight, const char *suffix, uint32_t rows, uint32_t cols,
                    double std)
{
    graph *g = r->graph;
    const size_t ending = text_ends_with(weight.name, ".weight") ? strlen(".weight") : 0;
    const parameter p = {
        .name = arena_format(&g->memory, "%.*s.%s", (int)(strlen(weight.name) - ending),
                             weight.name, suffix),
        .shape = weight.shape.rank == 3 ? TFVK_SHAPE(weight.shape.dims[0], rows, cols)
                                        : TFVK_SHAPE(rows, cols),
        .init = {{.std = std}},
        .lr_scale = 1,
        .decays = true,
        .is_adapter = true,
        .part = weight.part,
        .layer = weight.layer};
    if (!p.name)
        graph_out_of_memory(g);
    GRAPH_PUSH(g, r->parameters, p);
    GRAPH_PUSH(g, r->parameter_tensors, graph_tensor(g, p.shape));
}

// [rows, adapters * rank], in which each piece's rows have the columns of its own A alone.
static tensor *block_diagonal(graph *g, tensor *b, const adapted_pieces *found, double scale)
{
    const uint32_t rows = b->place.rows, rank = b->place.cols;
    float *mask =
        found->pieces.count > 1 ? graph_alloc(g, rows, found->adapters * sizeof *mask) : NULL;
    if (!mask)
        return op_scale(g, b, scale);
    for (size_t piece = 0, row = 0, adapter = 0; piece < found->pieces.count;
         adapter += found->has_adapter[piece++])
        for (const size_t end = row + found->pieces.rows[piece]; row < end; row++)
            if (found->has_adapter[piece])
                mask[row * found->adapters + adapter] = (float)scale;
    tensor *spread = op_mul(g, op_reshape(g, b, TFVK_SHAPE(rows, 1, rank)),
                            graph_constant(g, TFVK_SHAPE(rows, found->adapters, 1), mask));
    return op_reshape(g, spread, TFVK_SHAPE(rows, found->adapters * rank));
}

tensor *record_adapters(recorder *r, tensor *x, const tensor *weight)
{
    const adaptation *a = &r->block->adaptation;
    size_t index = a->rank && !graph_failed(r->graph) ? r->parameters.count : 0;
    while (index && r->parameter_tensors.items[index - 1] != weight)
        index--;
    if (index-- == 0)
        return NULL;
    const parameter own = r->parameters.items[index];
    const adapted_pieces found = find_adapted_pieces(r->block, r->settings, &own);
    const uint32_t in = weight->place.cols, out = own.shape.dims[own.shape.rank - 2];
    if (!found.adapters)
        return NULL;
    if (!own.adapter) {
        r->parameters.items[index].adapter = r->parameters.count;
        declare(r, own, "lora_a", found.adapters * a->rank, in, 1 / sqrt(3.0 * in));
        declare(r, own, "lora_b", out, a->rank, 0);
    }
    if (graph_failed(r->graph))
        return NULL;
    tensor *const *pair = r->parameter_tensors.items + r->parameters.items[index].adapter;
    tensor *narrow = record_product(r, x, pair[0], NULL);
    return record_product(r, narrow, block_diagonal(r->graph, pair[1], &found, a->alpha / a->rank),
                          NULL);
}
