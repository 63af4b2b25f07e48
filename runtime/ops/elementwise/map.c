// Elementwise operations. Each starts as an epilogue of one step, which fusion may move.
#include "base/numbers.h"
#include "ops/ops.h"

static bool is_number(const tensor *t)
{
    return t->content && shape_elements(t->shape) == 1;
}

// An epilogue broadcasts only a single column, or a single row of channels, heads or one number.
static tensor *broadcastable(graph *g, tensor *x, tfvk_shape shape)
{
    const uint64_t rows = shape_rows(x->shape);
    return rows == 1 || rows == shape_rows(shape) ? x : op_expand(g, x, shape);
}

// Records a step on those of the terms that its GLSL names. The first number is its immediate.
static tensor *add_step(graph *g, epilogue_step step, tensor *const *terms, tfvk_shape shape)
{
    node n = {.op = &map_operation,
              .epilogue = {.step_count = 1, .output_count = 1, .outputs = {VALUE_STEP}}};
    for (uint32_t i = 0; i < TERM_COUNT && !graph_failed(g); i++) {
        if (!terms[i] || !names_term(step.glsl, i))
            continue;
        if (is_number(terms[i]) && !has_immediate(&step)) {
            step.terms[i] = VALUE_IMMEDIATE;
            step.immediate = float_bits(*terms[i]->content);
        } else {
            step.terms[i] = (uint8_t)(VALUE_INPUT + n.epilogue.input_count);
            n.inputs[n.epilogue.input_count++] = broadcastable(g, terms[i], shape);
        }
    }
    n.epilogue.steps[0] = step;
    n.outputs[0] = graph_tensor(g, shape);
    return graph_add(g, &n);
}

tensor *op_map(graph *g, const char *name, tensor *a, tensor *b, tensor *c)
{
    if (graph_failed(g))
        return NULL;
    const elementwise *op = elementwise_named(name);
    tensor *terms[TERM_COUNT] = {a, b, c};
    tfvk_shape shape = a->shape;
    for (uint32_t i = 1; i < operand_count(op) && terms[i]; i++) {
        const tfvk_shape so_far = shape;
        if (!shape_broadcast(so_far, terms[i]->shape, &shape))
            return graph_fail(g, "the shapes %s and %s do not broadcast", shape_text(so_far).text,
                              shape_text(terms[i]->shape).text);
    }
    const epilogue_step step = {
        .op = op, .glsl = op->value, .immediate = op == ELEMENTWISE_DROPOUT ? ++g->dropouts : 0};
    return add_step(g, step, terms, shape);
}

tensor *op_number(graph *g, double value)
{
    return graph_constant(g, TFVK_SHAPE(1), ATTRIBUTES(g, float, (float)value));
}

tensor *op_add(graph *g, tensor *a, tensor *b)
{
    return op_map(g, "add", a, b, NULL);
}

tensor *op_mul(graph *g, tensor *a, tensor *b)
{
    return op_map(g, "mul", a, b, NULL);
}

tensor *op_scale(graph *g, tensor *x, double factor)
{
    return op_mul(g, x, op_number(g, factor));
}

tensor *op_head_scale(graph *g, tensor *x, tensor *gains)
{
    if (graph_failed(g))
        return NULL;
    const uint32_t heads = gains->place.cols, *dims = x->shape.dims;
    const bool by_token =
        x->shape.rank == 3 && shape_equal(gains->shape, shape_with_cols(x->shape, heads));
    if ((gains->place.rows != 1 && !by_token) || x->place.cols % heads)
        return graph_fail(g,
                          "gains for the heads of %s are [heads] or [batch, length, heads], which "
                          "divide its %u, not %s",
                          shape_text(x->shape).text, x->place.cols, shape_text(gains->shape).text);
    if (by_token) {
        tensor *rows = op_reshape(g, x, TFVK_SHAPE(dims[0], dims[1], heads, dims[2] / heads));
        return op_reshape(
            g, op_mul(g, rows, op_reshape(g, gains, TFVK_SHAPE(dims[0], dims[1], heads, 1))),
            x->shape);
    }
    return add_step(g, (epilogue_step){.op = ELEMENTWISE_MUL, .glsl = ELEMENTWISE_MUL->value},
                    (tensor *[TERM_COUNT]){x, gains}, x->shape);
}

