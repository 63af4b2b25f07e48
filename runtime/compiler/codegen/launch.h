// Lowering turns nodes into launches: dispatches whose operands are still views of tensors.
// source.c makes each launch's code, from its template and what the launch says.
#pragma once

#include "base/numbers.h"
#include "compiler/codegen/target.h"
#include "compiler/graph/graph.h"

typedef struct shader {
    const char *name;
    const char *stem;      // Its template is shaders/STEM.comp; NULL if that is its name.
    const char *engine;    // GLSL for a template that includes "generated/engine".
    const uint32_t *spirv; // A plugin's code, in place of all that.
    size_t spirv_size;
} shader;

// Each gives the template a function of the operand's name. See shaders/include/operands.glsl.
typedef enum operand_access {
    UNBOUND,
    READ_QUADS,
    READ_OCTETS,
    READ_QUAD_PAIRS, // Octets that take two loads each.
    READ_ELEMENTS,
    READ_WORDS,
    READ_STEP,
    READ_TILES, // These two are for tiles.glsl.
    WRITE_TILES,
    WRITE_QUADS,
    WRITE_OCTETS,
    WRITE_ELEMENTS,
} operand_access;

typedef struct operand {
    const char *name;
    operand_access access;
    view window;
    bool by_rows;        // Its rows are the result's, so emit_by_rows narrows it with them.
    uint32_t head_width; // If not 0, each of its columns stands for this many of the result's.
    // Set by emit.
    bool as_texels;
    // If not 0, it is read through the binding of that operand, which overwrites it.
    uint8_t writer;
} operand;

#define READ_ROWS(name, v) ((operand){name, READ_QUADS, v, true})
#define READ_WHOLE(name, v) ((operand){name, READ_QUADS, v, false})
#define READ_WHOLE_WORDS(name, v) ((operand){name, READ_WORDS, v, false})
#define WRITE_ROWS(name, v) ((operand){name, WRITE_QUADS, v, true})

static inline bool is_written(const operand *o)
{
    return o->access >= WRITE_TILES;
}

// A value that is written into a kernel's code.
typedef struct constant {
    const char *name;
    enum { A_NUMBER, A_FLAG, A_MACRO } kind; // A macro is defined only if its value is true.
    uint32_t value;
} constant;

#define NUMBER(name, value) ((constant){#name, A_NUMBER, value})
#define FLAG(name, value) ((constant){#name, A_FLAG, value})
#define MACRO(name, value) ((constant){#name, A_MACRO, value})

// A value that is pushed, so that launches which differ in it share a kernel. The template reads it
// as launch.NAME.
typedef struct push_argument {
    const char *name;
    enum { A_UINT, AN_INT, A_FLOAT, AN_ADDRESS } kind;
    uint32_t bits; // For an address, the index of the operand.
} push_argument;

#define PUSH(name, value) ((push_argument){#name, A_UINT, value})
#define PUSH_INT(name, value) ((push_argument){#name, AN_INT, (uint32_t)(value)})
#define PUSH_FLOAT(name, value) ((push_argument){#name, A_FLOAT, float_bits(value)})
#define PUSH_ADDRESS(name, operand) ((push_argument){#name, AN_ADDRESS, operand})

enum { BUILT_IN_BINDINGS = 12, MAX_CONSTANTS = 44, ARGUMENT_WORDS = 10 };
enum { PUSHED_OFFSET_BITS = 7 }; // Enough for the elements between two bindable offsets.

typedef struct launch_push {
    uint32_t operands[BUILT_IN_BINDINGS]; // Filled in by the plan, as the arguments are.
    uint32_t rows, cols, first_row, first_col;
    uint32_t immediates[EPILOGUE_MAX_IMMEDIATES];
    uint32_t arguments[ARGUMENT_WORDS];
} launch_push;

// Constants, arguments and operands fill their arrays from the start. An operand's index is its
// binding.
typedef struct launch {
    shader shader;
    method method; // Zero if there is no choice.
    constant constants[MAX_CONSTANTS];
    push_argument arguments[ARGUMENT_WORDS];
    operand operands[GPU_MAX_BINDINGS];
    bool overflows;           // One of those three had no room for more, so emit refuses it.
    const epilogue *epilogue; // Its operands are the last ones.
    launch_push push;         // A plugin's kernel has its own bytes here.
    uint64_t groups;
    uint32_t threads; // In a workgroup, for emit_by_rows; 0 means 128.
    uint32_t layers;  // Workgroups along z; 0 means 1.
    gpu_subgroups subgroups;
    bool uses_matrices;
    bool in_tiles;         // See launch_with_tensors.
    bool constant_strides; // Row strides are compile-time constants.
    double flops;
    // Set by emit.
    const node *node;
    uint32_t batch;
} launch;

static inline const char *variant_name_of(const launch *what)
{
    return what->method.variant ? what->method.variant->name : "only";
}

void launch_add_operand(launch *what, operand o);
void launch_add_constants(launch *what, const constant *constants); // Up to one with no name.

#define LAUNCH_DEFINE(what, ...) launch_add_constants(what, (const constant[]){__VA_ARGS__, {0}})

// Adds the arguments, or changes those that it has.
void launch_set_arguments(launch *what, const push_argument *arguments); // Up to one with no name.
#define LAUNCH_PUSH(what, ...) launch_set_arguments(what, (const push_argument[]){__VA_ARGS__, {0}})

#define EACH_ARGUMENT(a, what)                                                                     \
    for (const push_argument *(a) = (what)->arguments;                                             \
         (a) < (what)->arguments + ARGUMENT_WORDS && (a)->name; (a)++)

// Where an argument starts among the pushed words. Given the end of the list, how many they take.
uint32_t argument_place(const launch *what, const push_argument *a);

