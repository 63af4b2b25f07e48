#pragma once

#include "ops/target.h"

double logit_tolerance(precision used); // Relative.

// Holds a dump against a parity case's expected logits, loss and, if wanted, gradients.
void assert_dump_matches(const char *dump, const char *name, precision used, bool gradients);
