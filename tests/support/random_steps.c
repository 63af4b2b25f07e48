// The kinds of step. Each keeps its values near 1, and away from any kink, since the reference's
// gradients are differences.
#include "support/random_graph.h"

#define EACH_ELEMENT(i, c) for (size_t i = 0; (i) < (c)->count; (i)++)

static const char *name_of(random_step s)
{
    return step_kinds[s.kind].name;
}

static bool is(random_step s, const char *name)
{
    return strcmp(name_of(s), name) == 0;
}

// Whole numbers from 0 to 4, which every type holds exactly.
static double fixed_value(size_t i)
{
    return (double)((i * i + i / 3) % 5);
}

static tensor *fixed(const recording *r, tfvk_shape shape)
{
    double *values = test_alloc(r->rig->fx, shape_elements(shape), sizeof *values);
    for (size_t i = 0; i < shape_elements(shape); i++)
        values[i] = fixed_value(i);
    return rig_input(r->rig, shape, values);
}

static tensor *map(const recording *r, const char *name, tensor *a, tensor *b)
{
    return op_map(r->g, name, a, b, NULL);
}

// From 1 to 2.
static tensor *positive(const recording *r, tensor *x)
{
    return op_add(r->g, map(r, "sigmoid", x, NULL), op_number(r->g, 1));
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

// ---- Elementwise --------------------------------------------------------------------------------

static tensor *record_smooth(const recording *r)
{
    return map(r, name_of(r->s), r->a, step_kinds[r->s.kind].broadcasts ? r->b : NULL);
}

static tensor *record_on_positive(const recording *r)
{
    tensor *b = step_kinds[r->s.kind].broadcasts ? positive(r, r->b) : NULL;
    return op_scale(r->g, map(r, name_of(r->s), positive(r, r->a), b), 0.5);
}

static double apply(random_step s, double a, double b)
{
    const struct {
        const char *name;
        double value;
    } all[] = {{"add", a + b},
               {"sub", a - b},
               {"mul", a * b},
               {"div", a / b},
               {"pow", pow(a, b)},
               {"exp", exp(a)},
               {"log", log(a)},
               {"sqrt", sqrt(a)},
               {"rsqrt", 1 / sqrt(a)},
               {"abs", fabs(a)},
               {"relu", fmax(a, 0)},
               {"sin", sin(a)},
               {"cos", cos(a)},
               {"tanh", tanh(a)},
               {"sigmoid", sigmoid(a)},
               {"softplus", log1p(exp(a))},
               {"silu", a * sigmoid(a)},
               {"gelu", ref_activation(TFVK_GELU, a)},
               {"gelu-tanh", ref_activation(TFVK_GELU_TANH, a)},
               {"min", fmin(a, b)},
               {"max", fmax(a, b)},
               {"less", a < b},
               {"less_equal", a <= b},
               {"equal", a == b},
               {"floor", floor(a)},
               {"stop_gradient", a}};
    size_t i = 0;
    while (!is(s, all[i].name))
        i++;
    return all[i].value;
}

static void compute_smooth(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = apply(c->s, c->a[i], c->b[i]);
}

static void compute_on_positive(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = 0.5 * apply(c->s, 1 + sigmoid(c->a[i]), 1 + sigmoid(c->b[i]));
}

static tensor *record_extreme(const recording *r)
{
    return map(r, name_of(r->s), positive(r, r->a), op_scale(r->g, fixed(r, r->a->shape), 3));
}

static void compute_extreme(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = apply(c->s, 1 + sigmoid(c->a[i]), 3 * fixed_value(i));
}

static tensor *record_choice(const recording *r)
{
    const bool compares = !is(r->s, "floor") && !is(r->s, "stop_gradient");
    tensor *halves = op_scale(r->g, fixed(r, r->a->shape), 0.5);
    return op_map(r->g, "select",
                  map(r, name_of(r->s), halves, compares ? op_number(r->g, 1) : NULL), r->a, r->b);
}

static void compute_choice(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = apply(c->s, fixed_value(i) / 2, 1) != 0 ? c->a[i] : c->b[i];
}

static tensor *record_dropout_step(const recording *r)
{
    return op_dropout(r->g, r->a);
}

static void compute_dropout(const computing *c)
{
    const uint32_t salt = ++*c->dropouts;
    EACH_ELEMENT(i, c)
    c->out[i] = c->a[i] *
                ref_dropout_factor(c->p->mask.dropout, TEST_SEED, salt, i / c->width, i % c->width);
}

// ---- Over channels ------------------------------------------------------------------------------

static tensor *record_linear(const recording *r)
{
    return op_scale(r->g, op_linear(r->g, r->a, r->in[WEIGHT], r->s.bits % 2 ? r->in[GAIN] : NULL),
                    0.5);
}

static void compute_linear(const computing *c)
{
    ref_matmul(c->a, false, c->in[WEIGHT], false, c->rows, c->width, c->width, c->out);
    EACH_ELEMENT(i, c)
    c->out[i] = 0.5 * (c->out[i] + (c->s.bits % 2 ? c->in[GAIN][i % c->width] : 0));
}

static tensor *record_head_linear(const recording *r)
{
    const uint32_t size = r->p->d_head;
    tensor *weight = op_slice(r->g, r->in[WEIGHT], ALONG_COLS, 0, size);
    return op_head_linear(r->g, r->a,
                          op_reshape(r->g, weight, TFVK_SHAPE(r->p->heads, size, size)));
}

static void compute_head_linear(const computing *c)
{
    const size_t size = c->p->d_head;
    EACH_ELEMENT(i, c)
    for (size_t k = 0; k < size; k++)
        c->out[i] += c->a[i / size * size + k] * c->in[WEIGHT][i % c->width * c->width + k];
}

static tensor *record_norm_step(const recording *r)
{
    return op_norm(r->g, r->a, r->in[GAIN], r->s.bits & 2 ? r->in[GAIN] : NULL, r->s.bits % 2, 0.1);
}

static void compute_norm(const computing *c)
{
    ref_norm(c->a, c->in[GAIN], c->s.bits & 2 ? c->in[GAIN] : NULL, c->rows, c->width,
             c->s.bits % 2, 0.1, c->out);
}

static tensor *record_splice(const recording *r)
{
    tensor *parts[] = {op_slice(r->g, r->a, ALONG_COLS, r->s.number, r->p->width - r->s.number),
                       op_slice(r->g, r->b, ALONG_COLS, 0, r->s.number)};
    return op_concat(r->g, parts, 2, ALONG_COLS);
}

static void compute_splice(const computing *c)
{
    const size_t by = c->s.number;
    EACH_ELEMENT(i, c)
    c->out[i] = i % c->width + by < c->width ? c->a[i + by] : c->b[i + by - c->width];
}

static tensor *record_softmax(const recording *r)
{
    return op_add(r->g, op_softmax(r->g, r->a), op_scale(r->g, op_sum_channels(r->g, r->b), 0.125));
}

static void compute_softmax(const computing *c)
{
    EACH_ELEMENT(i, c)
    {
        const size_t first = i - i % c->width;
        c->out[i] = exp(-ref_cross_entropy(c->a + first, c->width, i - first));
        for (size_t k = 0; k < c->width; k++)
            c->out[i] += 0.125 * c->b[first + k];
    }
}

static tensor *record_top_k(const recording *r)
{
    tensor *indices = op_top_k(r->g, fixed(r, r->a->shape), 3);
    return op_scatter(r->g, op_gather(r->g, r->a, indices), indices, r->p->width);
}

static void compute_top_k(const computing *c)
{
    EACH_ELEMENT(i, c)
    {
        size_t before = 0;
        for (size_t k = i - i % c->width; k < i - i % c->width + c->width; k++)
            before +=
                fixed_value(k) > fixed_value(i) || (fixed_value(k) == fixed_value(i) && k < i);
        c->out[i] = before < 3 ? c->a[i] : 0;
    }
}

// ---- Tables and experts -------------------------------------------------------------------------

static tensor *record_lookup(const recording *r)
{
    return op_add(r->g, r->a,
                  op_lookup(r->g, r->in[WEIGHT], fixed(r, shape_with_cols(r->a->shape, 1))));
}

static void compute_lookup(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] =
        c->a[i] + c->in[WEIGHT][(size_t)fixed_value(i / c->width) * c->width + i % c->width];
}

