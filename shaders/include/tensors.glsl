// What only a real VK_NV_cooperative_matrix2 has: matrices of a whole workgroup, and tensor
// addressing. Tests emulate this file. tiles.glsl explains the arguments.
#include "tiles.glsl"

#define SCOPE gl_ScopeWorkgroup

#define SLICE(name, mode, end, corner, shape) \
    sliceTensorLayoutNV(setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2, mode), (end).x, name##_shift + (end).y), name##_stride, 1), \
                        (corner).x, (shape).x, name##_shift + (corner).y, (shape).y)

#define load_tile(matrix, name, mode, end, corner, shape) \
    coopMatLoadTensorNV(matrix, name##_memory, name##_base(), SLICE(name, mode, end, corner, shape))
#define load_turned(matrix, name, mode, end, corner, shape) \
    coopMatLoadTensorNV(matrix, name##_memory, name##_base(), SLICE(name, mode, end, corner, shape), createTensorViewNV(2, false, 1, 0))
#define store_tile(matrix, name, mode, end, corner, shape) \
    coopMatStoreTensorNV(matrix, name##_memory, name##_base(), SLICE(name, mode, end, corner, shape))
