// Taking parts of a tensor, and joining them. Each is the other's backward.
#include "base/numbers.h"
#include "ops/ops.h"

// A part can live inside its whole if it starts on a quad, and its padding is not another's data.
static void place_part(const tensor *whole, cut at, tensor *part)
{
    const view inside = cut_view(whole, at, part);
    if (can_be_placed(part) && part->place.format == inside.format && view_is_aligned(inside) &&
        (inside.cols % 4 == 0 || ends_rows(whole, at, part)))
        part->place = inside;
}

// ---- Concatenation -----------------------------------------------------------------------------

static void concat_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    for (uint32_t i = 0; i < n->input_count; i++) {
        const cut at = cut_of_input(n, i);
        dx[i] =
            op_reshape(g, op_slice(g, dy[0], at.along, at.first, extent(n->inputs[i], at.along)),
                       n->inputs[i]->shape);
    }
}

static void concat_place(const node *n)
{
    for (uint32_t i = 0; i < n->input_count; i++)
        place_part(n->outputs[0], cut_of_input(n, i), n->inputs[i]);
}

static bool concat_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    const uint32_t cols = n->outputs[0]->place.cols;
    uint32_t input = 0, col = index % cols;
    while (col >= n->inputs[input]->place.cols)
        col -= n->inputs[input++]->place.cols;
    *out =
        (input_element){.input = input, .index = index / cols * n->inputs[input]->place.cols + col};
    return term == 0;
}

static const operation concat_operation = {.name = "concat",
                                           .find_term = concat_term,
                                           .backward = concat_backward,
                                           .place_inputs = concat_place,
                                           .lower = lower_concat,
                                           .moved_inputs = ~0U};

// Parts that share a quad are written an element at a time, which only fp32 can be.
static const operation ragged_concat_operation = {.name = "concat",
                                                  .find_term = concat_term,
                                                  .backward = concat_backward,
                                                  .place_inputs = concat_place,
                                                  .lower = lower_concat};

static tensor *concat_few(graph *g, node *n, uint32_t count, axis along)
{
    const tensor *head = n->inputs[0];
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tfvk_shape shape = n->inputs[i]->shape;
        const bool fits = along == ALONG_ROWS
                              ? shape_cols(shape) == head->place.cols
                              : shape_equal(shape_with_cols(shape, head->place.cols), head->shape);
        if (!fits)
            return graph_fail(g, "cannot concatenate %s and %s", shape_text(head->shape).text,
                              shape_text(shape).text);
        if (along == ALONG_COLS && total % 4)
            n->op = &ragged_concat_operation;
        total += extent(n->inputs[i], along);
    }
    const uint32_t size = (uint32_t)MIN(total, UINT32_MAX);
    n->outputs[0] = graph_tensor(g, along == ALONG_ROWS ? TFVK_SHAPE(size, head->place.cols)
                                                        : shape_with_cols(head->shape, size));
    n->attributes = graph_copy(g, &along, sizeof along);
    return graph_add(g, n);
}

tensor *op_concat(graph *g, tensor *const *parts, size_t count, axis along)
{
    if (graph_failed(g) || count == 0)
        return graph_fail(g, "there is nothing to concatenate");
    tensor *joined = parts[0];
    for (size_t next = 1; joined && next < count;) {
        node n = {.op = &concat_operation, .inputs = {joined}};
        uint32_t taken = 1;
        while (taken < NODE_MAX_INPUTS && next < count)
            n.inputs[taken++] = parts[next++];
        joined = concat_few(g, &n, taken, along);
    }
    return joined;
}

// ---- Slices ------------------------------------------------------------------------------------

// A slice's gradient, among zeros. It is never lowered: op_sum_gradients always takes it apart.
static const operation unslice_operation = {.name = "unslice"};

static void slice_backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    dx[0] =
        GRAPH_ADD(g, .op = &unslice_operation, .inputs = {dy[0]},
                  .outputs = {graph_tensor(g, n->inputs[0]->shape)}, .attributes = n->attributes);
}

static void slice_place(const node *n)
{
    place_part(n->inputs[0], *(const cut *)n->attributes, n->outputs[0]);
}