static tensor *record_experts(const recording *r)
{
    const routes sorted = op_routes(r->g, fixed(r, shape_with_cols(r->a->shape, 2)), EXPERT_COUNT);
    tensor *y =
        op_expert_linear(r->g, &sorted, op_to_experts(r->g, &sorted, r->a), r->in[EXPERTS], NULL);
    return op_scale(r->g, op_from_experts(r->g, &sorted, y, r->a->shape), 0.25);
}

static void compute_experts(const computing *c)
{
    EACH_ELEMENT(i, c)
    for (size_t rank = 0; rank < 2; rank++) {
        const size_t expert = (size_t)fixed_value(i / c->width * 2 + rank);
        const double *weights = c->in[EXPERTS] + (expert * c->width + i % c->width) * c->width;
        for (size_t k = 0; k < c->width; k++)
            c->out[i] += 0.25 * weights[k] * c->a[i - i % c->width + k];
    }
}

// ---- Over tokens --------------------------------------------------------------------------------

static double earlier(const computing *c, const double *x, size_t i, int64_t back)
{
    const int64_t source = (int64_t)(i / c->width % c->p->length) - back;
    return source >= 0 && source < c->p->length ? x[(int64_t)i - back * (int64_t)c->width] : 0;
}

static tensor *record_shift(const recording *r)
{
    return op_add(r->g, r->b, op_shift(r->g, r->a, r->p->length, 1 + (int32_t)(r->s.bits % 2)));
}