// A single row has none, however long it is.
static inline uint32_t stride_of(view window)
{
    return window.rows > 1 ? window.stride : 0;
}

// It is narrow, and its rows start on 16 bytes.
static inline bool has_octets(view window)
{
    return is_narrow(window) && window.offset % 8 == 0 && stride_of(window) % 8 == 0 &&
           window.step % 8 == 0;
}

#define EACH_OPERAND(o, what)                                                                      \
    for (__typeof__ (&(what)->operands[0])(o) = (what)->operands;                                  \
         (o) < (what)->operands + GPU_MAX_BINDINGS && (o)->access; (o)++)

// A choice that was made, the first node that it was made for, and how many it was made for.
typedef struct decision {
    choice choice;
    const node *node;
    uint32_t uses;
} decision;

typedef LIST(decision) decision_list;

typedef LIST(launch) launch_list;

struct lowering {
    graph *graph;
    const target *target;
    const node *node; // The one being lowered.
    // If above 1, each launch runs once for each matrix of its views, and so scratch has that many.
    uint32_t batch;
    launch_list launches;
    decision_list decisions;
};

// What a choice is made for.
typedef struct question {
    choice_kind kind;
    label sizes;
    const variant *usual;
    // Optional: what a method needs that the device lacks, for this problem; or NULL.
    const char *(*misfit)(const lowering *l, method m, const void *detail);
    const void *detail;
} question;

// The forced method, or else the tuned one, or else the usual one.
choice decide(lowering *l, const question *q);

// Tells the tuner what was chosen in the end.
void record_decision(lowering *l, const choice *chosen);

void emit(lowering *l, const launch *what);

bool is_same_memory(view a, view b); // They start at one place.

// The step whose mask the node being lowered follows.
operand step_operand(const lowering *l);

// For the kernels of matrices.glsl.
void launch_with_matrices(const lowering *l, launch *what);

// For those of tiles.glsl. The epilogue then loads and stores whole tiles.
void launch_with_tensors(const lowering *l, launch *what, uint32_t threads);

// Tiles are addressed from 16 bytes, so a row that starts between two must end within its stride.
static inline bool has_tiles(view window)
{
    return window.rows == 1 || window.offset % 8 == 0 || !is_narrow(window) ||
           4 * quads_of(window.cols) + 4 <= window.stride;
}

// Has a narrow operand read 16 bytes at a time, where it starts on them and `aligned` holds too.
void launch_read_octets(launch *what, uint32_t index, bool aligned);

// For kernels that do enough with each operand for constant strides to pay. A software driver
// takes a second to compile one, so there shapes share a kernel instead.
void launch_specialize(const lowering *l, launch *what);

// Emits a kernel whose result has `rows` rows and takes `threads_per_row` threads for each, as
// many times as it takes for every operand to fit a binding.
void emit_by_rows(lowering *l, const launch *what, uint32_t rows, uint32_t threads_per_row);

// The same for a kernel that needs whole sequences of `tokens` rows. It has a thread for each quad
// of `parts` rows in each sequence, and its operands may have any number of rows to a sequence.
void emit_by_sequences(lowering *l, const launch *what, uint32_t batch, uint32_t tokens,
                       uint32_t parts);

// How many sequences of a batch one launch can bind, and that launch's operands.
uint32_t sequences_that_fit(const lowering *l, const launch *what, uint32_t batch);
void narrow_to_sequences(launch *what, uint32_t batch, uint32_t first, uint32_t count);

// For the kernels of per_quad.glsl, whose result is shaped like `result`.
void emit_per_quad(lowering *l, launch *what, view result);

// How many rows of this view one binding can reach; at least 1.
uint32_t rows_that_fit(const lowering *l, view v);

// Fails the graph if a thread would loop more often than the driver lets it: "so it cannot ...".
void require_short_loop(lowering *l, uint64_t passes, const char *task);

// Memory for a lowering's own use. Rootless, and harmless, once the graph has failed.
view scratch(lowering *l, uint32_t rows, uint32_t cols);

// An epilogue with its operands.
typedef struct bound_epilogue {
    const epilogue *steps;
    view inputs[EPILOGUE_MAX_INPUTS], outputs[EPILOGUE_MAX_OUTPUTS];
    uint32_t head_widths[EPILOGUE_MAX_INPUTS]; // As an operand has it.
    view sum_parts;                            // If it has sums.
    uint32_t first_row, first_col;             // Where the outputs lie in their whole tensors.
} bound_epilogue;

// How an epilogue's input is spread over the result.
typedef enum broadcast { FULL, ONE_COLUMN, ONE_ROW, SCALAR } broadcast;
broadcast broadcast_of(view input);

// The result's columns for each of the input's, if that has one for each head; otherwise 0.
uint32_t head_width_of(view input, uint32_t result_cols);

bound_epilogue epilogue_of(const node *n);
bound_epilogue plain_epilogue(view output);
bound_epilogue epilogue_window(bound_epilogue e, uint32_t first_row, uint32_t rows,
                               uint32_t first_col, uint32_t cols);
uint32_t epilogue_rows_that_fit(const lowering *l, const bound_epilogue *e);
void launch_add_epilogue(const lowering *l, launch *what, const bound_epilogue *e);
void emit_with_epilogue(lowering *l, launch *what,
                        const bound_epilogue *e); // That, then emit_per_quad.

// Copies the elements in order, converting them. With `pad`, `to` ends a padded row, whose padding
// is written too.
void emit_copy(lowering *l, view from, view to, bool pad);

// The sum of `count` matrices that start `stride` rows apart in `parts`.
void emit_sum_of_parts(lowering *l, view parts, uint32_t count, uint32_t stride,
                       const bound_epilogue *e);
