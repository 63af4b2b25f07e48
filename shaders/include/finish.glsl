// A kernel's fused end: finish() applies a short elementwise formula to a quad of the result, and
// stores what is wanted. The formula (runtime/graph/formula.h) arrives in specialization
// constants, so the driver compiles it to straight-line code. Takes bindings 5 to 11.
#include "activations.glsl"
#include "step.glsl"

layout(constant_id = 12) const uint FORMULA_0 = 0; // Bytes: the operator and its two values.
layout(constant_id = 13) const uint FORMULA_1 = 0;
layout(constant_id = 14) const uint FORMULA_2 = 0;
layout(constant_id = 15) const uint FORMULA_3 = 0;
layout(constant_id = 16) const uint FORMULA_4 = 0;
layout(constant_id = 17) const uint FORMULA_5 = 0;
layout(constant_id = 18) const uint FORMULA_INPUTS = 0;  // A byte each: how it broadcasts.
layout(constant_id = 19) const uint FORMULA_OUTPUTS = 1; // A byte each: 1 + the value to store.

const uint OP_ADD = 1, OP_MUL = 2, OP_SCALE = 3, OP_DROPOUT = 4, OP_RELU = 5, OP_GELU = 6,
           OP_GELU_TANH = 7, OP_SILU = 8, OP_RELU_BACK = 9, OP_GELU_BACK = 10,
           OP_GELU_TANH_BACK = 11, OP_SILU_BACK = 12;
const uint UNUSED = 0, FULL = 1, ONE_ROW = 2, SCALAR = 3;

INPUT(5, formula_a)
INPUT(6, formula_b)
INPUT(7, formula_c)
INPUT(8, formula_d)
OUTPUT(9, first_result)
OUTPUT(10, second_result)

uint byte_of(uint word, uint index) { return word >> (8 * index) & 255; }

vec4 dropout_factors(uint salt, uint row, uint quad)
{
    const uint key = dropout_row(salt, launch.first_row + row), col = launch.first_col + 4 * quad;
    return vec4(dropout_factor(key, col), dropout_factor(key, col + 1),
                dropout_factor(key, col + 2), dropout_factor(key, col + 3));
}

vec4 apply(uint op, vec4 a, vec4 b, uint immediate, uint row, uint quad)
{
    if (op == OP_ADD) return a + b;
    if (op == OP_MUL) return a * b;
    if (op == OP_SCALE) return a * uintBitsToFloat(immediate);
    if (op == OP_DROPOUT) return a * dropout_factors(immediate, row, quad);
    if (op == OP_RELU) return relu(a);
    if (op == OP_GELU) return gelu(a);
    if (op == OP_GELU_TANH) return gelu_tanh(a);
    if (op == OP_SILU) return silu(a);
    if (op == OP_RELU_BACK) return b * relu_slope(a);
    if (op == OP_GELU_BACK) return b * gelu_slope(a);
    if (op == OP_GELU_TANH_BACK) return b * gelu_tanh_slope(a);
    if (op == OP_SILU_BACK) return b * silu_slope(a);
    return a;
}

#define FORMULA_INPUT(index, name) \
    if (byte_of(FORMULA_INPUTS, index) == FULL) values[1 + index] = name(row, quad); \
    if (byte_of(FORMULA_INPUTS, index) == ONE_ROW) values[1 + index] = name(0, quad); \
    if (byte_of(FORMULA_INPUTS, index) == SCALAR) values[1 + index] = name(0, 0).xxxx;

#define FORMULA_STEP(index, code) \
    if (code != 0) \
        values[5 + index] = apply(byte_of(code, 0), values[byte_of(code, 1)], \
                                  values[byte_of(code, 2)], launch.immediates[index], row, quad);

// The row and the quad must lie inside the result.
void finish(uint row, uint quad, vec4 result)
{
    vec4 values[11];
    values[0] = result;
    FORMULA_INPUT(0, formula_a)
    FORMULA_INPUT(1, formula_b)
    FORMULA_INPUT(2, formula_c)
    FORMULA_INPUT(3, formula_d)
    FORMULA_STEP(0, FORMULA_0)
    FORMULA_STEP(1, FORMULA_1)
    FORMULA_STEP(2, FORMULA_2)
    FORMULA_STEP(3, FORMULA_3)
    FORMULA_STEP(4, FORMULA_4)
    FORMULA_STEP(5, FORMULA_5)
    first_result(row, quad, zero_padding(values[byte_of(FORMULA_OUTPUTS, 0) - 1], quad, launch.cols));
    if (byte_of(FORMULA_OUTPUTS, 1) != 0)
        second_result(row, quad, zero_padding(values[max(byte_of(FORMULA_OUTPUTS, 1), 1) - 1], quad, launch.cols));
}
