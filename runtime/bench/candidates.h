// What the tuner tries, in order.
#pragma once

#include "compiler/codegen/target.h"

// Another variant, or with none a change to the best method so far.
typedef struct candidate {
    choice_kind kind;
    const char *variant, *tiles;
} candidate;

// The quick ones come first, and the likeliest of them before the rest.
size_t candidate_count(bool thorough);
candidate candidate_at(size_t index);

// False if it does not apply to that method.
bool candidate_apply(candidate c, method best, method *out);
