// Reads a matrix that is held in blocks of BITS bits. runtime/base/quantized.h has its layout.

vec4 weight_quad(uint row, uint quad)
{
    const uint word = codes(row, quad * BITS / 8) >> quad * 4 * BITS % 32, block = quad / 8;
    const vec4 t = vec4(uvec4(word) >> QUAD_LANES * BITS & (1u << BITS) - 1) / (1u << BITS - 1) - 1;
    const uint scales = codes(row, launch.blocks * BITS + block / 2);
    return uintBitsToFloat(scales >> block % 2 * 16 << 16) * (BITS == 4 ? t * (0.65 + 0.35 * t * t) : t);
}
