// Looking up rows of a table by token.
#include "base/numbers.h"
#include "ops/launch.h"
#include "ops/ops.h"

// One thread may add up every token of a launch, and Debian 12's lavapipe cuts long loops short.
enum { MAX_TOKENS_PER_LAUNCH = 32768 };

enum { TABLE, IDS, USERS };

static void lower_backward(lowering *l, const node *n)
{
    const view dy = n->inputs[0]->place;
    const bound_epilogue final = epilogue_of(n);
    const uint32_t most = MIN(rows_that_fit(l, dy), MAX_TOKENS_PER_LAUNCH);
    view carried = {0};
    for (uint32_t first = 0; first < dy.rows; first += most) {
        const view tokens = view_rows(dy, first, MIN(most, dy.rows - first));
        const bound_epilogue end = first + tokens.rows == dy.rows
                                       ? final
                                       : plain_epilogue(scratch(l, final.outputs[0].rows, dy.cols));
        launch what = {
            .shader.name = "embedding_backward",
            .constants = {MACRO(CARRIES, first > 0)},
            .operands = {READ_WHOLE("dy", tokens), READ_WHOLE_WORDS("users", n->inputs[1]->place)},
            .push.arguments = {first, tokens.rows},
        };
        if (first > 0)
            launch_add_operand(&what, READ_ROWS("carried", carried));
        emit_with_epilogue(l, &what, &end);
        carried = end.outputs[0];
    }
}

static const operation embedding_backward_operation = {"embedding", .lower = lower_backward};

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[TABLE] = GRAPH_ADD(g, &embedding_backward_operation, {dy, n->inputs[USERS]},
                          {graph_tensor(g, n->inputs[TABLE]->shape)}, .epilogue = PLAIN_EPILOGUE);
}

static void lower(lowering *l, const node *n)
{
    const view table = n->inputs[TABLE]->place;
    const bound_epilogue end = epilogue_of(n);
    const uint32_t most = rows_that_fit(l, table);
    for (uint32_t first = 0; first < table.rows; first += most) {
        const view entries = view_rows(table, first, MIN(most, table.rows - first));
        launch what = {
            .shader.name = "embedding",
            .operands = {READ_WHOLE("table", entries),
                         READ_WHOLE_WORDS("ids", n->inputs[IDS]->place)},
            .push.arguments = {first, entries.rows},
        };
        emit_with_epilogue(l, &what, &end);
    }
}

static const operation embedding_operation = {"embedding", .backward = backward, .lower = lower};

tensor *op_embedding(graph *g, tensor *table, tensor *ids, tensor *users, uint32_t batch,
                     uint32_t length)
{
    if (graph_failed(g))
        return NULL;
    tensor *y = graph_tensor(g, TFVK_SHAPE(batch, length, table->place.cols));
    return GRAPH_ADD(g, &embedding_operation, {table, ids, users}, {y}, .epilogue = PLAIN_EPILOGUE);
}
