// How every built-in kernel gets its operands; runtime/ops/launch.h is the host's side.
//
// A tensor is rows of quads (four floats). Its last quad is padded with zeros, which kernels both
// rely on and keep. Define ARGUMENTS, a list of up to ten 32-bit fields, before including this.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_samplerless_texture_functions : require

#ifndef ARGUMENTS
#define ARGUMENTS
#endif

struct Launch {
    uint operands[12]; // By binding: the row stride in words, above a 6-bit offset in words.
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

// Which of a quad's lanes are real columns.
bvec4 within(uint quad, uint cols) { return lessThan(4 * quad + QUAD_LANES, uvec4(cols)); }
vec4 zero_padding(vec4 value, uint quad, uint cols) { return mix(vec4(0), value, within(quad, cols)); }
float sum_of(vec4 v) { return (v.x + v.y) + (v.z + v.w); }

uint word_at(uint operand, uint row, uint col) { return (operand & 63) + row * (operand >> 6) + col; }
uint quad_at(uint operand, uint row, uint quad) { return ((operand & 63) >> 2) + row * (operand >> 8) + quad; }

// Each macro declares a binding and a function of the same name to read or write it.
#ifdef TEXEL_LOADS
#define INPUT(slot, name) \
    layout(binding = slot) uniform textureBuffer name##_texels; \
    vec4 name(uint row, uint quad) { return texelFetch(name##_texels, int(quad_at(launch.operands[slot], row, quad))); }
#else
#define INPUT(slot, name) \
    layout(binding = slot) readonly buffer name##_block { vec4 name##_quads[]; }; \
    vec4 name(uint row, uint quad) { return name##_quads[quad_at(launch.operands[slot], row, quad)]; }
#endif

#define OUTPUT(slot, name) \
    layout(binding = slot) writeonly buffer name##_block { vec4 name##_quads[]; }; \
    void name(uint row, uint quad, vec4 value) { name##_quads[quad_at(launch.operands[slot], row, quad)] = value; }

#define WORD_INPUT(slot, name) \
    layout(binding = slot) readonly buffer name##_block { uint name##_words[]; }; \
    uint name(uint row, uint col) { return name##_words[word_at(launch.operands[slot], row, col)]; }

#define WORD_OUTPUT(slot, name) \
    layout(binding = slot) writeonly buffer name##_block { uint name##_words[]; }; \
    void name(uint row, uint col, uint value) { name##_words[word_at(launch.operands[slot], row, col)] = value; }
