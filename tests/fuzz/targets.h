// Each parser that tfvk has of its own, as a function of any bytes. They may refuse; they may not
// crash, leak or hang. cases/NAME holds each one's seeds, and what libFuzzer has found.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct fuzz_target {
    const char *name;
    tfvk_status (*parse)(bytes content, tfvk_error *err);
} fuzz_target;

extern const fuzz_target fuzz_targets[]; // Up to one with no name.
