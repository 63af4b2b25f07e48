// Where a tensor's elements lie: a window of rows and columns in some tensor's memory.
#pragma once

#include "base/precision.h"

#include <stdbool.h>

typedef struct view {
    struct tensor *root; // The tensor that owns the memory.
    uint64_t offset;     // In elements, like the stride and the step.
    uint32_t rows, cols, stride;
    precision format;
    // Only in a batched launch: it stands for `batch` such windows, each `step` after the last.
    uint32_t batch;
    uint64_t step;
} view;

// Kernels work on quads of four elements, so rows are padded to a whole number of them, with zeros.
static inline uint32_t quads_of(uint32_t cols)
{
    return (cols + 3) / 4;
}

static inline view view_rows(view v, uint32_t first, uint32_t count)
{
    v.offset += (uint64_t)first * v.stride;
    v.rows = count;
    return v;
}

static inline view view_cols(view v, uint32_t first, uint32_t count)
{
    v.offset += first;
    v.cols = count;
    return v;
}

static inline view view_batch(view v, uint32_t first, uint32_t count)
{
    v.offset += first * v.step;
    v.batch = v.step && count > 1 ? count : 0;
    v.step = v.batch ? v.step : 0;
    return v;
}

// From the start of its first matrix to that of its last.
static inline uint64_t batch_reach(view v)
{
    return v.batch ? (v.batch - 1) * v.step : 0;
}

static inline bool is_narrow(view v)
{
    return v.format != PRECISION_F32;
}

// The bytes of its root before it.
static inline uint64_t view_start(view v)
{
    return v.offset * element_bytes(v.format);
}

// The same, up to the end of its last load of 16 bytes.
static inline uint64_t view_end(view v)
{
    const uint64_t end = v.offset + batch_reach(v) + (uint64_t)(v.rows - 1) * v.stride + v.cols;
    return (end * element_bytes(v.format) + 15) / 16 * 16;
}

static inline uint64_t view_bytes(view v)
{
    return (uint64_t)(v.batch ? v.batch : 1) * v.rows * v.cols * element_bytes(v.format);
}

static inline bool view_is_aligned(view v)
{
    return v.offset % 4 == 0 && v.stride % 4 == 0;
}

static inline bool view_is_contiguous(view v)
{
    return v.rows == 1 || v.stride == v.cols;
}
