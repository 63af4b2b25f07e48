// fp16 operands, for kernels that do their arithmetic in fp32. Needs no device feature.
layout(constant_id = 11) const bool HALF = false;

// Some drivers pack toward zero, which is biased and hides an overflow, so round first.
uvec2 pack_quad(vec4 x)
{
    const uvec4 bits = floatBitsToUint(x);
    const uvec4 nearest = (bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu;
    const bvec4 overflows = greaterThanEqual(bits & 0x7fffffffu, uvec4(0x477ff000u)); // 65,520
    const vec4 rounded = uintBitsToFloat(mix(nearest, uvec4(0x7f800000u), overflows));
    return uvec2(packHalf2x16(rounded.xy), packHalf2x16(rounded.zw));
}

vec4 unpack_quad(uvec2 x) { return vec4(unpackHalf2x16(x.x), unpackHalf2x16(x.y)); }

// The value that a product sees at the launch's precision.
vec4 narrow(vec4 x) { return HALF ? unpack_quad(pack_quad(x)) : x; }
