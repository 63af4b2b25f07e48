// Between the matrix product and its kernels.
#pragma once

#include "lower/launch.h"

typedef struct product {
    view a, b;
    bool a_transposed, b_transposed;
    uint32_t rows, cols, depth;
    uint32_t experts; // That share out its rows, or with a transposed A its depth; 0 for none.
} product;

// The `detail` of a matmul variant.
typedef struct matmul_kernel {
    // Completes and emits a launch that has the product's operands, epilogue and depth, all of
    // which fit.
    void (*emit)(lowering *l, const product *p, launch *what, uint32_t tile);
    uint32_t tile; // The side of a workgroup's share of the result, where that can vary.
    bool packs;    // It copies its operands first.
} matmul_kernel;

choice choose_matmul(lowering *l, const product *p);
