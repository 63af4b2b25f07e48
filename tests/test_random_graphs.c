// Random graphs at random shapes, fused and planned, against the same steps in float64.
// TFVK_TEST_SEEDS asks for more of them.
#include "support/op_check.h"

enum { STEPS = 8, USUAL_SEEDS = 8 };
enum { X, WEIGHT, GAIN, BY_TOKEN, INPUTS }; // Then each step's result.

typedef enum kind { ADD, MUL, SCALE, ACTIVATE, LINEAR, NORM, ROTATE, ATTEND, KINDS } kind;

typedef struct step {
    kind kind;
    uint32_t a, b; // Values. `a` is always shaped like X.
    uint32_t number;
} step;

typedef struct program {
    uint32_t batch, length, heads, d_head, width;
    step steps[STEPS];
    step_spec mask;
} program;

// Smooth ones, since the reference's gradients are differences.
static const uint32_t activations[] = {TFVK_GELU, TFVK_GELU_TANH};

static uint32_t draw(rng *stream, uint32_t least, uint32_t most)
{
    return least + (uint32_t)rng_below(stream, most - least + 1);
}

static program draw_program(uint64_t seed)
{
    rng stream = rng_seeded(seed, "graphs");
    program p = {0};
    p.batch = draw(&stream, 1, 3);
    p.length = draw(&stream, 1, 19);
    p.heads = draw(&stream, 1, 3);
    p.d_head = draw(&stream, 5, 8);
    p.width = p.heads * p.d_head;
    p.mask.bidirectional = draw(&stream, 0, 1);
    for (uint32_t row = 0; row < p.batch; row++)
        p.mask.lengths[row] = draw(&stream, 1, p.length);
    for (uint32_t i = 0; i < STEPS; i++) {
        step *s = &p.steps[i];
        s->kind = draw(&stream, 0, KINDS - 1);
        s->a = i ? INPUTS + i - 1 : X;
        s->b = draw(&stream, 0, INPUTS + i - 1);
        s->b = s->b == WEIGHT || (s->kind > MUL && s->b < INPUTS) ? X : s->b;
        s->number = draw(&stream, 1, p.width - 1);
    }
    return p;
}

static tensor *build_step(graph *g, const program *p, step s, tensor **values)
{
    tensor *a = values[s.a], *b = values[s.b];
    switch (s.kind) {
    case ADD:
        return op_add(g, a, b);
    case MUL:
        return op_mul(g, b, a);
    case SCALE:
        return op_scale(g, a, -0.5);
    case ACTIVATE:
        return op_activate(g, a, activations[s.number % 2]);
    case LINEAR:
        return op_linear(g, a, values[WEIGHT], s.number % 2 ? values[GAIN] : NULL);
    case NORM:
        return op_norm(g, a, values[GAIN], NULL, s.number % 2, 0.1);
    case ROTATE: {
        tensor *parts[] = {op_slice(g, a, ALONG_COLS, s.number, p->width - s.number),
                           op_slice(g, b, ALONG_COLS, 0, s.number)};
        return op_concat(g, parts, 2, ALONG_COLS);
    }
    default:
        return op_attention(g, a, b, a, (attention_options){.d_head = p->d_head, .scale = 0.25});
    }
}

static tensor *build(rig *r, const op_case *c, tensor **in)
{
    const program *p = c->detail;
    tensor *values[INPUTS + STEPS];
    memcpy(values, in, INPUTS * sizeof(tensor *));
    for (uint32_t i = 0; i < STEPS; i++) {
        r->graph->scope.layer = 1 + i / 3;
        values[INPUTS + i] = build_step(r->graph, p, p->steps[i], values);
    }

    // So that every input has a gradient.
    tensor *last = op_linear(r->graph, values[INPUTS + STEPS - 1], in[WEIGHT], in[GAIN]);
    return op_add(r->graph, last, in[BY_TOKEN]);
}