static void compute_shift(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = c->b[i] + earlier(c, c->a, i, 1 + c->s.bits % 2);
}

static tensor *record_convolution(const recording *r)
{
    return op_convolve(r->g, r->a, r->p->length, op_slice(r->g, r->in[WEIGHT], ALONG_ROWS, 0, 3));
}

static void compute_convolution(const computing *c)
{
    EACH_ELEMENT(i, c)
    for (size_t tap = 0; tap < 3; tap++)
        c->out[i] +=
            c->in[WEIGHT][tap * c->width + i % c->width] * earlier(c, c->a, i, (int64_t)tap);
}

static tensor *record_running_mean(const recording *r)
{
    tensor *gains = op_slice(r->g, r->in[GAIN], ALONG_COLS, 0, r->p->heads);
    return op_add(r->g, r->b, op_running_mean(r->g, op_head_scale(r->g, r->a, gains)));
}

static void compute_running_mean(const computing *c)
{
    EACH_ELEMENT(i, c)
    {
        const size_t row = i / c->width, token = row % c->p->length;
        const size_t length = c->p->mask.lengths[row / c->p->length];
        const size_t seen = c->p->mask.bidirectional ? length : MIN(token + 1, length);
        double sum = 0;
        for (size_t other = 0; other < seen; other++)
            sum += c->a[i + other * c->width - token * c->width];
        c->out[i] =
            c->b[i] + c->in[GAIN][i % c->width / (c->width / c->p->heads)] * sum / (double)seen;
    }
}

static tensor *record_scan(const recording *r)
{
    return op_scan(r->g, map(r, "sigmoid", r->b, NULL), r->a, NULL);
}

static void compute_scan(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = sigmoid(c->b[i]) * earlier(c, c->out, i, 1) + c->a[i];
}

static tensor *record_positions(const recording *r)
{
    const uint32_t size = r->p->d_head;
    if (size % 2)
        return op_add(r->g, r->a, op_sinusoids(r->g, r->p->length, r->p->width));
    const rotary how = {.d_head = size, .turned = size, .base = USUAL_ROPE_BASE};
    return op_rope(r->g, r->a, rope_angles(r->g, r->p->length, &how), size);
}

static void compute_positions(const computing *c)
{
    EACH_ELEMENT(i, c)
    c->out[i] = c->a[i] + ref_sinusoid(i / c->width % c->p->length, i % c->width, c->width);
    if (c->p->d_head % 2 == 0)
        ref_rope(c->a, c->rows, c->p->length, c->width, c->p->d_head, c->out);
}

// ---- Attention ----------------------------------------------------------------------------------

enum {
    GROUPED = 1,
    WINDOW = 2,
    SINK_TOKENS = 4,
    CAP = 8,
    ALIBI = 16,
    BIAS = 32,
    HAS_SINKS = 64,
    DROPS = 128
};
enum { DISTANCES = 5 };

static ref_attention_spec attention_of(const random_program *p, uint32_t bits)
{
    static const double slopes[][3] = {{0x1p-8}, {0x1p-4, 0x1p-8}, {0x1p-4, 0x1p-8, 0x1p-2}};
    return (ref_attention_spec){.batch = p->batch,
                                .length = p->length,
                                .heads = p->heads,
                                .kv_heads = bits & GROUPED ? 1 : p->heads,
                                .d_head = p->d_head,
                                .scale = 0.25,
                                .dropout = bits & DROPS ? p->mask.dropout : 0,
                                .seed = TEST_SEED,
                                .causal = !p->mask.bidirectional,
                                .lengths = p->mask.lengths,
                                .window = bits & WINDOW ? 4 : 0,
                                .sink_tokens = bits & WINDOW && bits & SINK_TOKENS,
                                .distances = bits & BIAS ? DISTANCES : 0,
                                .bias_ahead = bits & BIAS && p->mask.bidirectional ? 2 : 0,
                                .cap = bits & CAP ? 2 : 0,
                                .slopes = bits & ALIBI ? slopes[p->heads - 1] : NULL};
}

