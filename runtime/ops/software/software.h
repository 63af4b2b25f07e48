// Variants that serve only the speed of software drivers such as lavapipe, where a subgroup is one
// SIMD register and a load costs more than arithmetic.
#pragma once

#include "ops/attention/kernel.h"
#include "ops/matmul/kernel.h"

void emit_matmul_shuffle(lowering *l, const product *p, launch *what, tiling tiles);
void emit_matmul_packed(lowering *l, const product *p, launch *what, tiling tiles);
void limit_packed_piece(const lowering *l, const product *p, piece_limits *most);

attention_tiles configure_shuffle(const lowering *l, const attention *a, stage s, launch *what);

void emit_streamed_loss(lowering *l, launch *what, view logits);
