// The type of the matrix units' operands.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#ifdef BF16
#extension GL_EXT_bfloat16 : require
#define Operand bfloat16_t
#else
#define Operand float16_t
#endif
