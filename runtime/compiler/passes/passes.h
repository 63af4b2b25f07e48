// Graph to graph. Each pass does nothing to a graph that has failed.
#pragma once

#include "compiler/graph/graph.h"

// A gradient that is known before the backward pass starts.
typedef struct known_gradient {
    tensor *of, *gradient;
} known_gradient;

typedef LIST(known_gradient) gradient_list;

// Before the backward pass: makes one product of a layer's linear layers that share an input.
void merge_products(graph *g);

// Appends the backward pass, and sets gradients[i] to that of wanted[i]: NULL if it has no effect.
void derive_gradients(graph *g, const known_gradient *known, size_t known_count,
                      tensor *const *wanted, size_t count, tensor **gradients);

// The same for the nodes from `first_node` on.
void derive_gradients_since(graph *g, size_t first_node, const known_gradient *known,
                            size_t known_count, tensor *const *wanted, size_t count,
                            tensor **gradients);

// After that: each layer runs again just before its backward, so only its input waits in memory.
void recompute_layers(graph *g);

// Drops the nodes that nothing kept or stored depends on.
void prune(graph *g);

// Has each reader of a quantized matrix widen it.
void dequantize_weights(graph *g, const gpu_info *device);

// Makes one kernel of each long run of small operations within a token.
void make_token_programs(graph *g);

// Moves elementwise operations and column sums into the epilogues of other kernels.
void fuse(graph *g, const gpu_info *device);

// After fusing: makes activations again in the backward pass, where that is only one more store.
void remake_activations(graph *g);

// Then: stores in the graph's precision what products and attention read, and what waits for them.
void narrow_operands(graph *g);

// After that: a cheap node runs again for the backward pass, if its result would otherwise wait in
// both formats, and take more memory than in f32.
void recompute_doubles(graph *g);
