// All that kernels use of cooperative matrices: [MATRIX_M, MATRIX_K] times [MATRIX_K, MATRIX_N], with
// 16-bit operands and fp32 sums, in full subgroups of LANES. Tests emulate this file.
//
// Matrices move to and from the kernel's `shared uvec4 tiles[]` or `shared uint words[]`, in whose
// units starts and strides are. Operands lie there with the depth running along each row, which
// every vendor loads fast, unless they are `turned`. sums[e] is one of a lane's ELEMENTS; which one
// is the driver's choice.
#extension GL_KHR_shader_subgroup_vote : require
#include "matrix_operand.glsl"

#define MatrixA coopmat<Operand, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MatrixB coopmat<Operand, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define MatrixSum coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>

const uint ELEMENTS = MATRIX_M * MATRIX_N / LANES;

// For loops along the depth. They are ROLLED where unrolling costs registers, or time to compile.
#ifdef ROLLED
#define EACH_STEP [[dont_unroll]] for
#else
#define EACH_STEP UNROLLED
#endif

#define LAYOUT(by_rows) (by_rows ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)
#define load_a(matrix, array, start, stride, turned) coopMatLoad(matrix, array, start, stride, LAYOUT(!(turned)))
#define load_b(matrix, array, start, stride, turned) coopMatLoad(matrix, array, start, stride, LAYOUT((turned)))
#define load_sums(sums, array, start, stride) coopMatLoad(sums, array, start, stride, gl_CooperativeMatrixLayoutRowMajor)
#define store_sums(sums, array, start, stride) coopMatStore(sums, array, start, stride, gl_CooperativeMatrixLayoutRowMajor)

// From one float for each row, or for each column.
#define load_by_row(sums, array, start) coopMatLoad(sums, array, start, 0, gl_CooperativeMatrixLayoutColumnMajor)
#define load_by_col(sums, array, start) coopMatLoad(sums, array, start, 0, gl_CooperativeMatrixLayoutRowMajor)

MatrixSum zero_sums() { return MatrixSum(0); }
MatrixSum multiply_add(MatrixA a, MatrixB b, MatrixSum sums) { return coopMatMulAdd(a, b, sums); }

// Right only where a lane holds the same elements of both. matrix_layouts.comp finds that out.
#ifdef IN_REGISTERS
MatrixA as_operand(MatrixSum sums)
{
    MatrixA operand = MatrixA(0);
    UNROLLED (uint e = 0; e < min(ELEMENTS, operand.length()); e++)
        operand[e] = Operand(sums[e]);
    return operand;
}
#endif

uint subgroup() { return gl_SubgroupID; }
uint lane() { return gl_SubgroupInvocationID; }

// So that they can be emulated, the whole workgroup must reach these two.
bool any_lane(bool condition) { return subgroupAny(condition); }
#ifdef LOCKSTEP // lavapipe would count a subgroup's barrier as one of the workgroup's.
void subgroup_barrier() { memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease); }
#else
void subgroup_barrier() { controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease); }
#endif
