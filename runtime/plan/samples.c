#include "plan/samples.h"

#include "base/numbers.h"
#include "base/random.h"
#include "graph/step.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "plan/timing.h"

#include <math.h>

// Each passes the largest tile, and is a multiple of nothing.
enum { BATCH = 2, LENGTH = 150, SHORT_LENGTH = 77, WIDTH = 139, DEPTH = 75, HEADS = 2 };

typedef struct sample {
    plan plan;
    rng stream;
    tensor_list inputs, results;
} sample;

static tensor *random_tensor(sample *s, tfvk_shape shape)
{
    graph *g = &s->plan.graph;
    float *values = graph_alloc(g, shape_elements(shape), sizeof *values);
    if (values)
        rng_fill_normal(&s->stream, values, shape_elements(shape), 0, 1);
    return graph_constant(g, shape, values);
}

static tensor *input(sample *s, tfvk_shape shape)
{
    tensor *t = random_tensor(s, shape);
    GRAPH_PUSH(&s->plan.graph, s->inputs, t);
    return t;
}

static tensor *words(graph *g, const void *data, size_t size)
{
    return graph_constant(g, TFVK_SHAPE((uint32_t)(size / sizeof(float))),
                          graph_copy(g, data, size));
}

static void keep(sample *s, tensor *t)
{
    if (t)
        t->kept = true;
    GRAPH_PUSH(&s->plan.graph, s->results, t);
}

static void keep_with_gradients(sample *s, tensor *y)
{
    graph *g = &s->plan.graph;
    tensor *gradients[3] = {0};
    if (y)
        derive_gradients(g, &(seed){.of = y, .gradient = random_tensor(s, y->shape)}, 1,
                         s->inputs.items, s->inputs.count, gradients);
    keep(s, y);
    ARRAY_EACH (gradient, gradients, s->inputs.count)
        keep(s, *gradient);
}

static void record_product(sample *s)
{
    tensor *x = input(s, TFVK_SHAPE(LENGTH, DEPTH));
    keep_with_gradients(s, op_linear(&s->plan.graph, x, input(s, TFVK_SHAPE(WIDTH, DEPTH)), NULL));
}

static void record_attention(sample *s, uint32_t d_head)
{
    tensor *qkv[3];
    for (size_t i = 0; i < COUNT_OF(qkv); i++)
        qkv[i] = input(s, TFVK_SHAPE(BATCH, LENGTH, HEADS * d_head));
    keep_with_gradients(
        s, op_attention(&s->plan.graph, qkv[0], qkv[1], qkv[2],
                        (attention_options){.d_head = d_head, .scale = 2 / sqrt(d_head)}));
}

static void record_norm(sample *s)
{
    tensor *x = input(s, TFVK_SHAPE(LENGTH, WIDTH));
    keep_with_gradients(s,
                        op_norm(&s->plan.graph, x, input(s, TFVK_SHAPE(WIDTH)), NULL, true, 1e-5));
}

static void record_loss(sample *s)
{
    static const float one = 1;
    graph *g = &s->plan.graph;
    uint32_t targets[LENGTH];
    ARRAY_EACH (id, targets, LENGTH)
        *id = (uint32_t)rng_below(&s->stream, WIDTH);
    tensor *x = random_tensor(s, TFVK_SHAPE(LENGTH, DEPTH));
    const head_loss head =
        op_head_loss(g, x, random_tensor(s, TFVK_SHAPE(WIDTH, DEPTH)),
                     (head_loss_options){.targets = words(g, targets, sizeof targets),
                                         .loss_scale = graph_constant(g, TFVK_SHAPE(1), &one),
                                         .gradients = true,
                                         .chunk_bytes = MIB});
    keep(s, head.token_losses);
    keep(s, head.dx);
}

static void record(sample *s, const decision *d)
{
    uint32_t step[STEP_HEADER_WORDS + BATCH] = {[STEP_HEADER_WORDS] = LENGTH, SHORT_LENGTH};
    memcpy(step, &(step_header){.causal = true, .loss_weight = 1}, sizeof(step_header));
    s->plan.graph.step = words(&s->plan.graph, step, sizeof step);
    s->stream = rng_seeded(0, "samples");
    if (d->kind == FAMILY_MATMUL)
        record_product(s);
    else if (d->kind == FAMILY_ATTENTION)
        record_attention(s, d->choice.d_head);
    else
        record_norm(s);
    if (d->kind == FAMILY_ROWS)
        record_loss(s);
}

