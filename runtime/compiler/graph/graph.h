// A computation, as tensors and the nodes that make them, in an order in which they can run.
//
// A graph remembers its first failure. From then on every builder returns NULL and accepts NULL,
// so code that builds a graph checks once, at the end.
#pragma once

#include "compiler/graph/epilogue.h"
#include "compiler/graph/shape.h"
#include "compiler/graph/view.h"
#include "gpu/gpu.h"

typedef struct graph graph;
typedef struct node node;
typedef struct lowering lowering;

typedef struct tensor {
    uint32_t id; // From 1, in order of creation.
    tfvk_shape shape;
    node *producer;             // NULL for what comes from outside.
    gpu_span storage;           // Memory that outlives the plan, such as a parameter's; or none.
    struct tensor *narrow_copy; // The same elements in 16 bits, where they are stored so too.
    bool only_narrow;           // A parameter that is stored as that copy alone.
    struct tensor *codes; // A parameter that is stored as these alone, as base/quantized.h has it,
    uint32_t bits;        // with this many bits for each element.
    const float *content; // A constant's elements.
    bool dense;           // Rows are not padded, and it starts at a bindable offset: for plugins.
    bool kept;            // Wanted after the run, so its memory is never reused.
    bool lends; // Its storage is written whole and not read before, so others may use it first.
    view place; // Its own memory, until planning finds that it can share another's.
} tensor;

uint64_t tensor_bytes(const tensor *root); // Up to the next bindable offset.

// For one that has not been placed in another's memory.
void tensor_set_format(tensor *t, precision format);

// An element of one of a node's inputs, by its place among that input's elements.
typedef struct input_element {
    uint32_t input, index;
} input_element;

// All that the rest of the runtime knows about an operation.
typedef struct operation {
    const char *name;
    // Sets the gradient of each input from those of the outputs. Either is NULL where there is
    // none.
    void (*backward)(graph *g, const node *n, tensor *const *dy, tensor **dx);
    // Optional: lets inputs be computed straight into the output, whose place is settled.
    void (*place_inputs)(const node *n);
    // Optional: lets an output be a view of an input, whose place is settled.
    void (*place_outputs)(const node *n);
    void (*lower)(lowering *l, const node *n); // Emits the kernel launches.
    const struct sample_rules *sample;         // Optional: for checking its kernels on first use.
    bool constant; // No gradient passes through it, so it needs no backward.
    bool cheap;    // To recompute: the backward pass already needs its inputs.

    // For compiler/passes/fuse.c. The kernel shows its epilogue this many of its first inputs.
    uint32_t shown_inputs;
    // Optional: how many parts of each column sum the kernel would leave; 0 if it can take none.
    uint32_t (*sum_parts)(const node *n, const gpu_info *device);

    // For compiler/passes/token_programs.c. Optional: finds a term of an element of the result, or
    // returns false after its last.
    bool (*find_term)(const node *n, uint32_t index, uint32_t term, input_element *out);
    bool sums; // It adds its terms, each times the same element of a second input if it has one.

    // For compiler/passes/narrow.c, with a bit for each input or output. All others stay fp32.
    bool mixes;              // Its result is a mean of many values, so 16 bits will do for it.
    uint32_t operands;       // Are read in 16 bits.
    uint32_t either_inputs;  // Are read in 16 bits if they are stored so.
    uint32_t tables;         // Are read in 16 bits if they are stored only so.
    uint32_t narrow_outputs; // Can be written in 16 bits, as an epilogue's all can.
    uint32_t moved_inputs;   // Become the output, unchanged.
    uint32_t unread_inputs;  // Are there for the backward pass alone.
} operation;

// Which part of the model a node belongs to, for messages and profiles.
typedef struct scope {
    const char *part; // "attn", "ffn", "head" and so on.
    uint32_t layer;   // From 1; 0 outside the layers.
    bool backward;
    bool recomputed;    // It repeats a node of the forward pass, for the backward one.
    bool on_source;     // Its mask is the source's: in an encoder, or in cross-attention.
    const char *custom; // The plugin's own operation that it is inside, or NULL.
} scope;

