// Exact arithmetic on whole numbers that fp32 holds, which are those up to 2^24 in size. A modulus is
// from 1 up to that, and a remainder is never negative.

ivec4 modulus_of(vec4 m) { return clamp(ivec4(m), 1, 1 << 24); }

uvec4 remainder_of(vec4 a, vec4 m)
{
    const uvec4 modulus = uvec4(modulus_of(m)), of_size = uvec4(abs(a)) % modulus;
    return mix(of_size, (modulus - of_size) % modulus, lessThan(a, vec4(0)));
}

vec4 whole_mod(vec4 a, vec4 m) { return vec4(remainder_of(a, m)); }
vec4 whole_div(vec4 a, vec4 m) { return vec4((ivec4(a) - ivec4(remainder_of(a, m))) / modulus_of(m)); }

// A byte of b at a time, so that nothing passes 32 bits.
vec4 whole_mul_mod(vec4 a, vec4 b, vec4 m)
{
    const uvec4 modulus = uvec4(modulus_of(m)), first = remainder_of(a, m), second = remainder_of(b, m);
    uvec4 result = uvec4(0);
    UNROLLED (int shift = 16; shift >= 0; shift -= 8)
        result = ((result << 8) % modulus + first * (second >> shift & 255u) % modulus) % modulus;
    return vec4(result);
}

vec4 whole_xor(vec4 a, vec4 b) { return vec4(ivec4(a) ^ ivec4(b)); }

// Wellons's lowbias32. Checkpoints depend on it, so it can never change.
uvec4 scrambled(uvec4 x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

vec4 whole_hash(vec4 a, vec4 b, vec4 m)
{
    return vec4(scrambled(scrambled(uvec4(ivec4(a)) + 0x9e3779b9u) ^ uvec4(ivec4(b))) % uvec4(modulus_of(m)));
}
