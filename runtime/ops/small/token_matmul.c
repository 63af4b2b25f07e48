// A product for each token. Its matrices are far smaller than a tile, so it needs no tiles.
#include "ops/ops.h"
#include "ops/rows/rows.h"

static uint32_t height_of(const tensor *t)
{
    return t->shape.dims[t->shape.rank - 2];
}

static void lower_product(lowering *l, const node *n)
{
    const tensor *b = n->inputs[1], *y = node_result(n);
    const bound_epilogue fused = epilogue_of(n);
    launch what = {
        .shader.name = "token_matmul",
        .constants = {FLAG(A_TRANSPOSED, *(const bool *)n->attributes)},
        .arguments = {PUSH(height, height_of(y)), PUSH(depth, height_of(b))},
        .operands =
            {{.name = "a", .access = READ_ELEMENTS, .window = n->inputs[0]->place, .by_rows = true},
             READ_ROWS("b", b->place)},
    };
    require_short_loop(l, height_of(b), "multiply such large matrices for each token");
    launch_add_epilogue(l, &what, &fused);
    emit_by_sequences(l, &what, y->place.rows / height_of(y), height_of(y), height_of(y));
}

static void lower_dots(lowering *l, const node *n)
{
    const tensor *a = n->inputs[0], *b = n->inputs[1];
    const uint32_t height = height_of(a), tokens = a->place.rows / height;
    launch what = {
        .shader.name = "token_dots",
        .arguments = {PUSH(height, height), PUSH(width, height_of(b))},
        .operands = {READ_ROWS("a", a->place), READ_ROWS("b", b->place),
                     WRITE_ROWS("dots", n->outputs[0]->place)},
        .push.cols = a->place.cols,
    };
    const uint32_t team = launch_in_teams(l, &what, a->place),
                   most = sequences_that_fit(l, &what, tokens);
    require_short_loop(l, (uint64_t)quads_of(height_of(b)) * DIV_UP(quads_of(a->place.cols), team),
                       "multiply such large matrices for each token");
    for (uint32_t first = 0; first < tokens; first += most) {
        launch part = what;
        part.push.rows = MIN(most, tokens - first) * height;
        part.groups = DIV_UP((uint64_t)part.push.rows * team, what.threads);
        narrow_to_sequences(&part, tokens, first, part.push.rows / height);
        emit(l, &part);
    }
}

// The sample has a few tokens.
static void shrink(graph *g, const target *t, node *n)
{
    enum { SMALL_TOKENS = 7 };
    (void)g;
    (void)t;
    for (uint32_t i = 0; i < n->input_count + n->output_count; i++) {
        tensor *each = node_tensor(n, i);
        each->place.rows = MIN(each->place.rows, SMALL_TOKENS * height_of(each));
    }
}

static tensor *multiply(graph *g, tensor *a, bool a_transposed, tensor *b, tfvk_shape shape);

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    static const sample_rules sample = {.shrink = shrink};
    static const operation dots = {.name = "token-matmul", .lower = lower_dots, .sample = &sample};
    tensor *a = n->inputs[0], *b = n->inputs[1];
    dx[0] = GRAPH_ADD(g, .op = &dots, .inputs = {dy[0], b}, .outputs = {graph_tensor(g, a->shape)});
    dx[1] = multiply(g, a, true, dy[0], b->shape);
}

static tensor *multiply(graph *g, tensor *a, bool a_transposed, tensor *b, tfvk_shape shape)
{
    static const operation product = {
        .name = "token-matmul", .backward = backward, .lower = lower_product};
    return GRAPH_ADD(g, .op = &product, .inputs = {a, b}, .outputs = {graph_tensor(g, shape)},
                     .attributes = ATTRIBUTES(g, bool, a_transposed), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_token_matmul(graph *g, tensor *a, tensor *b)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t rank = a->shape.rank;
    if (rank < 2 || b->shape.rank != rank || a->place.cols != height_of(b) ||
        memcmp(a->shape.dims, b->shape.dims, (rank - 2) * sizeof *a->shape.dims) != 0)
        return graph_fail(g,
                          "matmul takes [..., m, k] and [..., k, n] with the same leading "
                          "dimensions, not %s and %s",
                          shape_text(a->shape).text, shape_text(b->shape).text);
    return multiply(g, a, false, b, shape_with_cols(a->shape, b->place.cols));
}