static bool slice_term(const node *n, uint32_t index, uint32_t term, input_element *out)
{
    const uint32_t cols = n->outputs[0]->place.cols, first = ((const cut *)n->attributes)->first;
    *out = (input_element){.index = index / cols * n->inputs[0]->place.cols + first + index % cols};
    return term == 0;
}

static const operation slice_operation = {.name = "slice",
                                          .find_term = slice_term,
                                          .backward = slice_backward,
                                          .place_outputs = slice_place,
                                          .lower = lower_slice,
                                          .moved_inputs = 1};

tensor *op_slice(graph *g, tensor *x, axis along, uint32_t first, uint32_t count)
{
    if (graph_failed(g))
        return NULL;
    if (count == 0 || (uint64_t)first + count > extent(x, along))
        return graph_fail(g, "cannot slice %u %s from %u of %s", count,
                          along == ALONG_ROWS ? "rows" : "channels", first,
                          shape_text(x->shape).text);
    const tfvk_shape shape =
        along == ALONG_ROWS ? TFVK_SHAPE(count, x->place.cols) : shape_with_cols(x->shape, count);
    if (count == extent(x, along))
        return op_reshape(g, x, shape);
    return GRAPH_ADD(g, .op = &slice_operation, .inputs = {x}, .outputs = {graph_tensor(g, shape)},
                     .attributes = ATTRIBUTES(g, cut, along, first));
}

tensor *op_join_slices(graph *g, const tensor *a, const tensor *b)
{
    const node *first = a->producer, *second = b->producer;
    if (!first || !second || first->op != &slice_operation || second->op != &slice_operation ||
        first->inputs[0] != second->inputs[0])
        return NULL;
    const cut *start = first->attributes, *next = second->attributes;
    if (start->along != ALONG_COLS || next->along != ALONG_COLS ||
        next->first != start->first + a->place.cols)
        return NULL;
    return op_slice(g, first->inputs[0], ALONG_COLS, start->first, a->place.cols + b->place.cols);
}

// ---- Gradients ---------------------------------------------------------------------------------

static const cut *cut_of_term(const tensor *term)
{
    return term && term->producer && term->producer->op == &unslice_operation
               ? term->producer->attributes
               : NULL;
}

// The unsliced term that starts soonest at or after `from`, or NULL.
static tensor **next_piece(tensor **terms, size_t count, cut from)
{
    tensor **best = NULL;
    ARRAY_EACH (term, terms, count) {
        const cut *at = cut_of_term(*term);
        if (at && at->along == from.along && at->first >= from.first &&
            (!best || at->first < cut_of_term(*best)->first))
            best = term;
    }
    return best;
}

// Joins pieces that do not overlap, with zeros between, and takes them out of `terms`.
static tensor *join_pieces(graph *g, tensor **terms, size_t count, const tensor *whole, axis along)
{
    tensor_list parts = {0};
    for (cut at = {.along = along, .first = 0};
         at.first < extent(whole, along) && !graph_failed(g);) {
        tensor **piece = next_piece(terms, count, at);
        const uint32_t gap = (piece ? cut_of_term(*piece)->first : extent(whole, along)) - at.first;
        tensor *part = NULL;
        if (piece && gap == 0) {
            part = (*piece)->producer->inputs[0];
            *piece = NULL;
        } else {
            part = op_zeros(g, along == ALONG_ROWS ? TFVK_SHAPE(gap, whole->place.cols)
                                                   : shape_with_cols(whole->shape, gap));
        }
        GRAPH_PUSH(g, parts, part);
        at.first += part ? extent(part, along) : 0;
    }
    return op_reshape(g, op_concat(g, parts.items, parts.count, along), whole->shape);
}

tensor *op_sum_gradients(graph *g, tensor *const *terms, size_t count)
{
    tensor **left = graph_copy(g, terms, count * sizeof(tensor *));
    tensor *sum = NULL;
    // Newest first, so that every addition can fuse into the kernel that runs last.
    for (size_t i = count; i > 0 && !graph_failed(g);) {
        tensor *term = left[i - 1];
        if (cut_of_term(term))
            term = join_pieces(g, left, count, term, cut_of_term(term)->along);
        else
            i--;
        if (term)
            sum = sum ? op_add_sums(g, sum, term) : term;
    }
    return graph_failed(g) ? NULL : sum;
}
