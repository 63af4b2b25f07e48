// Looking up rows of a table by token.
#include "ops/ops.h"

static const operation embedding_backward_operation = {.name = "embedding",
                                                       .lower = lower_embedding_backward};

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[EMBEDDING_TABLE] = GRAPH_ADD(g, .op = &embedding_backward_operation,
                                    .inputs = {dy[0], n->inputs[EMBEDDING_TOKEN_INDEX]},
                                    .outputs = {graph_tensor(g, n->inputs[EMBEDDING_TABLE]->shape)},
                                    .epilogue = PLAIN_EPILOGUE);
}

static const operation embedding_operation = {.name = "embedding",
                                              .backward = backward,
                                              .lower = lower_embedding,
                                              .tables = 1 << EMBEDDING_TABLE};

tensor *op_embedding(graph *g, tensor *table, tensor *ids, tensor *token_index, uint32_t batch,
                     uint32_t length)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, TFVK_SHAPE(batch, length, table->place.cols));
    return GRAPH_ADD(g, .op = &embedding_operation, .inputs = {table, ids, token_index},
                     .outputs = {y}, .epilogue = PLAIN_EPILOGUE);
}
