// Laying an operand into `tiles` with its rows and columns exchanged. Matrix units could load it
// that way themselves, but AMD's and Intel's then take one element at a time, in every subgroup.
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require

// The octet (x) and the pair of rows (y) for the index-th of a tile's fetches. Half a subgroup
// takes 16 pairs, which lie in different banks, and both halves together read 32 bytes of each row.
uvec2 pair_fetch(uint index, uint pairs)
{
    const uint run = min(pairs, 16);
    return uvec2(index / run % 2 + index / (2 * pairs) * 2, index % run + index / (2 * run) % (pairs / run) * run);
}

// Takes the same octet of two rows, and writes word `pair` of eight rows from `start` on.
void put_transposed(uint start, uint stride, uint pair, uvec4 even, uvec4 odd)
{
    UNROLLED (uint i = 0; i < 4; i++) {
        const u16vec2 upper = unpack16(even[i]), lower = unpack16(odd[i]);
        tiles[start + 2 * i * stride + pair / 4][pair % 4] = pack32(u16vec2(upper.x, lower.x));
        tiles[start + (2 * i + 1) * stride + pair / 4][pair % 4] = pack32(u16vec2(upper.y, lower.y));
    }
}
