// Looking up rows of a table by token.
#pragma once

#include "compiler/codegen/launch.h"

enum { EMBEDDING_TABLE, EMBEDDING_IDS, EMBEDDING_TOKEN_INDEX };

void lower_embedding(lowering *l, const node *n);
void lower_embedding_backward(lowering *l, const node *n);

// `ids` has a word for each of `batch * length` tokens. `token_index` is from index_tokens.
tensor *op_embedding(graph *g, tensor *table, tensor *ids, tensor *token_index, uint32_t batch,
                     uint32_t length);
