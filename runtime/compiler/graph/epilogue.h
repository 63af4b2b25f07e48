// An epilogue is a short elementwise computation that a kernel applies to its result before storing
// it. Every elementwise operation is one, and fusing appends one epilogue to another.
// runtime/compiler/codegen/holes.c writes it as GLSL.
#pragma once

#include "base/text.h"
#include "compiler/graph/elementwise.h"

enum { EPILOGUE_MAX_INPUTS = 8, EPILOGUE_MAX_STEPS = 12, EPILOGUE_MAX_OUTPUTS = 4 };
enum { EPILOGUE_MAX_IMMEDIATES = 6, EPILOGUE_MAX_SHOWN = 3, EPILOGUE_MAX_SUMS = 5 };

// Its values are numbered: a step's own number, the kernel's result, other values that the kernel
// shows it, its inputs, then each step's result.
enum {
    VALUE_NONE,
    VALUE_IMMEDIATE,
    VALUE_RESULT,
    VALUE_SHOWN,
    VALUE_INPUT = VALUE_SHOWN + EPILOGUE_MAX_SHOWN,
    VALUE_STEP = VALUE_INPUT + EPILOGUE_MAX_INPUTS,
    VALUE_LIMIT = VALUE_STEP + EPILOGUE_MAX_STEPS
};

static inline bool is_input(uint32_t value)
{
    return value >= VALUE_INPUT && value < VALUE_STEP;
}

typedef struct epilogue_step {
    const elementwise *op;
    const char *glsl;          // The operation's value, or one of its gradients.
    uint8_t terms[TERM_COUNT]; // The values that the GLSL names.
    uint32_t immediate;        // Pushed, so that layers share a kernel.
} epilogue_step;

static inline bool is_gradient_step(const epilogue_step *step)
{
    return step->glsl != step->op->value;
}

bool has_immediate(const epilogue_step *step);

// The sum down each column of a value, or of the product of two.
typedef struct column_sum {
    uint8_t factors[2];
} column_sum;

typedef struct epilogue {
    uint32_t input_count, step_count, output_count, sum_count;
    epilogue_step steps[EPILOGUE_MAX_STEPS];
    uint8_t outputs[EPILOGUE_MAX_OUTPUTS]; // The values that are stored.
    column_sum sums[EPILOGUE_MAX_SUMS]; // The node's first output has them in parts, side by side.
} epilogue;

// Stores the result as it is.
#define PLAIN_EPILOGUE ((epilogue){.output_count = 1, .outputs = {VALUE_RESULT}})

bool epilogue_has_room(const epilogue *e, const epilogue_step *next);
bool epilogue_is_delicate(const epilogue *e); // One of its operations is.
label epilogue_text(const epilogue *e);       // "add gelu", or for a gradient "gelu'"