static tfvk_status run(sample *s, gpu *device, const target *t, tfvk_error *err)
{
    TRY(schedule_graph(&s->plan.graph, t, &s->plan.schedule, err));
    TRY(plan_build(&s->plan, device, err));
    TRY(plan_poison(&s->plan, err));
    return gpu_run(s->plan.program, err);
}

static tfvk_status compare(sample *got, const sample *wanted, size_t index, tfvk_error *err)
{
    // Against the largest wanted value. Kernels round at different places, and no fault is as
    // small.
    static const double tolerances[] = {
        [PRECISION_F32] = 1e-3, [PRECISION_F16] = 1e-2, [PRECISION_BF16] = 5e-2};
    const size_t count = shape_elements(wanted->results.items[index]->shape);
    float *own = graph_alloc(&got->plan.graph, 2 * count, sizeof *own);
    if (!own)
        return FAIL_MEMORY(err);
    float *core = own + count;
    TRY(plan_read(&got->plan, got->results.items[index], own, err));
    TRY(plan_read(&wanted->plan, wanted->results.items[index], core, err));
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(core[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(own[i] - core[i]) <= tolerances[got->plan.graph.precision] * largest))
            return FAIL(err, TFVK_ERR_RESULT, "it gave %g where the core kernel gave %g",
                        (double)own[i], (double)core[i]);
    return TFVK_OK;
}

static tfvk_status try_out(sample *got, const sample *wanted, gpu *device, const target *t,
                           tfvk_error *fault)
{
    TRY(run(got, device, t, fault));
    for (size_t i = 0; i < wanted->results.count; i++)
        TRY(compare(got, wanted, i, fault));
    return TFVK_OK;
}

// Loads stay as the step will have them, unless they are what is tried.
static target core_target(const target *t, family tried)
{
    target core = target_untuned(t);
    target_force_core(&core);
    if (tried != FAMILY_LOADS)
        core.forced[FAMILY_LOADS] = t->forced[FAMILY_LOADS];
    return core;
}

tfvk_status sample_variant(gpu *device, const target *t, const decision *d, tfvk_error *fault,
                           tfvk_error *err)
{
    const target core = core_target(t, d->kind);
    target trial = core;
    trial.forced[d->kind] = d->choice.variant;
    sample wanted = {0}, got = {0};
    record(&wanted, d);
    record(&got, d);
    *fault = (tfvk_error){0};
    tfvk_status status = run(&wanted, device, &core, err);
    if (status == TFVK_OK && try_out(&got, &wanted, device, &trial, fault) != TFVK_OK &&
        (fault->status == TFVK_ERR_MEMORY || fault->status == TFVK_ERR_SYSTEM ||
         gpu_is_lost(device)))
        status = (*err = *fault).status;
    plan_destroy(&got.plan);
    plan_destroy(&wanted.plan);
    return status;
}

// Large enough to fill any GPU that is slow enough for this to matter.
tfvk_status sample_speed(gpu *device, const target *t, double *flops, tfvk_error *err)
{
    enum { ROWS = 1024, SIDE = 512 };
    target core = core_target(t, FAMILY_LOADS);
    core.precision = PRECISION_F32;
    sample s = {0};
    tensor *x = random_tensor(&s, TFVK_SHAPE(ROWS, SIDE));
    tensor *y = op_linear(&s.plan.graph, x, random_tensor(&s, TFVK_SHAPE(SIDE, SIDE)), NULL);
    keep(&s, y);
    double seconds;
    tfvk_status status = run(&s, device, &core, err);
    if (status == TFVK_OK &&
        (status = time_node(&s.plan, device, y->producer, 0.05, &seconds, err)) == TFVK_OK)
        *flops = 2.0 * ROWS * SIDE * SIDE / seconds;
    plan_destroy(&s.plan);
    return status;
}
