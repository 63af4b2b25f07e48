// Between fp32 and the launch's 16-bit format, F16 or BF16. Rounding is to nearest even, an overflow
// gives infinity and subnormals are kept: the loss scale depends on all three. Vulkan promises none
// of them unless a kernel asks, so where a driver does not offer them the work is done on the bits.
#extension GL_EXT_spirv_intrinsics : require

#ifdef KEEP_SUBNORMALS
spirv_execution_mode(capabilities = [4464], 4459, 16); // DenormPreserve
#endif

#ifdef KEEP_HALF_INFINITIES
spirv_execution_mode(capabilities = [4466], 4461, 16); // SignedZeroInfNanPreserve
#endif

#if defined(NATIVE_F16)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
spirv_execution_mode(capabilities = [4467], 4462, 16); // RoundingModeRTE
#ifdef ROUND_F32_TOO
spirv_execution_mode(4462, 32);
#endif

uint pack_pair(vec2 x) { return packFloat2x16(f16vec2(x)); }
vec2 unpack_pair(uint x) { return vec2(unpackFloat2x16(x)); }

#else
uvec2 shift_to_nearest_even(uvec2 bits, uint shift) { return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift; }

#ifdef F16
const uint REBIAS = (127 - 15) << 23, INFINITE_HALF = 0x7c00;

// Beside 0.5, a float's last place is that of the subnormals.
uvec2 narrow_magnitude(uvec2 size)
{
    const uvec2 subnormal = floatBitsToUint(uintBitsToFloat(size) + 0.5) - floatBitsToUint(0.5);
    return mix(min(shift_to_nearest_even(size - REBIAS, 13), INFINITE_HALF), subnormal, lessThan(size, uvec2(113 << 23)));
}

vec2 unpack_pair(uint x)
{
    const uvec2 halves = uvec2(x & 0xffff, x >> 16);
    const uvec2 subnormal = floatBitsToUint(vec2(halves & 0x3ff) / 16777216) | (halves & 0x8000) << 16;
    return mix(unpackHalf2x16(x), uintBitsToFloat(subnormal), equal(halves & INFINITE_HALF, uvec2(0)));
}
#else
uvec2 narrow_magnitude(uvec2 size) { return shift_to_nearest_even(size, 16); }
vec2 unpack_pair(uint x) { return uintBitsToFloat(uvec2(x << 16, x & 0xffff0000u)); }
#endif

uint pack_pair(vec2 x)
{
    const uvec2 bits = floatBitsToUint(x), size = bits & 0x7fffffff;
    const bvec2 is_nan = greaterThan(size, uvec2(0x7f800000));
    const uvec2 halves = mix(narrow_magnitude(size), uvec2(0x7fff), is_nan) | (bits >> 16 & 0x8000);
    return halves.x | halves.y << 16;
}
#endif

uvec2 pack_quad(vec4 x) { return uvec2(pack_pair(x.xy), pack_pair(x.zw)); }
vec4 unpack_quad(uvec2 x) { return vec4(unpack_pair(x.x), unpack_pair(x.y)); }
