// An epilogue is a short elementwise computation that a kernel applies to its result before storing
// it. Every elementwise operation is one, and fusing appends one epilogue to another.
// runtime/kernels/holes.c writes it as GLSL.
#pragma once

#include "base/text.h"

enum { EPILOGUE_MAX_INPUTS = 8, EPILOGUE_MAX_STEPS = 12, EPILOGUE_MAX_OUTPUTS = 4 };
enum { EPILOGUE_MAX_IMMEDIATES = 6 };

// Its values are numbered: the kernel's own result, the inputs, then each step's result.
enum { VALUE_RESULT = 0, VALUE_INPUT = 1, VALUE_STEP = VALUE_INPUT + EPILOGUE_MAX_INPUTS };

typedef enum elementwise {
    ELEMENTWISE_ADD = 1,
    ELEMENTWISE_MUL,
    ELEMENTWISE_SCALE,   // By the immediate, a float.
    ELEMENTWISE_DROPOUT, // The immediate tells one use from another.
    ELEMENTWISE_RELU,
    ELEMENTWISE_GELU,
    ELEMENTWISE_GELU_TANH,
    ELEMENTWISE_SILU,
    ELEMENTWISE_RELU_BACK, // These four are b times the activation's slope at a.
    ELEMENTWISE_GELU_BACK,
    ELEMENTWISE_GELU_TANH_BACK,
    ELEMENTWISE_SILU_BACK,
} elementwise;

enum { ELEMENTWISE_TO_BACK = ELEMENTWISE_RELU_BACK - ELEMENTWISE_RELU };

typedef struct elementwise_rule {
    const char *name;
    const char *glsl;    // Of quads $a and $b, and of the immediate's bits $i.
    const char *library; // The file of shaders/include that it calls into, or NULL.
} elementwise_rule;

extern const elementwise_rule elementwise_rules[]; // By operation.

bool has_immediate(elementwise op);

typedef struct epilogue_step {
    elementwise op;
    uint8_t a, b;       // Values.
    uint32_t immediate; // Pushed, so that layers share a kernel.
} epilogue_step;

typedef struct epilogue {
    uint32_t input_count, step_count, output_count;
    epilogue_step steps[EPILOGUE_MAX_STEPS];
    uint8_t outputs[EPILOGUE_MAX_OUTPUTS]; // The values that are stored.
} epilogue;

// Stores the result as it is.
#define PLAIN_EPILOGUE ((epilogue){.output_count = 1, .outputs = {VALUE_RESULT}})

bool epilogue_has_room(const epilogue *e, elementwise op); // For one more step.
label epilogue_text(const epilogue *e);                    // "add gelu"
