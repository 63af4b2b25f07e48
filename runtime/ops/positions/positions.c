// Rotary and sinusoidal positions. Their angles are tables made on the host, since a GPU's sine
// is poor far from zero.
#include "ops/ops.h"

#include <math.h>

typedef struct rope_form {
    uint32_t turned; // Of each head's channels.
    float direction; // 1 or -1.
} rope_form;

static void lower_rope(lowering *l, const node *n)
{
    const rope_form *form = n->attributes;
    const view angles = n->inputs[1]->place;
    const uint32_t d_head = angles.cols / 2;
    launch what = {
        .shader.name = "rope",
        .constants = {FLAG(WHOLE_QUADS, d_head % 4 == 0 && form->turned % 8 == 0)},
        .operands = {READ_ROWS("x", n->inputs[0]->place), READ_WHOLE("angles", angles)},
        .arguments = {PUSH(tokens, angles.rows), PUSH(d_head, d_head),
                      PUSH(pairs, form->turned / 2), PUSH_FLOAT(direction, form->direction)},
    };
    const bound_epilogue fused = epilogue_of(n);
    emit_with_epilogue(l, &what, &fused);
}

// The angle of pair `i` among `channels` channels, for each step of position.
static double frequency(double base, uint32_t i, uint32_t channels)
{
    return pow(base, -2.0 * i / channels);
}

tensor *op_sinusoids(graph *g, uint32_t length, uint32_t channels)
{
    float *table = graph_alloc(g, (size_t)length * channels, sizeof *table);
    for (uint32_t c = 0; table && c < channels; c++) {
        const double step = frequency(USUAL_ROPE_BASE, c / 2, channels);
        for (size_t t = 0; t < length; t++)
            table[t * channels + c] = (float)(c % 2 ? cos : sin)((double)t * step);
    }
    return graph_constant(g, TFVK_SHAPE(length, channels), table);
}

tensor *rope_angles(graph *g, uint32_t length, const rotary *how)
{
    const uint32_t d_head = how->d_head, half = how->turned / 2;
    float *table = graph_alloc(g, (size_t)length * 2 * d_head, sizeof *table);
    for (size_t t = 0; table && t < length; t++)
        for (uint32_t c = how->turned; c < d_head; c++)
            table[t * 2 * d_head + c] = 1;
    for (uint32_t i = 0; table && i < half; i++) {
        const double step =
            frequency(how->base, i, how->turned) / (how->scalings ? how->scalings[i] : 1);
        for (size_t t = 0; t < length; t++) {
            float *cosines = table + t * 2 * d_head;
            float *sines = cosines + d_head;
            cosines[i] = cosines[half + i] = (float)cos((double)t * step);
            sines[half + i] = (float)sin((double)t * step);
            sines[i] = -sines[half + i];
        }
    }
    return graph_constant(g, TFVK_SHAPE(length, 2 * d_head), table);
}

static tensor *turn(graph *g, tensor *x, tensor *angles, rope_form form);

static void backward(graph *g, const node *n, tensor *const *dy, tensor **dx)
{
    const rope_form *forward = n->attributes;
    dx[0] = turn(g, dy[0], n->inputs[1], (rope_form){.turned = forward->turned, .direction = -1});
}

static const operation rope_operation = {
    .name = "rope", .backward = backward, .lower = lower_rope, .either_inputs = 1};

static tensor *turn(graph *g, tensor *x, tensor *angles, rope_form form)
{
    return GRAPH_ADD(g, .op = &rope_operation, .inputs = {x, angles},
                     .outputs = {graph_tensor(g, x->shape)},
                     .attributes = graph_copy(g, &form, sizeof form), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_rope(graph *g, tensor *x, tensor *angles, uint32_t turned)
{
    if (graph_failed(g))
        return NULL;
    if (x->shape.rank != 3 || x->shape.dims[1] != angles->place.rows ||
        x->place.cols % (angles->place.cols / 2))
        return graph_fail(g, "rotary positions need [batch, %u, heads * %u], not %s",
                          angles->place.rows, angles->place.cols / 2, shape_text(x->shape).text);
    return turn(g, x, angles, (rope_form){.turned = turned, .direction = 1});
}
