#pragma once

#include <stdint.h>

// A struct as a later release might have it, with one more field.
#define GROWN(type)                                                                                \
    struct {                                                                                       \
        type known;                                                                                \
        uint64_t later;                                                                            \
    }
