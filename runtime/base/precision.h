// The formats that a tensor's elements are stored in. The two of 16 bits are called narrow.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum precision { PRECISION_F32, PRECISION_F16, PRECISION_BF16, PRECISION_COUNT } precision;
#define PRECISION_NAMES "f32|f16|bf16"

// What a user may ask for. The last is whichever suits the device.
#define PRECISION_REQUESTS PRECISION_NAMES "|auto"
#define PRECISION_AUTO PRECISION_COUNT

static inline uint32_t element_bytes(precision format)
{
    return format == PRECISION_F32 ? 4 : 2;
}

// Rounds to nearest even, as kernels do. `format` is narrow.
void narrow_floats(const float *values, size_t count, precision format, uint16_t *out);
void widen_floats(const void *narrow, size_t count, precision format, float *values);
