// The calls that work on each element, or on each token's channels.
#include "base/numbers.h"
#include "blocks/host.h"

#include <math.h>

// ---- Elementwise -------------------------------------------------------------------------------

static bool is_two(const tensor *t)
{
    return t->content && shape_equal(t->shape, TFVK_SHAPE(1)) && *t->content == 2;
}

// The most that a sum or a product of ids and whole numbers can be; 0 for any other value.
static double id_bound_of(const call *c, const char *name, tensor *const *in)
{
    double bounds[2];
    bool has_ids = false;
    if (!in[0] || !in[1] || !is_choice(name, "add|sub|mul"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        const bool is_whole = in[i]->content && shape_elements(in[i]->shape) == 1 &&
                              *in[i]->content == floorf(*in[i]->content);
        bounds[i] = is_whole ? fabsf(*in[i]->content) : lineage_of(c->recorder, in[i]).id_bound;
        has_ids |= !is_whole;
        if (!is_whole && bounds[i] == 0)
            return 0;
    }
    return !has_ids ? 0 : strcmp(name, "mul") ? bounds[0] + bounds[1] : bounds[0] * bounds[1];
}

tfvk_tensor host_map(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b,
                     tfvk_tensor third)
{
    const elementwise *op = name ? elementwise_named(name) : NULL;
    call c = call_start(rec, op ? op->name : "map");
    const tfvk_tensor handles[] = {a, b, third};
    if (!op || op == ELEMENTWISE_DROPOUT)
        return call_end(&c, graph_fail(c.graph, "this tfvk has no elementwise operation '%s'",
                                       name ? name : ""));
    const uint64_t named = c.hash;
    tensor *in[MAX_ELEMENTWISE_OPERANDS] = {0};
    for (uint32_t i = 0; i < COUNT_OF(handles); i++) {
        if (i < operand_count(op))
            in[i] = call_tensor(&c, handles[i]);
        else if (handles[i].id)
            graph_fail(c.graph, "%s has no operand %u", name, i + 1);
    }
    if (graph_failed(c.graph))
        return call_end(&c, NULL);
    if ((c.id_bound = id_bound_of(&c, name, in)) > 0x1p24)
        return call_end(&c, graph_fail(c.graph,
                                       "this arithmetic on ids can reach %.0f, and fp32 holds "
                                       "whole numbers only up to 16,777,216; use mul_mod or hash",
                                       c.id_bound));
    if (op == ELEMENTWISE_ADD || op == ELEMENTWISE_MUL) // The order of their operands is no matter.
        c.hash = mix_hashes(named, lineage_of(c.recorder, in[0]).hash +
                                       lineage_of(c.recorder, in[1]).hash);

    if (strcmp(name, "pow") == 0 && in[1] && is_two(in[1])) // Exact, and much cheaper.
        return call_end(&c, op_mul(c.graph, in[0], in[0]));
    // A map would copy a parameter, where it fuses with the kernel that makes anything else.
    const bool detaches = strcmp(name, "stop_gradient") == 0 && in[0] && !in[0]->producer;
    tensor *y = detaches ? op_detach(c.graph, in[0]) : op_map(c.graph, name, in[0], in[1], in[2]);
    return call_end(
        &c, op->gradients[0] || op->gradients[1] ? y : record_without_gradient(c.recorder, y));
}

tfvk_tensor host_add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return host_map(rec, "add", a, b, handle_of(NULL));
}

tfvk_tensor host_mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return host_map(rec, "mul", a, b, handle_of(NULL));
}

static tensor *constants(call *c, tfvk_shape shape, const double *values)
{
    tensor *t =
        values ? graph_tensor(c->graph, shape) : graph_fail(c->graph, "constants need values");
    float *content = t ? graph_alloc(c->graph, shape_elements(shape), sizeof *content) : NULL;
    if (!content || !values)
        return NULL;
    for (size_t i = 0; i < shape_elements(shape); i++)
        content[i] = (float)values[i];
    call_bytes(c, shape.dims, shape.rank * sizeof *shape.dims);
    call_bytes(c, content, shape_elements(shape) * sizeof *content);
    t->content = content;
    return t;
}

tfvk_tensor host_constants(tfvk_rec *rec, tfvk_shape shape, const double *values)
{
    call c = call_start(rec, "constants");
    return call_end(&c, constants(&c, shape, values));
}

tfvk_tensor host_scale(tfvk_rec *rec, tfvk_tensor x, double factor)
{
    return host_mul(rec, x, host_constants(rec, TFVK_SHAPE(1), &factor));
}

tfvk_tensor host_head_scale(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor gains)
{
    call c = call_start(rec, "head_scale");
    tensor *input = call_tensor(&c, x);
    return call_end(&c, op_head_scale(c.graph, input, call_tensor(&c, gains)));
}

