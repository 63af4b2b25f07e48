// shaders/include/matrices.glsl for a driver that has neither such matrices nor such subgroups.
//
// A lane has two rows by four columns of the sums, in an order that no real card uses, and holds all
// the operands that those need. Barriers and votes take in the whole workgroup.

// Registers do not matter here, and the time to compile does.
#undef UNROLLED
#define UNROLLED [[dont_unroll]] for
#define EACH_STEP UNROLLED

const uint ELEMENTS = 8, STEP_QUADS = MATRIX_K / 4;

uint subgroup() { return gl_LocalInvocationIndex / LANES; }
uint lane() { return gl_LocalInvocationIndex % LANES; }
void subgroup_barrier() { barrier(); }

shared bool votes;

bool any_lane(bool condition)
{
    barrier();
    votes = false;
    barrier();
    if (condition)
        votes = true;
    barrier();
    return votes;
}

uint shuffled_lane() { return (5 * lane() + 3) % LANES; }
uint emulated_row(uint i) { return shuffled_lane() % (MATRIX_M / 2) + i * MATRIX_M / 2; }
uint emulated_col(uint j) { return shuffled_lane() / (MATRIX_M / 2) + j * MATRIX_N / 4; }

struct MatrixA { uvec2 quads[2 * STEP_QUADS]; };
struct MatrixB { uvec2 quads[4 * STEP_QUADS]; };
#define MatrixSum float[ELEMENTS]

MatrixSum zero_sums() { return MatrixSum(0, 0, 0, 0, 0, 0, 0, 0); }

MatrixSum multiply_add(MatrixA a, MatrixB b, MatrixSum sums)
{
    UNROLLED (uint k = 0; k < STEP_QUADS; k++)
        [[unroll]] for (uint e = 0; e < ELEMENTS; e++)
            sums[e] += dot(unpack_quad(a.quads[e % 2 * STEP_QUADS + k]), unpack_quad(b.quads[e / 2 * STEP_QUADS + k]));
    return sums;
}

// A word of a matrix's row. Vulkan wants each row on 16 bytes, so one that is not reads as NaN.
#define tiles_word(row_start, word) tiles[(row_start) + (word) / 4][(word) % 4]
#define words_word(row_start, word) words[(row_start) + (word)]
#define tiles_read(row_start, word) tiles_word(row_start, word)
#define words_read(row_start, word) ((row_start) % 4 == 0 ? words_word(row_start, word) : 0x7fc07fc0)

// The depths 2k and 2k + 1 of one row of A, or one column of B.
#define half_at(array, row_start, index) bitfieldExtract(array##_read(row_start, (index) / 2), int((index) % 2 * 16), 16)
#define depth_pair(array, start, stride, turned, outer, k) \
    (turned ? half_at(array, (start) + 2 * (k) * (stride), outer) | half_at(array, (start) + (2 * (k) + 1) * (stride), outer) << 16 \
            : array##_read((start) + (outer) * (stride), k))

#define LOAD_OPERAND(matrix, array, start, stride, turned, count, line) \
    UNROLLED (uint q_ = 0; q_ < count * STEP_QUADS; q_++) \
        matrix.quads[q_] = uvec2(depth_pair(array, start, stride, (turned), line(q_ / STEP_QUADS), q_ % STEP_QUADS * 2), \
                                 depth_pair(array, start, stride, (turned), line(q_ / STEP_QUADS), q_ % STEP_QUADS * 2 + 1))
#define load_a(matrix, array, start, stride, turned) LOAD_OPERAND(matrix, array, start, stride, turned, 2, emulated_row)
#define load_b(matrix, array, start, stride, turned) LOAD_OPERAND(matrix, array, start, stride, turned, 4, emulated_col)

// As on a card whose sums and operands lie alike. Here a lane needs other lanes' sums for that.
#ifdef IN_REGISTERS
shared float passing[THREADS * ELEMENTS];

MatrixA as_operand(MatrixSum sums)
{
    const uint own = subgroup() * MATRIX_M * MATRIX_N;
    barrier();
    UNROLLED (uint e = 0; e < ELEMENTS; e++)
#ifdef LAYOUTS_DIFFER
        passing[own + emulated_col(e / 2) * MATRIX_N + emulated_row(e % 2)] = sums[e];
#else
        passing[own + emulated_row(e % 2) * MATRIX_N + emulated_col(e / 2)] = sums[e];
#endif
    barrier();
    MatrixA operand;
    UNROLLED (uint q = 0; q < 2 * STEP_QUADS; q++) {
        const uint at = own + emulated_row(q / STEP_QUADS) * MATRIX_N + q % STEP_QUADS * 4;
        operand.quads[q] = uvec2(pack_pair(vec2(passing[at], passing[at + 1])), pack_pair(vec2(passing[at + 2], passing[at + 3])));
    }
    return operand;
}
#endif

#define EACH_SUM UNROLLED (uint e_ = 0; e_ < ELEMENTS; e_++)
#define load_sums(sums, array, start, stride) \
    EACH_SUM sums[e_] = uintBitsToFloat(array##_read((start) + emulated_row(e_ % 2) * (stride), emulated_col(e_ / 2)))
#define store_sums(sums, array, start, stride) \
    EACH_SUM array##_word((start) + emulated_row(e_ % 2) * (stride), emulated_col(e_ / 2)) = floatBitsToUint(sums[e_])
#define load_by_row(sums, array, start) EACH_SUM sums[e_] = uintBitsToFloat(array##_read(start, emulated_row(e_ % 2)))
#define load_by_col(sums, array, start) load_sums(sums, array, start, 0)
