// Rotary positions, then the epilogue: in each head, channel i turns with channel i + pairs.
//
// Reads      x [rows, cols], with `tokens` rows to a sequence, by quads if the pairs are WHOLE_QUADS;
//            angles [tokens, 2 * d_head], each channel's cosine and then its signed sine
#include "operands.glsl"

#include "per_quad.glsl"

// The same sum serves a quad at a time and a word at a time.
#define TURNED(pick) \
    (pick(x, row, col) * pick(angles, position, channel) + \
     pick(x, row, partner) * pick(angles, position, launch.d_head + channel) * launch.direction)
#define QUAD(tensor, row, col) tensor(row, (col) / 4)
#define WORD(tensor, row, col) tensor(row, (col) / 4)[(col) % 4]

void main()
{
    uint row, quad;
    if (!locate(row, quad))
        return;
    const uint position = (launch.first_row + row) % launch.tokens;
    vec4 turned;
    UNROLLED (uint lane = 0; lane < (WHOLE_QUADS ? 1 : 4); lane++) {
        const uint col = min(4 * quad + lane, launch.cols - 1), channel = col % launch.d_head;
        const uint partner = channel < launch.pairs ? col + launch.pairs : col - launch.pairs;
        if (WHOLE_QUADS)
            turned = TURNED(QUAD);
        else
            turned[lane] = TURNED(WORD);
    }
    epilogue(row, quad, turned);
}
