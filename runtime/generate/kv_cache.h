// What decoding keeps of earlier tokens: keys and values, and whatever a plugin asks for.
#pragma once

#include "compiler/graph/graph.h"

enum { MAX_NEW_TOKENS = 32 }; // In one step. A prompt goes in this many at a time.

// Set the first two fields, and leave the rest zero.
typedef struct kv_cache {
    gpu *device;            // With none, buffers are only laid out.
    uint32_t capacity;      // In tokens.
    LIST(gpu_span) buffers; // In the order in which a recording asks for them.
    bool incomplete; // Some operation mixes tokens without its history, so decoding cannot use it.
    arena memory;
} kv_cache;

// The index-th buffer as a tensor. It is made, full of zeros, when it is first asked for.
tensor *kv_cache_tensor(kv_cache *h, graph *g, size_t index, tfvk_shape shape, precision format);
void kv_cache_free(kv_cache *h);