scaled_tensor as_scaled(tensor *y)
{
    const node *n = y->producer;
    const bool multiplies = n && n->op == &map_operation && n->input_count == 2 &&
                            n->epilogue.steps[0].op == ELEMENTWISE_MUL;
    for (uint32_t i = 0; multiplies && i < 2; i++)
        if (shape_equal(n->inputs[i]->shape, y->shape) && n->inputs[1 - i]->place.rows == 1)
            return (scaled_tensor){.x = n->inputs[i], .gains = n->inputs[1 - i]};
    return (scaled_tensor){.x = y};
}

tensor *op_dropout(graph *g, tensor *x)
{
    return op_map(g, "dropout", x, NULL, NULL);
}

tensor *op_activate(graph *g, tensor *x, uint32_t activation)
{
    static const char *const names[] = {
        [TFVK_RELU] = "relu",   [TFVK_GELU] = "gelu",  [TFVK_GELU_TANH] = "gelu-tanh",
        [TFVK_SWIGLU] = "silu", [TFVK_GEGLU] = "gelu", [TFVK_GEGLU_TANH] = "gelu-tanh",
    };
    if (graph_failed(g))
        return NULL;
    if (activation >= COUNT_OF(names))
        return graph_fail(g, "there is no activation %u", activation);
    if (tfvk_activation_inputs(activation, 1) == 1)
        return op_map(g, names[activation], x, NULL, NULL);

    if (shape_cols(x->shape) % 2)
        return graph_fail(g, "a gated activation needs an even number of channels, not %s",
                          shape_text(x->shape).text);
    // As two products, both halves are aligned at any width, and the gating fuses into the second.
    const uint32_t half = shape_cols(x->shape) / 2;
    tensor *gate = op_slice_linear(g, x, 0, half);
    tensor *value = op_slice_linear(g, x, half, half);
    return op_mul(g, op_map(g, names[activation], gate, NULL, NULL), value);
}

static tensor *gradient_of(graph *g, const epilogue_step *forward, uint32_t index, tensor **terms)
{
    tensor *dy = terms[TERM_DY];
    const tfvk_shape shape = terms[index]->shape;
    const epilogue_step step = {
        .op = forward->op, .glsl = forward->op->gradients[index], .immediate = forward->immediate};
    if (strcmp(step.glsl, "$d") == 0)
        return op_sum_to(g, dy, NULL, shape);
    if (step.op == ELEMENTWISE_MUL && terms[TERM_B] &&
        head_width_of(terms[TERM_B]->place, dy->place.cols))
        return index == TERM_A ? op_head_scale(g, dy, terms[TERM_B])
                               : op_total(g, dy, terms[TERM_A], NULL, shape);
    if (step.op == ELEMENTWISE_MUL) // A sum can take the product on its way.
        return op_sum_to(g, dy, terms[index == 0], shape);
    return op_sum_to(g, add_step(g, step, terms, dy->shape), NULL, shape);
}

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const epilogue_step *step = n->epilogue.steps;
    tensor *terms[TERM_COUNT] = {[TERM_Y] = n->outputs[0], [TERM_DY] = dy[0]};
    for (uint32_t i = 0; i < operand_count(step->op); i++)
        terms[i] = is_input(step->terms[i]) ? n->inputs[step->terms[i] - VALUE_INPUT]
                                            : op_number(g, bits_float(step->immediate));
    for (uint32_t i = 0; i < operand_count(step->op) && !graph_failed(g); i++)
        if (terms[i] && is_input(step->terms[i]) && step->op->gradients[i])
            dx[step->terms[i] - VALUE_INPUT] = gradient_of(g, step, i, terms);
}

const operation map_operation = {.name = "map", .backward = backward, .lower = lower_map};
