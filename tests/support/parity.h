#pragma once

#include "compiler/codegen/target.h"

double logit_tolerance(precision used); // Relative.

// Holds a dump against a parity case's expected logits, loss and, if wanted, gradients. In bf16
// those of a case with ReLU are left out: rounding moves some inputs across 0, and among a case's
// few tokens one slope that flips changes a gradient by tenths.
void assert_dump_matches(const char *dump, const char *name, precision used, bool gradients);
