#include "compiler/graph/graph.h"

#include "base/numbers.h"

// Rows and columns are 32-bit indices in kernels, and a stride shares its word with an offset.
#define MAX_ROWS (UINT64_C(1) << 31)
#define MAX_STRIDE ((UINT64_C(1) << 25) - 8)
#define MAX_ELEMENTS (UINT64_C(1) << 44)

uint64_t tensor_bytes(const tensor *root)
{
    const view own = root->place;
    return ROUND_UP((uint64_t)own.rows * own.stride * element_bytes(own.format), GPU_ALIGNMENT);
}

// Narrow rows are spaced for loads of 16 bytes, and the quad that this may add holds junk.
// The rows of a tensor of rank 4 are attention's heads, which lie alike in every format.
void tensor_set_format(tensor *t, precision format)
{
    const uint32_t grain = format == PRECISION_F32 || t->shape.rank == 4 ? 4 : 8;
    t->place.format = format;
    t->place.stride = ROUND_UP(t->place.cols, grain);
}

void graph_free(graph *g)
{
    arena_free(&g->memory);
    *g = (graph){0};
}

tensor *graph_fail(graph *g, const char *format, ...)
{
    if (graph_failed(g))
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&g->error, TFVK_ERR_INPUT, format, arguments);
    va_end(arguments);
    if (g->scope.layer)
        error_prefix(&g->error, "layer %u", g->scope.layer - 1);
    return NULL;
}

label scope_text(scope s)
{
    const label layer = text_format("layer %u", s.layer - 1);
    return s.custom ? text_format("%s, operation %s", layer.text, s.custom) : layer;
}

tfvk_status graph_status(const graph *g, tfvk_error *err)
{
    if (graph_failed(g))
        *err = g->error;
    return g->error.status;
}

void graph_out_of_memory(graph *g)
{
    if (!graph_failed(g))
        (void)FAIL_MEMORY(&g->error);
}

void *graph_alloc(graph *g, size_t count, size_t size)
{
    void *data = graph_failed(g) ? NULL : arena_alloc(&g->memory, count, size);
    if (!data)
        graph_out_of_memory(g);
    return data;
}

void *graph_copy(graph *g, const void *data, size_t size)
{
    void *copy = graph_alloc(g, 1, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

tensor *graph_tensor(graph *g, tfvk_shape shape)
{
    if (shape.rank < 1 || shape.rank > TFVK_MAX_RANK || shape_elements(shape) == 0)
        return graph_fail(g, "a tensor needs 1 to %d dimensions, none of them 0, not %s",
                          TFVK_MAX_RANK, shape_text(shape).text);
    const uint64_t rows = shape_rows(shape);
    const uint32_t cols = shape_cols(shape);
    if (rows > MAX_ROWS || cols > (rows > 1 ? MAX_STRIDE : MAX_ROWS) ||
        shape_elements(shape) > MAX_ELEMENTS)
        return graph_fail(g, "a tensor of %s is too large", shape_text(shape).text);

    tensor *t = graph_alloc(g, 1, sizeof *t);
    if (!t)
        return NULL;
    t->id = (uint32_t)g->tensors.count + 1;
    t->shape = shape;
    t->place = (view){
        .root = t, .offset = 0, .rows = (uint32_t)rows, .cols = cols, .stride = 4 * quads_of(cols)};
    GRAPH_PUSH(g, g->tensors, t);
    return graph_failed(g) ? NULL : t;
}

tensor *graph_dense_tensor(graph *g, tfvk_shape shape)
{
    tensor *t = graph_tensor(g, shape);
    if (t) {
        t->dense = true;
        t->place.stride = t->place.cols;
    }
    return t;
}

tensor *graph_external(graph *g, tfvk_shape shape, gpu_span storage)
{
    tensor *t = graph_tensor(g, shape);
    if (t)
        t->storage = storage;
    return t;
}

tensor *graph_narrow_external(graph *g, tfvk_shape shape, gpu_span storage)
{
    tensor *t = graph_external(g, shape, storage);
    if (t)
        tensor_set_format(t, g->precision);
    return t;
}

tensor *graph_constant(graph *g, tfvk_shape shape, const float *content)
{
    tensor *t = graph_tensor(g, shape);
    if (t)
        t->content = content;
    return t;
}

tensor *graph_add(graph *g, const node *description)
{
    node *n = graph_copy(g, description, sizeof *n);
    if (!n)
        return NULL;
    n->scope = g->scope;
    for (n->input_count = 0; n->input_count < NODE_MAX_INPUTS && n->inputs[n->input_count];)
        n->input_count++;
    for (n->output_count = 0; n->output_count < NODE_MAX_OUTPUTS && n->outputs[n->output_count];)
        n->outputs[n->output_count++]->producer = n;
    GRAPH_PUSH(g, g->nodes, n);
    return graph_failed(g) ? NULL : n->outputs[n->output_count - 1];
}

void graph_close_gaps(graph *g)
{
    size_t count = 0;
    LIST_EACH (n, g->nodes)
        if (*n)
            g->nodes.items[count++] = *n;
    g->nodes.count = count;
}

bool can_store_more(const node *n, uint32_t count)
{
    return n->epilogue.output_count + count <= EPILOGUE_MAX_OUTPUTS &&
           n->input_count + n->output_count + count <= NODE_MAX_BUFFERS;
}

void append_output(node *n, uint8_t value, tensor *result)
{
    n->epilogue.outputs[n->epilogue.output_count++] = value;
    n->outputs[n->output_count++] = result;
}

void append_step(node *n, epilogue_step step, tensor *result)
{
    append_output(n, (uint8_t)(VALUE_STEP + n->epilogue.step_count), result);
    n->epilogue.steps[n->epilogue.step_count++] = step;
}
