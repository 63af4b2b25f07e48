// What a plugin's compute shader sees.
//
//     TFVK_INPUT(0, x)                    inputs, then outputs, then the step, in binding order
//     TFVK_OUTPUT(1, y)
//     TFVK_STEP(2)                        only if the kernel needs the mask
//     TFVK_CONSTANTS(uint channels;)      the bytes of tfvk_dispatch_desc.constants; comes first
//
// Operands are contiguous, row-major fp32 arrays. The runtime may run a batch in several
// dispatches, binding only the rows of each, so index operands by tfvk_row() alone.

// The batch row of this workgroup, among those that are bound.
uint tfvk_row() { return gl_WorkGroupID.z; }

// This workgroup's number within its row. It can pass the count that was asked for: check bounds.
uint tfvk_group() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

#define TFVK_INPUT(slot, name) \
    layout(binding = slot) readonly restrict buffer name##_operand { float name[]; };

#define TFVK_OUTPUT(slot, name) \
    layout(binding = slot) writeonly restrict buffer name##_operand { float name[]; };

// The same as arrays of vec4, which are faster to move. The channels must be a multiple of 4.
#define TFVK_QUAD_INPUT(slot, name) \
    layout(binding = slot) readonly restrict buffer name##_operand { vec4 name[]; };

#define TFVK_QUAD_OUTPUT(slot, name) \
    layout(binding = slot) writeonly restrict buffer name##_operand { vec4 name[]; };

#define TFVK_CONSTANTS(fields) \
    layout(push_constant) uniform tfvk_constants { uint tfvk_first_row; uint tfvk_reserved[3]; fields };

// tfvk_causal()   whether a token sees only itself and those before it
// tfvk_length()   the tokens of this row that are not padding; no token sees the rest
// tfvk_position() in decoding, how many tokens came before the new ones, which tfvk_length() counts
//                 too; otherwise 0
#define TFVK_STEP(slot) \
    layout(binding = slot) readonly restrict buffer tfvk_step_operand { \
        uint tfvk_step_causal; \
        uint tfvk_step_reserved[4]; \
        uint tfvk_step_position; \
        uint tfvk_step_spare[10]; \
        uint tfvk_step_lengths[]; \
    }; \
    bool tfvk_causal() { return tfvk_step_causal != 0; } \
    uint tfvk_position() { return tfvk_step_position; } \
    uint tfvk_length() { return tfvk_step_lengths[tfvk_first_row + tfvk_row()]; }
