// Between attention and its kernels. See shaders/include/attention.glsl.
#pragma once

#include "ops/launch.h"

typedef struct attention {
    uint32_t batch, length, heads, kv_heads, d_head;
    uint32_t keys; // Their length, which differs in cross-attention and in decoding.
    float scale;
    uint32_t salt; // Dropout's; 0 for none.
} attention;

typedef enum stage { FORWARD, QUERIES, KEYS } stage;

// Chooses an engine, and gives the launch its shader and constants. Returns the rows that one
// workgroup owns.
uint32_t configure_attention(lowering *l, const attention *a, stage s, launch *what);
