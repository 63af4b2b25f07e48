// Products of 16 x 16 tiles. Each of a workgroup's 64 threads holds one quad of a tile: quad QUAD of
// row ROW. The whole workgroup must reach every call.
//
//   add_product(a, a_turned, b, b_turned)   adds A B to the sum; a turned tile is transposed first
//   take_sum()                              gives the sum, and clears it
//
// ON_MATRICES, the operands are rounded to 16 bits. The sum is fp32 either way.
layout(local_size_x = 64) in;

const uint SIDE = 16, THREADS = 64;
const bool AS_IS = false, TURNED = true;
#define ROW (gl_LocalInvocationIndex / 4)
#define QUAD (gl_LocalInvocationIndex % 4)

// Operands alternate between two places, so that a product needs one barrier.
uint side = 0;

#ifdef ON_MATRICES
#include "half.glsl"
#include "generated/engine"

const uint OPERAND_STRIDE = 12, OPERAND_WORDS = SIDE * OPERAND_STRIDE, SUMS_AT = 4 * OPERAND_WORDS, SUM_STRIDE = 20;
const uint DOWN = SIDE / MATRIX_M, ACROSS = SIDE / MATRIX_N;
shared uint words[SUMS_AT + SIDE * SUM_STRIDE];
MatrixSum sums[DOWN * ACROSS];

void clear_sum()
{
    UNROLLED (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = zero_sums();
}

void put_operand(uint start, vec4 value)
{
    const uvec2 pairs = pack_quad(value);
    words[start + ROW * OPERAND_STRIDE + 2 * QUAD] = pairs.x;
    words[start + ROW * OPERAND_STRIDE + 2 * QUAD + 1] = pairs.y;
}

uint word_of(uint outer, uint k, bool depth_runs_down) { return depth_runs_down ? k * OPERAND_STRIDE + outer / 2 : outer * OPERAND_STRIDE + k / 2; }

// A tile is one subgroup's work, so all do the same, and none waits for another.
void add_product(vec4 a, bool a_turned, vec4 b, bool b_turned)
{
    const uint left = 2 * (side ^= 1) * OPERAND_WORDS, right = left + OPERAND_WORDS;
    put_operand(left, a);
    put_operand(right, b);
    barrier();
    UNROLLED (uint i = 0; i < DOWN * ACROSS; i++) {
        UNROLLED (uint k = 0; k < SIDE; k += MATRIX_K) {
            MatrixA from_a;
            MatrixB from_b;
            const uint a_start = left + word_of(i / ACROSS * MATRIX_M, k, a_turned);
            const uint b_start = right + word_of(i % ACROSS * MATRIX_N, k, !b_turned);
            if (a_turned) { load_a(from_a, words, a_start, OPERAND_STRIDE, true); }
            else { load_a(from_a, words, a_start, OPERAND_STRIDE, false); }
            if (b_turned) { load_b(from_b, words, b_start, OPERAND_STRIDE, false); }
            else { load_b(from_b, words, b_start, OPERAND_STRIDE, true); }
            sums[i] = multiply_add(from_a, from_b, sums[i]);
        }
    }
}

// The barrier of a product has passed since the last sum was read.
vec4 take_sum()
{
    if (subgroup() == 0)
        UNROLLED (uint i = 0; i < DOWN * ACROSS; i++)
            store_sums(sums[i], words, SUMS_AT + i / ACROSS * MATRIX_M * SUM_STRIDE + i % ACROSS * MATRIX_N, SUM_STRIDE);
    clear_sum();
    barrier();
    const uint at = SUMS_AT + ROW * SUM_STRIDE + 4 * QUAD;
    return uintBitsToFloat(uvec4(words[at], words[at + 1], words[at + 2], words[at + 3]));
}
#else
shared vec4 factors[4][SIDE][5]; // The fifth quad spreads the rows over the banks.
vec4 sum;

void clear_sum() { sum = vec4(0); }

void add_product(vec4 a, bool a_turned, vec4 b, bool b_turned)
{
    const uint left = 2 * (side ^= 1), right = left + 1;
    factors[left][ROW][QUAD] = a;
    factors[right][ROW][QUAD] = b;
    barrier();
    [[dont_unroll]] for (uint k = 0; k < 4; k++) {
        vec4 from_a = a_turned ? vec4(0) : factors[left][ROW][k];
        mat4 from_b;
        UNROLLED (uint i = 0; i < 4; i++) {
            if (a_turned)
                from_a[i] = factors[left][4 * k + i][ROW / 4][ROW % 4];
            from_b[i] = b_turned ? factors[right][4 * QUAD + i][k] : factors[right][4 * k + i][QUAD];
        }
        sum += b_turned ? from_a * from_b : from_b * from_a;
    }
}

vec4 take_sum()
{
    const vec4 taken = sum;
    clear_sum();
    return taken;
}
#endif

vec4 product(vec4 a, bool a_turned, vec4 b, bool b_turned)
{
    add_product(a, a_turned, b, b_turned);
    return take_sum();
}
