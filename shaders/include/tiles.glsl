// For kernels on VK_NV_cooperative_matrix2, where the driver shares a matrix among the workgroup and
// stages its loads.
//
//   load_tile(matrix, name, mode, end, corner, shape)     these three take rows (x) and columns (y)
//   load_turned(...)                                      the matrix is the tile's transpose
//   store_tile(...)
//
// If the mode is CLAMPED, what lies past `end` loads as zero and is not stored. Otherwise the tile
// must be WHOLE, which loads faster.
#extension GL_NV_cooperative_matrix2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#include "matrix_operand.glsl"

layout(local_size_x = THREADS) in;

const uint WHOLE = gl_CooperativeMatrixClampModeUndefinedNV, CLAMPED = gl_CooperativeMatrixClampModeConstantNV;

#define Left(rows, cols) coopmat<Operand, SCOPE, rows, cols, gl_MatrixUseA>
#define Right(rows, cols) coopmat<Operand, SCOPE, rows, cols, gl_MatrixUseB>
#define Sums(rows, cols) coopmat<float, SCOPE, rows, cols, gl_MatrixUseAccumulator>
#define Stored(rows, cols) coopmat<float16_t, SCOPE, rows, cols, gl_MatrixUseAccumulator>

// No driver lists sums of bf16, so those of f16 carry its bits. That takes both sizes of sums to lie
// alike, which the check on first use confirms.
#ifdef BF16
#define NARROW(stored, sums, type) UNROLLED (uint e_ = 0; e_ < sums.length(); e_++) \
    stored[e_] = uint16BitsToFloat16(bfloat16BitsToUintEXT(bfloat16_t(sums[e_])))
#define WIDEN(sums, stored, type) UNROLLED (uint e_ = 0; e_ < sums.length(); e_++) \
    sums[e_] = uintBitsToFloat(uint(float16BitsToUint16(stored[e_])) << 16)
#else
#define NARROW(stored, sums, type) stored = type(sums)
#define WIDEN(sums, stored, type) sums = type(stored)
#endif

// The same loads and stores for a matrix of sums, whatever the operand's format.
#define load_sums(sums, name, mode, end, corner, rows, cols) { \
    if (name##_is_narrow) { \
        Stored(rows, cols) stored_; \
        load_tile(stored_, name, mode, end, corner, uvec2(rows, cols)); \
        WIDEN(sums, stored_, Sums(rows, cols)); \
    } else { \
        load_tile(sums, name, mode, end, corner, uvec2(rows, cols)); \
    } }
#define store_sums(sums, name, mode, end, corner, rows, cols) { \
    if (name##_is_narrow) { \
        Stored(rows, cols) stored_; \
        NARROW(stored_, sums, Stored(rows, cols)); \
        store_tile(stored_, name, mode, end, corner, uvec2(rows, cols)); \
    } else { \
        store_tile(sums, name, mode, end, corner, uvec2(rows, cols)); \
    } }
