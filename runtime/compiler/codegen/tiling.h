// How a kernel of the product or of attention shares out its work.
#pragma once

#include "base/text.h"

enum { MAX_SPLITS = 64 };

// A zero leaves that number to the kernel. docs/kernels.md explains each.
typedef struct tiling {
    uint32_t rows, cols, depth;
    uint32_t threads, stages, band, splits;
    uint32_t turn;      // 1: a transposed operand is staged as it lies, and turned by its loads.
    uint32_t registers; // 1: attention's weights stay in registers.
} tiling;

label tiling_text(tiling t); // "rows=128,cols=256", and empty for all zeros.

// Sets the numbers that such a text names. `allowed` has their names, with bars between.
tfvk_status tiling_parse(const char *text, const char *allowed, tiling *t, tfvk_error *err);

bool tilings_equal(tiling a, tiling b);
