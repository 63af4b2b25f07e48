// Between the matrix product and its kernels.
#pragma once

#include "ops/ops.h"

typedef struct product {
    view a, b;
    bool a_transposed, b_transposed;
    uint32_t rows, cols, depth; // Of each matrix,
    uint32_t batch;             // and how many there are.
    uint32_t experts; // That share out its rows, or with a transposed A its depth; 0 for none.
} product;

typedef struct piece_limits {
    uint64_t rows, cols, depth;
} piece_limits;

// The `detail` of a matmul variant.
typedef struct matmul_kernel {
    // Completes and emits a launch that has the product's operands, epilogue and depth, all of
    // which fit.
    void (*emit)(lowering *l, const product *p, launch *what, tiling tiles);
    uint32_t tile; // The side of a workgroup's share of the result; 0 if the device decides that.
    // Optional: lowers the limits on what one launch takes.
    void (*limit)(const lowering *l, const product *p, piece_limits *most);
    // Optional: fills in a tiling that has its rows and columns, and says what that would lack.
    const char *(*complete)(const target *t, const product *p, tiling *tiles);
} matmul_kernel;

enum { MAX_VECTOR_ROWS = 8 }; // With so few rows, reading B is all the cost.
enum { SPLIT_GRAIN = 64 };    // The parts of a split depth start on multiples of this.

method choose_matmul(lowering *l, const product *p);

// With every number filled in.
tiling matmul_tiling(const target *t, const product *p, method m);

// In one matrix of the batch.
uint64_t matmul_tile_count(const product *p, uint32_t rows, uint32_t cols);
void use_matmul_kernel(launch *what, const char *name, bool a_transposed, bool b_transposed);
void emit_in_tiles(lowering *l, const product *p, launch *what, tiling tiles);

// matrices.c
const char *lacks_large_matrix_tiles(const target *t);
const char *complete_cooperative(const target *t, const product *p, tiling *tiles);
const char *complete_tensor(const target *t, const product *p, tiling *tiles);
void emit_cooperative(lowering *l, const product *p, launch *what, tiling tiles);
void emit_tensor(lowering *l, const product *p, launch *what, tiling tiles);
