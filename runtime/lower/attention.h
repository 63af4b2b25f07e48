// Between attention and its kernels. See shaders/include/attention.glsl.
#pragma once

#include "lower/launch.h"
#include "lower/nodes.h"

typedef enum stage { FORWARD, QUERIES, KEYS, STAGE_COUNT } stage;

typedef struct attention_tiles {
    uint32_t own_rows; // Of one workgroup; 0 if the engine cannot take the head.
    uint32_t splits;   // The workgroups that share those rows, each for some of the channels.
    uint32_t threads;  // In a workgroup.
} attention_tiles;

// Engines are laid out for the wider of a head's keys and values.
static inline uint32_t head_width(const attention *a)
{
    return a->d_head > a->d_value ? a->d_head : a->d_value;
}

// Chooses an engine, and gives the launch its shader and constants.
attention_tiles configure_attention(lowering *l, const attention *a, stage s, launch *what);

// The same for the engine on matrix units.
attention_tiles configure_cooperative(const lowering *l, const attention *a, stage s, launch *what);
