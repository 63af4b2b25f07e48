// shaders/include/tensors.glsl for a driver that has the rest of VK_NV_cooperative_matrix2. The
// workgroup is one subgroup, and tiles pass through shared memory.
//
// A WHOLE tile that passes its end loads NaN there, and stores there too.
#include "tiles.glsl"

#define SCOPE gl_ScopeSubgroup

const uint LARGEST_TILE = 32 * 32;
shared float16_t narrow_tile[LARGEST_TILE];
shared float wide_tile[LARGEST_TILE];

#define EACH_OF_TILE(shape) [[dont_unroll]] for (uint i_ = gl_LocalInvocationIndex; i_ < (shape).x * (shape).y; i_ += THREADS)
#define PLACE(corner, shape) ((corner) + uvec2(i_ / (shape).y, i_ % (shape).y))
#define IS_INSIDE(end, corner, shape) all(lessThan(PLACE(corner, shape), end))
#define ELEMENT(name, corner, shape) \
    name##_memory[name##_base() + PLACE(corner, shape).x * name##_stride + name##_shift + PLACE(corner, shape).y]

#define LOAD_AS(order, matrix, name, mode, end, corner, shape) do { \
    barrier(); \
    EACH_OF_TILE(shape) { \
        const float outside_ = mode == CLAMPED ? 0 : uintBitsToFloat(0x7fc00000); \
        wide_tile[i_] = IS_INSIDE(end, corner, shape) ? float(ELEMENT(name, corner, shape)) : outside_; \
        narrow_tile[i_] = float16_t(wide_tile[i_]); \
    } \
    barrier(); \
    if (name##_is_narrow) \
        coopMatLoad(matrix, narrow_tile, 0, (shape).y, order); \
    else \
        coopMatLoad(matrix, wide_tile, 0, (shape).y, order); \
    } while (false)
#define load_tile(matrix, name, mode, end, corner, shape) LOAD_AS(gl_CooperativeMatrixLayoutRowMajor, matrix, name, mode, end, corner, shape)
#define load_turned(matrix, name, mode, end, corner, shape) LOAD_AS(gl_CooperativeMatrixLayoutColumnMajor, matrix, name, mode, end, corner, shape)

void assign(out float16_t place, uint i) { place = narrow_tile[i]; }
void assign(out float place, uint i) { place = wide_tile[i]; }

#define store_tile(matrix, name, mode, end, corner, shape) do { \
    barrier(); \
    if (name##_is_narrow) \
        coopMatStore(matrix, narrow_tile, 0, (shape).y, gl_CooperativeMatrixLayoutRowMajor); \
    else \
        coopMatStore(matrix, wide_tile, 0, (shape).y, gl_CooperativeMatrixLayoutRowMajor); \
    barrier(); \
    EACH_OF_TILE(shape) \
        if (mode == WHOLE || IS_INSIDE(end, corner, shape)) \
            assign(ELEMENT(name, corner, shape), i_); \
    } while (false)
