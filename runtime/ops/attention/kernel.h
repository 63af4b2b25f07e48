// Between attention and its kernels. See shaders/attention/attention.glsl.
#pragma once

#include "ops/ops.h"

typedef enum stage { FORWARD, QUERIES, KEYS, STAGE_COUNT } stage;

// One of attention's three kernels.
typedef struct attention_stage {
    const attention *a;
    stage s;
} attention_stage;

typedef struct attention_tiles {
    const char *lack;   // If set, the engine cannot take this head or this tiling without it.
    uint32_t own_rows;  // Of one workgroup.
    uint32_t splits;    // The workgroups that share those rows, each for some of the channels.
    uint32_t edge_rows; // That a workgroup writes of the bias's edges.
} attention_tiles;

// Engines are laid out for the wider of a head's keys and values.
static inline uint32_t head_width(const attention *a)
{
    return a->d_head > a->d_value ? a->d_head : a->d_value;
}

const char *common_template(stage s); // For the engines that use no matrix units.

// Chooses an engine, and gives the launch its shader and constants.
attention_tiles configure_attention(lowering *l, const attention *a, stage s, launch *what);

// The same for the two engines on matrix units, with the tiling of the launch's method.
attention_tiles configure_cooperative(const lowering *l, const attention *a, stage s, launch *what);
attention_tiles configure_tensor(const lowering *l, const attention *a, stage s, launch *what);
