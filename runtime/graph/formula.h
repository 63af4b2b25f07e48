// A short elementwise computation that a kernel applies to its result before storing it. Every
// elementwise operation is one, and fusing is appending one formula to another.
// shaders/include/finish.glsl runs it.
#pragma once

#include "base/text.h"

enum { FORMULA_MAX_INPUTS = 4, FORMULA_MAX_STEPS = 6, FORMULA_MAX_OUTPUTS = 2 };

// A formula's values are numbered: the kernel's own result, the inputs, then each step's result.
enum { VALUE_RESULT = 0, VALUE_INPUT = 1, VALUE_STEP = VALUE_INPUT + FORMULA_MAX_INPUTS };

typedef enum formula_op {
    FORMULA_ADD = 1,
    FORMULA_MUL,
    FORMULA_SCALE,   // By the immediate, a float.
    FORMULA_DROPOUT, // The immediate tells one use from another.
    FORMULA_RELU,
    FORMULA_GELU,
    FORMULA_GELU_TANH,
    FORMULA_SILU,
    FORMULA_RELU_BACK, // These four are b times the activation's slope at a.
    FORMULA_GELU_BACK,
    FORMULA_GELU_TANH_BACK,
    FORMULA_SILU_BACK,
} formula_op;

enum { FORMULA_TO_BACK = FORMULA_RELU_BACK - FORMULA_RELU };

typedef struct formula_step {
    formula_op op;
    uint32_t a, b; // Values.
    uint32_t immediate;
} formula_step;

typedef struct formula {
    uint32_t input_count, step_count, output_count;
    formula_step steps[FORMULA_MAX_STEPS];
    uint32_t outputs[FORMULA_MAX_OUTPUTS]; // The values that are stored.
} formula;

label formula_text(const formula *f); // "add gelu"

// Stores the result as it is.
#define PLAIN_FORMULA ((formula){.output_count = 1, .outputs = {VALUE_RESULT}})
