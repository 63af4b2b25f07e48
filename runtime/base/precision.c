#include "base/precision.h"

#include "base/numbers.h"

#include <math.h>

static uint32_t shift_to_nearest_even(uint32_t bits, uint32_t shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static uint32_t f16_magnitude(float size)
{
    enum { INFINITE = 0x7c00, REBIAS = (127 - 15) << 23 };
    if (size < 0x1p-14F) // Subnormal. Beside 0.5, a float's last place is theirs.
        return float_bits(size + 0.5F) - float_bits(0.5F);
    return MIN(shift_to_nearest_even(float_bits(size) - REBIAS, 13), INFINITE);
}

void narrow_floats(const float *values, size_t count, precision format, uint16_t *out)
{
    enum { NOT_A_NUMBER = 0x7fff, SIGN = 0x8000 };
    for (size_t i = 0; i < count; i++) {
        const float size = fabsf(values[i]);
        const uint32_t magnitude = isnan(size) ? NOT_A_NUMBER
                                   : format == PRECISION_F16
                                       ? f16_magnitude(size)
                                       : shift_to_nearest_even(float_bits(size), 16);
        out[i] = (uint16_t)(magnitude | (signbit(values[i]) ? SIGN : 0));
    }
}

static float half_to_float(uint16_t half)
{
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const float special = fraction ? NAN : INFINITY;
    const float finite =
        exponent ? ldexpf((float)(fraction + 1024), exponent - 25) : ldexpf((float)fraction, -24);
    return (half >> 15 ? -1.0F : 1.0F) * (exponent == 31 ? special : finite);
}

void widen_floats(const void *narrow, size_t count, precision format, float *values)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, (const uint8_t *)narrow + i * sizeof bits, sizeof bits);
        values[i] =
            format == PRECISION_F16 ? half_to_float(bits) : bits_float((uint32_t)bits << 16);
    }
}
