// Lowering turns nodes into launches: dispatches whose operands are still views of tensors.
// shaders/include/operands.glsl is the kernels' side.
#pragma once

#include "graph/graph.h"
#include "ops/target.h"

// A shader as the build embeds it, reading its inputs from storage buffers or as texels.
typedef struct shader {
    const char *name;
    const uint32_t *storage, *texel;
    size_t storage_size, texel_size;
} shader;

typedef struct operand {
    enum { UNBOUND, READ_QUADS, READ_WORDS, WRITE } access;
    view window;
    bool by_rows;              // Its rows are the result's, so emit_by_rows narrows it with them.
    uint32_t address_argument; // If not 0, this argument and the next get its device address.
} operand;

#define READ_ROWS(v) ((operand){READ_QUADS, v, true})
#define READ_WHOLE(v) ((operand){READ_QUADS, v, false})
#define READ_WHOLE_WORDS(v) ((operand){READ_WORDS, v, false})
#define WRITE_ROWS(v) ((operand){WRITE, v, true})

enum { BUILT_IN_BINDINGS = 12, STEP_BINDING = 11, HALF_CONSTANT = 11 };

typedef struct launch_push {
    uint32_t operands[BUILT_IN_BINDINGS]; // Filled in by the plan.
    uint32_t rows, cols, first_row, first_col;
    uint32_t immediates[FORMULA_MAX_STEPS];
    uint32_t arguments[10];
} launch_push;

typedef struct launch {
    const shader *shader;
    const char *variant;
    uint32_t constants[GPU_MAX_CONSTANTS];
    operand operands[GPU_MAX_BINDINGS];
    launch_push push;
    uint64_t groups;
    uint32_t layers; // Workgroups along z; 0 means 1.
    bool full_subgroups;
    bool foreign; // A plugin's kernel: `push` holds its own bytes, and windows are bound exactly.
    double flops;
    // Set by emit.
    const node *node;
    bool texels;
} launch;

#define EACH_OPERAND(o, what)                                                                      \
    for (__typeof__ (&(what)->operands[0])(o) = (what)->operands;                                  \
         (o) < (what)->operands + GPU_MAX_BINDINGS; (o)++)

// A choice that was made, and the first node that it was made for.
typedef struct decision {
    family kind;
    choice choice;
    const node *node;
} decision;

typedef LIST(decision) decision_list;

struct lowering {
    graph *graph;
    const target *target;
    const node *node; // The one being lowered.
    LIST(launch) launches;
    decision_list decisions;
};

// The most arithmetic in one launch or submission: under a second on a weak integrated GPU, so
// that no driver's watchdog trips.
#define MAX_LAUNCH_FLOPS 0x1p36

// The forced variant, or else the tuned one, or else the usual one.
choice decide(lowering *l, family kind, const char *sizes, const variant *usual);

// Tells the tuner what was chosen in the end.
void record_decision(lowering *l, family kind, const choice *chosen);

void emit(lowering *l, const launch *what);

// The step whose mask the node being lowered follows.
operand step_operand(const lowering *l);

// For the kernels of cooperative.glsl.
void launch_with_matrices(const lowering *l, launch *what);

// Emits a kernel whose result has `rows` rows and takes `threads_per_row` threads for each, in
// workgroups of 128, as many times as it takes for every operand to fit a binding.
void emit_by_rows(lowering *l, const launch *what, uint32_t rows, uint32_t threads_per_row);

// For the kernels of per_quad.glsl and per_row.glsl, whose result is shaped like `result`.
void emit_per_quad(lowering *l, launch *what, view result);
void emit_per_row(lowering *l, launch *what, view result);
const variant *choose_rows(lowering *l, const launch *what, view result);

// How many rows of this view one binding can reach; at least 1.
uint32_t rows_that_fit(const lowering *l, view v);

// Memory for a lowering's own use. Rootless, and harmless, once the graph has failed.
view scratch(lowering *l, uint32_t rows, uint32_t cols);

// A formula with its operands.
typedef struct ending {
    formula formula;
    view inputs[FORMULA_MAX_INPUTS], outputs[FORMULA_MAX_OUTPUTS];
    uint32_t first_row, first_col; // Where the outputs lie in their whole tensors.
} ending;

ending ending_of(const node *n);
ending plain_ending(view output);
ending ending_window(ending e, uint32_t first_row, uint32_t rows, uint32_t first_col,
                     uint32_t cols);
uint32_t ending_rows_that_fit(const lowering *l, const ending *e);
void launch_finish_with(const lowering *l, launch *what, const ending *e);
void emit_finishing(lowering *l, launch *what, const ending *e); // That, then emit_per_quad.

// Copies the elements in order. With `pad`, `to` ends a padded row, whose padding is written too.
void emit_copy(lowering *l, view from, view to, bool pad);

// The sum of `count` matrices that start `pitch` rows apart in `parts`.
void emit_sum_of_parts(lowering *l, view parts, uint32_t count, uint32_t pitch, const ending *e);
