// Rotary and sinusoidal positions. Their angles are tables made on the host, since a GPU's sine
// is poor far from zero.
#include "lower/nodes.h"
#include "ops/ops.h"

#include <math.h>

// The angle of pair `i` among `channels` channels, for each step of position.
static double frequency(uint32_t i, uint32_t channels)
{
    return pow(10000, -2.0 * i / channels);
}

tensor *op_sinusoids(graph *g, uint32_t length, uint32_t channels)
{
    float *table = graph_alloc(g, (size_t)length * channels, sizeof *table);
    for (uint32_t c = 0; table && c < channels; c++) {
        const double step = frequency(c / 2, channels);
        for (size_t t = 0; t < length; t++)
            table[t * channels + c] = (float)(c % 2 ? cos : sin)((double)t * step);
    }
    return graph_constant(g, TFVK_SHAPE(length, channels), table);
}

tensor *rope_angles(graph *g, uint32_t length, uint32_t d_head)
{
    const uint32_t half = d_head / 2;
    float *table = graph_alloc(g, (size_t)length * 2 * d_head, sizeof *table);
    for (uint32_t i = 0; table && i < half; i++) {
        const double step = frequency(i, d_head);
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

static tensor *turn(graph *g, tensor *x, tensor *angles, float direction);

static void backward(graph *g, const node *n, tensor *dy, tensor **dx)
{
    dx[0] = turn(g, dy, n->inputs[1], -1);
}

static const operation rope_operation = {
    .name = "rope", .backward = backward, .lower = lower_rope, .either_inputs = 1};

static tensor *turn(graph *g, tensor *x, tensor *angles, float direction)
{
    return GRAPH_ADD(g, .op = &rope_operation, .inputs = {x, angles},
                     .outputs = {graph_tensor(g, x->shape)},
                     .attributes = ATTRIBUTES(g, float, direction), .epilogue = PLAIN_EPILOGUE);
}

tensor *op_rope(graph *g, tensor *x, tensor *angles)
{
    if (graph_failed(g))
        return NULL;
    if (x->shape.rank != 3 || x->shape.dims[1] != angles->place.rows ||
        x->place.cols % (angles->place.cols / 2))
        return graph_fail(g, "rotary positions need [batch, %u, heads * %u], not %s",
                          angles->place.rows, angles->place.cols / 2, shape_text(x->shape).text);
    return turn(g, x, angles, 1);
}
