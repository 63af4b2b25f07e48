// Where a tensor's elements lie: a window of rows and columns in some tensor's memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct view {
    struct tensor *root; // The tensor that owns the memory.
    uint64_t offset;     // In words, like the stride.
    uint32_t rows, cols, stride;
} view;

// Kernels work on quads of four floats, so rows are padded to a whole number of them, with zeros.
static inline uint32_t quads_of(uint32_t cols)
{
    return (cols + 3) / 4;
}

static inline view view_rows(view v, uint32_t first, uint32_t count)
{
    return (view){v.root, v.offset + (uint64_t)first * v.stride, count, v.cols, v.stride};
}

static inline view view_cols(view v, uint32_t first, uint32_t count)
{
    return (view){v.root, v.offset + first, v.rows, count, v.stride};
}

// The word after its last quad.
static inline uint64_t view_end(view v)
{
    return (v.offset + (uint64_t)(v.rows - 1) * v.stride + v.cols + 3) / 4 * 4;
}

static inline bool view_is_aligned(view v)
{
    return v.offset % 4 == 0 && v.stride % 4 == 0;
}

static inline bool view_is_contiguous(view v)
{
    return v.rows == 1 || v.stride == v.cols;
}
