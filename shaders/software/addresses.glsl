// Reading through device addresses, for software drivers that turn a load whose address is the same
// in every lane into one plain load. Storage buffers' bounds checks defeat that. Such drivers also
// perform loads that are masked off, one iteration past a loop's end among them, so every address must
// be clamped to stay valid. The workgroup is one subgroup of LANES.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x = LANES) in;

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Results { float at[]; };

// Only constant offsets from such a start fold into the loads; 32-bit indices might wrap.
Floats floats_from(uint64_t address, uint index) { return Floats(address + 4 * uint64_t(index)); }

// Each lane picks its own of LANES values by a chain of selects, which the compiler folds into one
// vector load.
float own_of(Floats values, uint first)
{
    float own = values.at[first];
    [[unroll]] for (uint lane = 1; lane < LANES; lane++)
        own = mix(own, values.at[first + lane], gl_SubgroupInvocationID == lane);
    return own;
}
