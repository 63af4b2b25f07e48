// Looking up rows of a table, and adding up their gradients.
#include "base/numbers.h"
#include "ops/ops.h"

// One thread may add up every token of a launch, and Debian 12's lavapipe cuts long loops short.
enum { MAX_TOKENS_PER_LAUNCH = 32768 };

void lower_embedding(lowering *l, const node *n)
{
    const view table = n->inputs[EMBEDDING_TABLE]->place;
    const bound_epilogue fused = epilogue_of(n);
    const uint32_t most = rows_that_fit(l, table);
    for (uint32_t first = 0; first < table.rows; first += most) {
        const view entries = view_rows(table, first, MIN(most, table.rows - first));
        launch what = {
            .shader.name = "embedding",
            .operands = {READ_WHOLE("table", entries),
                         READ_WHOLE_WORDS("ids", n->inputs[EMBEDDING_IDS]->place)},
            .arguments = {PUSH(first_id, first), PUSH(id_count, entries.rows)},
        };
        emit_with_epilogue(l, &what, &fused);
    }
}

void lower_embedding_backward(lowering *l, const node *n)
{
    const view dy = n->inputs[0]->place;
    const bound_epilogue own = epilogue_of(n);
    const uint32_t most = MIN(rows_that_fit(l, dy), MAX_TOKENS_PER_LAUNCH);
    view carried = {0};
    for (uint32_t first = 0; first < dy.rows; first += most) {
        const view tokens = view_rows(dy, first, MIN(most, dy.rows - first));
        const bound_epilogue fused = first + tokens.rows == dy.rows
                                         ? own
                                         : plain_epilogue(scratch(l, own.outputs[0].rows, dy.cols));
        launch what = {
            .shader.name = "embedding_backward",
            .constants = {MACRO(CARRIES, first > 0)},
            .operands = {READ_WHOLE("dy", tokens),
                         READ_WHOLE_WORDS("token_index", n->inputs[1]->place)},
            .arguments = {PUSH(first_token, first), PUSH(token_count, tokens.rows)},
        };
        if (first > 0)
            launch_add_operand(&what, READ_ROWS("carried", carried));
        emit_with_epilogue(l, &what, &fused);
        carried = fused.outputs[0];
    }
}