tfvk_tensor host_activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation)
{
    if (recorder_of(rec)->graft.in_base && recorder_of(rec)->graft.activate)
        return call_own_activate(recorder_of(rec), x);
    call c = call_start(rec, "activate");
    call_number(&c, "activation", activation);
    return call_end(&c, op_activate(c.graph, call_tensor(&c, x), activation));
}

tfvk_tensor host_dropout(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "dropout");
    return call_end(&c, record_dropout(c.recorder, call_tensor(&c, x)));
}

// ---- Shapes ------------------------------------------------------------------------------------

tfvk_shape host_shape_of(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "shape_of");
    const tensor *t = call_tensor(&c, x);
    return t ? t->shape : (tfvk_shape){0};
}

tfvk_tensor host_reshape(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    call c = call_start(rec, "reshape");
    call_bytes(&c, shape.dims, MIN(shape.rank, TFVK_MAX_RANK) * sizeof *shape.dims);
    return call_end(&c, op_reshape(c.graph, call_tensor(&c, x), shape));
}

tfvk_tensor host_broadcast(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    call c = call_start(rec, "broadcast");
    call_bytes(&c, shape.dims, MIN(shape.rank, TFVK_MAX_RANK) * sizeof *shape.dims);
    return call_end(&c, op_broadcast(c.graph, call_tensor(&c, x), shape));
}

tfvk_tensor host_slice(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t count)
{
    call c = call_start(rec, "slice");
    call_number(&c, "first", first);
    call_number(&c, "count", count);
    return call_end(&c, op_slice(c.graph, call_tensor(&c, x), ALONG_COLS, first, count));
}

tfvk_tensor host_concat(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t count)
{
    call c = call_start(rec, "concat");
    tensor_list tensors = {0};
    ARRAY_EACH (part, parts, count)
        GRAPH_PUSH(c.graph, tensors, call_tensor(&c, *part));
    return call_end(&c, op_concat(c.graph, tensors.items, tensors.count, ALONG_COLS));
}

static uint32_t dimension_of(call *c, const tensor *t, int32_t index)
{
    const int64_t rank = t ? t->shape.rank : 1, found = index < 0 ? index + rank : index;
    if (found < 0 || found >= rank)
        graph_fail(c->graph, "a tensor of %d dimensions has no axis %d", (int)rank, index);
    call_number(c, "axis", (double)found + 1);
    return (uint32_t)found;
}

tfvk_tensor host_transpose(tfvk_rec *rec, tfvk_tensor x, int32_t first, int32_t second)
{
    call c = call_start(rec, "transpose");
    tensor *t = call_tensor(&c, x);
    const uint32_t one = dimension_of(&c, t, first), other = dimension_of(&c, t, second);
    return call_end(&c, op_transpose(c.graph, t, one, other));
}

tfvk_tensor host_sum(tfvk_rec *rec, tfvk_tensor x, int32_t along)
{
    call c = call_start(rec, "sum");
    tensor *t = call_tensor(&c, x);
    return call_end(&c, op_sum_along(c.graph, t, dimension_of(&c, t, along)));
}

tfvk_tensor host_matmul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    call c = call_start(rec, "matmul");
    tensor *left = call_tensor(&c, a);
    return call_end(&c, op_token_matmul(c.graph, left, call_tensor(&c, b)));
}

// ---- Over channels -----------------------------------------------------------------------------

tfvk_tensor host_channel_sum(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "channel_sum");
    return call_end(&c, op_sum_channels(c.graph, call_tensor(&c, x)));
}

tfvk_tensor host_channel_mean(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "channel_mean");
    tensor *t = call_tensor(&c, x);
    return call_end(&c,
                    t ? op_scale(c.graph, op_sum_channels(c.graph, t), 1.0 / t->place.cols) : NULL);
}

tfvk_tensor host_softmax(tfvk_rec *rec, tfvk_tensor x)
{
    call c = call_start(rec, "softmax");
    return call_end(&c, op_softmax(c.graph, call_tensor(&c, x)));
}

tfvk_tensor host_top_k(tfvk_rec *rec, tfvk_tensor x, uint32_t k, tfvk_tensor *indices)
{
    call c = call_start(rec, "top_k");
    call_number(&c, "k", k);
    tensor *found = op_top_k(c.graph, call_tensor(&c, x), k);
    const tfvk_tensor where = call_end(&c, record_without_gradient(c.recorder, found));
    if (indices)
        *indices = where;
    return where.id ? host_gather(rec, x, where) : where;
}

tfvk_tensor host_gather(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor indices)
{
    call c = call_start(rec, "gather");
    tensor *source = call_tensor(&c, x);
    return call_end(&c, op_gather(c.graph, source, call_tensor(&c, indices)));
}

tfvk_tensor host_scatter(tfvk_rec *rec, tfvk_tensor values, tfvk_tensor indices, uint32_t channels)
{
    call c = call_start(rec, "scatter");
    call_number(&c, "channels", channels);
    tensor *source = call_tensor(&c, values);
    return call_end(&c, op_scatter(c.graph, source, call_tensor(&c, indices), channels));
}
