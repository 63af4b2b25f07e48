// How every built-in kernel gets its operands; runtime/compiler/codegen/launch.h is the host's side.
//
// A tensor is rows of quads (four elements). Its last quad is padded with zeros, which kernels both
// rely on and keep. Each operand that the launch names becomes a function, whatever its format:
//
//   vec4 x(row, quad)          void y(row, quad, vec4)      the usual ones
//   float x(row, col)          void y(row, col, float)      an element, at any alignment
//   uint ids(row, col)                                      a word
//   uvec4 x(row, first, octet, last)   8 elements of 16 bits as they are stored, counting octets
//                                      from quad `first`. What lies past quad `last` is junk.
//   void y(row, octet, uvec4)                               the same, stored
//
// An operand that is read or written in tiles gets no function: tiles.glsl takes its name.
//
// A kernel with an epilogue hands each quad of its result to epilogue(row, quad, value), which
// applies the fused operations and stores. The row and the quad must lie inside the result.
// Some kernels first put the same quad of other tensors into shown[], which spares a second load.
// If the epilogue has SUMS, it leaves their terms in sum_terms[], for the kernel to add up.
//
// A launch with a BATCH runs once for each of its matrices, and the functions above reach the
// workgroup's own. The launch's named arguments are fields of `launch`.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_samplerless_texture_functions : require

struct Launch {
    uint operands[12]; // By binding: the stride, above a 7-bit offset; both in elements.
    uint rows, cols;   // The size of the result that this dispatch computes,
    uint first_row, first_col; // and where it lies in the whole tensor.
    uint immediates[6];
    ARGUMENTS
};

layout(push_constant) uniform Push { Launch pushed; };

// Read once: a software driver would read a push constant again at each use, inside loops too.
Launch launch = pushed;

#define UNROLLED [[unroll]] for

const uvec4 QUAD_LANES = uvec4(0, 1, 2, 3);

uint div_up(uint a, uint b) { return (a + b - 1) / b; }
uint quads_of(uint cols) { return (cols + 3) >> 2; }

// Dispatches are folded into two axes, so the last few groups may have nothing to do.
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

uint batch_index() { return gl_WorkGroupID.z % BATCH; }
uint layer_index() { return gl_WorkGroupID.z / BATCH; }

// Which of a quad's lanes are real columns.
bvec4 within(uint quad, uint cols) { return lessThan(4 * quad + QUAD_LANES, uvec4(cols)); }
vec4 padded(vec4 value, uint quad) { return mix(vec4(0), value, within(quad, launch.cols)); }
float sum_of(vec4 v) { return (v.x + v.y) + (v.z + v.w); }

// In units of `width` elements.
uint start_of(uint binding, uint width) { return (launch.operands[binding] & 127) / width; }
uint stride_of(uint binding, uint width) { return (launch.operands[binding] >> 7) / width; }

// From a row with one number for each of `heads` heads, which are `width` columns wide.
#define HEAD_AT(heads, width, col) min((launch.first_col + (col)) / width, heads - 1)
#define BY_HEAD(name, heads, width, col) name(0, HEAD_AT(heads, width, col) / 4)[HEAD_AT(heads, width, col) % 4]
#define QUAD_BY_HEAD(name, heads, width, quad) (width % 4 == 0 ? vec4(BY_HEAD(name, heads, width, 4 * quad)) : \
    vec4(BY_HEAD(name, heads, width, 4 * quad), BY_HEAD(name, heads, width, 4 * quad + 1), \
         BY_HEAD(name, heads, width, 4 * quad + 2), BY_HEAD(name, heads, width, 4 * quad + 3)))

vec4 shown[3];

#include "generated/operands"
#include "generated/epilogue"