static void compute_step(const op_case *c, step s, double *const *values, double *out)
{
    const program *p = c->detail;
    const size_t rows = (size_t)p->batch * p->length, width = p->width;
    const double *a = values[s.a], *b = values[s.b];
    if (s.kind == LINEAR)
        ref_matmul(a, false, values[WEIGHT], false, rows, width, width, out);
    if (s.kind == NORM)
        ref_norm(a, values[GAIN], NULL, rows, width, s.number % 2, 0.1, out);
    if (s.kind == ATTEND)
        ref_attention(&(ref_attention_spec){.batch = p->batch,
                                            .length = p->length,
                                            .heads = p->heads,
                                            .kv_heads = p->heads,
                                            .d_head = p->d_head,
                                            .scale = 0.25,
                                            .causal = !p->mask.bidirectional,
                                            .lengths = p->mask.lengths},
                      a, b, a, out);
    for (size_t i = 0; i < rows * width; i++) {
        const double other =
            b[ref_broadcast_index(i, c->inputs[X], c->inputs[s.b < INPUTS ? s.b : X])];
        if (s.kind == ADD || s.kind == MUL)
            out[i] = s.kind == ADD ? a[i] + other : a[i] * other;
        else if (s.kind == SCALE || s.kind == ACTIVATE)
            out[i] =
                s.kind == SCALE ? -0.5 * a[i] : ref_activation(activations[s.number % 2], a[i]);
        else if (s.kind == LINEAR && s.number % 2)
            out[i] += values[GAIN][i % width];
        else if (s.kind == ROTATE)
            out[i] = i % width + s.number < width ? a[i + s.number] : b[i + s.number - width];
    }
}

static void reference(const op_case *c, double *const *in, double *out)
{
    const program *p = c->detail;
    const size_t count = (size_t)p->batch * p->length * p->width;
    double *results = calloc((STEPS + 1) * count, sizeof *results), *values[INPUTS + STEPS + 1];
    if (!results)
        FAIL_TEST("out of memory");
    memcpy(values, in, INPUTS * sizeof *in);
    for (uint32_t i = 0; i <= STEPS; i++) {
        values[INPUTS + i] = results + i * count;
        compute_step(c,
                     i < STEPS
                         ? p->steps[i]
                         : (step){.kind = LINEAR, .a = INPUTS + STEPS - 1, .b = X, .number = 1},
                     values, values[INPUTS + i]);
    }
    compute_step(c, (step){.kind = ADD, .a = INPUTS + STEPS, .b = BY_TOKEN}, values, out);
    free(results);
}

static void random_graphs_and_their_gradients_match(void **state)
{
    fixture *fx = *state;
    const char *asked = getenv("TFVK_TEST_SEEDS");
    const uint64_t seeds = asked ? strtoull(asked, NULL, 10) : USUAL_SEEDS;
    const uint64_t usual_binding = fx->target.device.max_binding;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        const program p = draw_program(seed);
        print_message("seed %d\n", (int)seed);
        fx->target.device.max_binding = seed % 2 ? 4 * KIB : usual_binding;
        CHECK_OP(fx, .build = build, .reference = reference,
                 .inputs = {TFVK_SHAPE(p.batch, p.length, p.width), TFVK_SHAPE(p.width, p.width),
                            TFVK_SHAPE(p.width), TFVK_SHAPE(p.length, 1)},
                 .detail = &p, .step = p.mask, .std = 0.5);
    }
}

// A layer is three steps of the program, and later ones read any of its values.
static void they_match_in_16_bits_and_when_recomputed(void **state)
{
    fixture *fx = *state;
    fx->target.precision = PRECISION_F16;
    fx->target.recompute = true;
    random_graphs_and_their_gradients_match(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(random_graphs_and_their_gradients_match),
        DEVICE_TEST(they_match_in_16_bits_and_when_recomputed),
    };
    return RUN_DEVICE_TESTS(tests);
}