static tensor *record_attention(const recording *r)
{
    graph *g = r->g;
    const ref_attention_spec s = attention_of(r->p, r->s.bits);
    const uint32_t heads = r->p->heads, shared = (uint32_t)(s.kv_heads * s.d_head);
    tensor *corner = op_slice(g, r->in[WEIGHT], ALONG_ROWS, 0, heads);
    const attention_options options = {
        .d_head = r->p->d_head,
        .scale = s.scale,
        .dropout = r->s.bits & DROPS,
        .rule = {.window = (uint32_t)s.window,
                 .sink_tokens = (uint32_t)s.sink_tokens,
                 .cap = (float)s.cap,
                 .alibi = s.slopes,
                 .bias_ahead = (uint32_t)s.bias_ahead},
        .extras[DISTANCE_BIAS] = s.distances ? op_slice(g, corner, ALONG_COLS, 0, DISTANCES) : NULL,
        .extras[SINKS] =
            r->s.bits & HAS_SINKS ? op_slice(g, r->in[GAIN], ALONG_COLS, 0, heads) : NULL};
    return op_attention(g, r->a, op_slice(g, r->b, ALONG_COLS, 0, shared),
                        op_slice(g, r->a, ALONG_COLS, 0, shared), options);
}

static void first_columns(const double *x, size_t rows, size_t width, size_t kept, double *out)
{
    for (size_t i = 0; i < rows * kept; i++)
        out[i] = x[i / kept * width + i % kept];
}

static void compute_attention(const computing *c)
{
    static double keys[MOST_ELEMENTS], values[MOST_ELEMENTS], bias[3 * DISTANCES];
    ref_attention_spec s = attention_of(c->p, c->s.bits);
    first_columns(c->b, c->rows, c->width, s.kv_heads * s.d_head, keys);
    first_columns(c->a, c->rows, c->width, s.kv_heads * s.d_head, values);
    first_columns(c->in[WEIGHT], s.heads, c->width, DISTANCES, bias);
    s.bias = s.distances ? bias : NULL;
    s.sinks = c->s.bits & HAS_SINKS ? c->in[GAIN] : NULL;
    s.salt = c->s.bits & DROPS ? ++*c->dropouts : 0;
    ref_attention(&s, c->a, keys, values, c->out);
}

#define SMOOTH record_smooth, compute_smooth
#define ON_POSITIVE record_on_positive, compute_on_positive
#define CHOICE record_choice, compute_choice, true
#define ATTENTION                                                                                  \
    {                                                                                              \
        "attention", record_attention, compute_attention                                           \
    }

const step_kind step_kinds[] = {
    {"add", SMOOTH, true},
    {"sub", SMOOTH, true},
    {"mul", SMOOTH, true},
    {"sin", SMOOTH},
    {"cos", SMOOTH},
    {"tanh", SMOOTH},
    {"sigmoid", SMOOTH},
    {"softplus", SMOOTH},
    {"silu", SMOOTH},
    {"gelu", SMOOTH},
    {"gelu-tanh", SMOOTH},
    {"div", ON_POSITIVE, true},
    {"pow", ON_POSITIVE, true},
    {"exp", ON_POSITIVE},
    {"log", ON_POSITIVE},
    {"sqrt", ON_POSITIVE},
    {"rsqrt", ON_POSITIVE},
    {"abs", ON_POSITIVE},
    {"relu", ON_POSITIVE},
    {"min", record_extreme, compute_extreme},
    {"max", record_extreme, compute_extreme},
    {"less", CHOICE},
    {"less_equal", CHOICE},
    {"equal", CHOICE},
    {"floor", CHOICE},
    {"stop_gradient", CHOICE},
    {"dropout", record_dropout_step, compute_dropout},
    {"linear", record_linear, compute_linear},
    {"linear", record_linear, compute_linear},
    {"head linear", record_head_linear, compute_head_linear},
    {"norm", record_norm_step, compute_norm},
    {"norm", record_norm_step, compute_norm},
    {"splice", record_splice, compute_splice},
    {"softmax", record_softmax, compute_softmax},
    {"top k", record_top_k, compute_top_k},
    {"lookup", record_lookup, compute_lookup},
    {"experts", record_experts, compute_experts},
    {"shift", record_shift, compute_shift, true},
    {"convolution", record_convolution, compute_convolution},
    {"scan", record_scan, compute_scan, true},
    {"running mean", record_running_mean, compute_running_mean, true},
    {"positions", record_positions, compute_positions},
    {"positions", record_positions, compute_positions},
    ATTENTION,
    ATTENTION,
    ATTENTION,
    ATTENTION,
    ATTENTION,
    ATTENTION,
};
const size_t step_kind_count = COUNT_OF(step_kinds);
