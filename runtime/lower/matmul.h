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
    void (*emit)(lowering *l, const product *p, launch *what, tiling tiles);
    uint32_t tile; // The side of a workgroup's share of the result; 0 if the device decides that.
    bool packs;    // It copies its operands first.
    // Optional: fills in a tiling that has its rows and columns, and says what that would lack.
    const char *(*complete)(const target *t, const product *p, tiling *tiles);
} matmul_kernel;

enum { SPLIT_GRAIN = 64 }; // The parts of a split depth start on multiples of this.

method choose_matmul(lowering *l, const product *p);

// With every number filled in.
tiling matmul_tiling(const target *t, const product *p, method m);

uint64_t matmul_tile_count(const product *p, uint32_t rows, uint32_t cols);
void use_matmul_kernel(launch *what, const char *name, bool a_transposed, bool b_transposed);
void emit_in_tiles(lowering *l, const product *p, launch *what, tiling tiles);

// matmul_matrices.c
const char *lacks_large_matrix_tiles(const target *t);
const char *complete_cooperative(const target *t, const product *p, tiling *tiles);
const char *complete_tensor(const target *t, const product *p, tiling *tiles);
void emit_cooperative(lowering *l, const product *p, launch *what, tiling tiles);
void emit_tensor(lowering *l, const product *p, launch *what, tiling tiles);
