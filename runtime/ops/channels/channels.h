// The softmax, and choosing among a row's channels.
#pragma once

#include "compiler/codegen/launch.h"

void lower_softmax(lowering *l, const node *n);
void lower_top_k(lowering *l, const node *n);
void lower_gather(lowering *l, const node *n); // These two take values, then indices.
void lower_scatter(lowering *l, const node *n);

tensor *op_softmax(graph *g, tensor *x);
tensor *op_top_k(graph *g, tensor *x, uint32_t k); // The indices, of the largest first.
tensor *op_gather(graph *g, tensor *x, tensor *indices);
tensor *op_scatter(graph *g, tensor *values, tensor *indices, uint32_t channels);