label scope_text(scope s); // "layer 0, operation conv"

enum { NODE_MAX_INPUTS = 10, NODE_MAX_OUTPUTS = 8 };

// Every device binds 12 buffers, and a kernel may need two besides its node's.
enum { NODE_MAX_BUFFERS = 10 };

struct node {
    const operation *op;
    tensor *inputs[NODE_MAX_INPUTS];
    tensor *outputs[NODE_MAX_OUTPUTS];
    uint32_t input_count, output_count;
    const void *attributes; // The operation's own.
    // Zero if the kernel takes none. Its inputs and outputs are the last of the node's.
    epilogue epilogue;
    scope scope;
    const char *kernel; // Its name, if it is a plugin's.
};

static inline tensor *const *epilogue_inputs(const node *n)
{
    return n->inputs + n->input_count - n->epilogue.input_count;
}

static inline tensor *const *epilogue_outputs(const node *n)
{
    return n->outputs + n->output_count - n->epilogue.output_count;
}

// The node's main output.
static inline tensor *node_result(const node *n)
{
    return n->epilogue.output_count ? epilogue_outputs(n)[0] : n->outputs[0];
}

// Whether its epilogue can store that many more values, within the buffers that a kernel may bind.
bool can_store_more(const node *n, uint32_t count);

// The outputs that come before the epilogue's.
static inline uint32_t own_output_count(const node *n)
{
    return n->output_count - n->epilogue.output_count;
}

static inline uint32_t own_input_count(const node *n)
{
    return n->input_count - n->epilogue.input_count;
}

// These need room. The second extends the epilogue by a step whose value is stored.
void append_output(node *n, uint8_t value, tensor *result);
void append_step(node *n, epilogue_step step, tensor *result);

typedef LIST(tensor *) tensor_list;
typedef LIST(node *) node_list;

// Zero is an empty graph.
struct graph {
    arena memory;
    tensor_list tensors;
    node_list nodes;
    precision precision; // Of the operands of products and attention.
    bool roomy;          // There is memory to spare, which may be spent on speed.
    tensor *step;        // A step_header; needed for masks, dropout and the loss.
    tensor *source_step; // The same for what an encoder reads.
    scope scope;         // Given to new nodes.
    uint32_t dropouts;   // Numbers the uses of dropout.
    tfvk_error error;
};

void graph_free(graph *g);

static inline bool graph_failed(const graph *g)
{
    return g->error.status != TFVK_OK;
}

PRINTF_LIKE(2) tensor *graph_fail(graph *g, const char *format, ...); // Returns NULL.
tfvk_status graph_status(const graph *g, tfvk_error *err);

// Memory that lasts as long as the graph.
void *graph_alloc(graph *g, size_t count, size_t size);
void *graph_copy(graph *g, const void *data, size_t size);
void graph_out_of_memory(graph *g);

#define GRAPH_PUSH(g, list, ...)                                                                   \
    (LIST_PUSH(&(g)->memory, list, __VA_ARGS__) ? (void)0 : graph_out_of_memory(g))
#define ATTRIBUTES(g, type, ...) graph_copy(g, &(type){__VA_ARGS__}, sizeof(type))

tensor *graph_tensor(graph *g, tfvk_shape shape);
tensor *graph_dense_tensor(graph *g, tfvk_shape shape);
tensor *graph_external(graph *g, tfvk_shape shape, gpu_span storage);
tensor *graph_narrow_external(graph *g, tfvk_shape shape, gpu_span storage); // In its precision.
tensor *graph_constant(graph *g, tfvk_shape shape, const float *content);    // Not copied.

// Appends a node, counting its inputs and outputs up to the first NULL. Returns its last output.
tensor *graph_add(graph *g, const node *description);

#define GRAPH_ADD(g, ...) graph_add(g, &(node){__VA_ARGS__})

// Removes the nodes that a pass has set to NULL.
void graph_close_gaps(graph *g);
