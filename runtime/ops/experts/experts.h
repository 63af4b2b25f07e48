// Routed experts, and lookups in tables.
#pragma once

#include "compiler/codegen/sample_rules.h"

// A row of the result sums `terms` rows, and `copies` indices in a row stand for the same one.
typedef struct row_take {
    uint32_t terms, copies;
} row_take;

enum { EXPERT_STARTS = 2, EXPERT_BIAS }; // After the product's two operands.

void lower_route_counts(lowering *l, const node *n);
void lower_route_places(lowering *l, const node *n);
void lower_take_rows(lowering *l, const node *n);
void lower_expert_sums(lowering *l, const node *n);

// These two are in ops/matmul.
void lower_expert_matmul(lowering *l, const node *n);
extern const sample_rules expert_matmul_sample;

// Each token has a routed row for each of its choices, and these are sorted by expert.
typedef struct routes {
    uint32_t experts, choices;
    tensor *starts;  // [experts + 1]: where each expert's rows begin.
    tensor *places;  // [tokens * choices, 1]: the routed row of each choice,
    tensor *origins; // and the choice of each routed row.
} routes;

routes op_routes(graph *g, tensor *chosen, uint32_t experts); // Of [..., choices].

// The first takes a row for each token, or for each choice. The second sums each token's rows.
tensor *op_to_experts(graph *g, const routes *r, tensor *x);
tensor *op_from_experts(graph *g, const routes *r, tensor *x, tfvk_shape shape);

// The weight is [experts, out, in], and the bias [experts, out] or NULL.
tensor *op_expert_linear(graph *g, const routes *r, tensor *x, tensor *weight, tensor *bias);

tensor *op_lookup(graph *g, tensor *table, tensor *ids); // By ids [..., 1] that the graph computes.
