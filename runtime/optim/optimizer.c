#include "optim/optimizer.h"

#include "compiler/graph/padded.h"
#include "compiler/plan/first_use.h"
#include "ops/ops.h"

#include <math.h>

#define WSD_DECAY_SHARE 0.2 // Of the steps after the warm-up.

#define MAX_STACK_BYTES (256 * MIB)

optimizer_options optimizer_defaults(void)
{
    return (optimizer_options){.rate = 1e-3,
                               .min_rate = 1e-3,
                               .beta1 = 0.9,
                               .beta2 = 0.95,
                               .epsilon = 1e-8,
                               .weight_decay = 0.1,
                               .clip = 1,
                               .muon.momentum = 0.95};
}

double rate_at(const optimizer_options *options, uint64_t step)
{
    if (step < options->warmup)
        return options->rate * (double)(step + 1) / (double)options->warmup;
    const double progress = step < options->steps ? (double)(step - options->warmup) /
                                                        (double)(options->steps - options->warmup)
                                                  : 1;
    const double left = options->lr_schedule == LR_SCHEDULE_COSINE ? (1 + cos(M_PI * progress)) / 2
                        : options->lr_schedule == LR_SCHEDULE_LINEAR
                            ? 1 - progress
                            : fmin((1 - progress) / WSD_DECAY_SHARE, 1);
    return options->min_rate + (options->rate - options->min_rate) * left;
}

static double muon_rate_at(const optimizer_options *options, uint64_t step)
{
    return options->rate > 0 ? rate_at(options, step) * options->muon_rate / options->rate : 0;
}

// The tensors of `shape` that start `offset` bytes into a segment.
static update_operands operands_at(const model *m, graph *g, const segment *s, uint64_t offset,
                                   tfvk_shape shape)
{
    const parameter_home home = {.bank = s->bank, .offset = s->offset + offset};
    tensor *parts[BANK_PARTS] = {0};
    for (bank_part part = 0; part < BANK_PARTS; part++)
        if (part != NARROW_WEIGHTS && m->buffers[part][s->bank].buffer)
            parts[part] =
                graph_external(g, shape,
                               gpu_subspan(m->buffers[part][s->bank],
                                           part < MEANS ? home.offset : s->moments_offset + offset,
                                           padded_bytes(shape)));
    return (update_operands){.weight = parts[WEIGHTS],
                             .gradient = parts[GRADIENTS],
                             .mean = parts[MEANS],
                             .square = parts[SQUARES],
                             .narrow_weight =
                                 parts[WEIGHTS] ? narrow_twin(m, g, parts[WEIGHTS], home) : NULL,
                             .lr_scale = s->group.lr_scale,
                             .decays = s->group.decays};
}

static void add_adamw(optimizer *o, const segment *s, adamw_step step)
{
    const tfvk_shape shape =
        TFVK_SHAPE((uint32_t)(s->size / GPU_ALIGNMENT), GPU_ALIGNMENT / sizeof(float));
    const update_operands all = operands_at(o->model, &o->plan.graph, s, 0, shape);
    op_adamw(&o->plan.graph, &all, step);
}

// Its working memory is a few times the stack, so a very large one is taken in parts.
static void add_muon(optimizer *o, const segment *s, adamw_step step)
{
    const tfvk_shape own = s->group.shape, stacked = stacked_shape(own);
    const uint32_t rows = stacked.dims[own.rank - 2], cols = shape_cols(own);
    const uint64_t each = padded_bytes(stacked), most = MAX(MAX_STACK_BYTES / each, 1) * each;
    for (uint64_t done = 0; done < s->size; done += most) {
        const uint64_t matrices = MIN(most, s->size - done) / each * (shape_rows(stacked) / rows);
        const update_operands stack = operands_at(o->model, &o->plan.graph, s, done,
                                                  TFVK_SHAPE((uint32_t)matrices, rows, cols));
        op_muon(&o->plan.graph, &stack, TFVK_SHAPE(own.dims[own.rank - 2], cols), o->muon, step);
    }
}

static tensor *gradient_squares(const model *m, graph *g)
{
    if (m->layout.buckets.count)
        return graph_external(
            g, TFVK_SHAPE(1),
            gpu_subspan(m->scalars, offsetof(model_scalars, gradient_squares), GPU_ALIGNMENT));
    tensor *total = NULL;
    for (size_t i = 0; i < m->layout.banks.count; i++) {
        if (!m->buffers[GRADIENTS][i].buffer)
            continue;
        tensor *all = graph_external(g, TFVK_SHAPE(m->layout.banks.items[i].rows, BANK_COLS),
                                     m->buffers[GRADIENTS][i]),
               *sum = op_sum_to(g, all, all, TFVK_SHAPE(1));
        total = total ? op_add(g, total, sum) : sum;
    }
    return total ? total : graph_fail(g, "every parameter is frozen, so there is nothing to train");
}

static tfvk_status schedule_update(optimizer *o, gpu_span hyper, tfvk_error *err)
{
    const model *m = o->model;
    graph *g = &o->plan.graph;
    g->scope.part = "optimizer";
    g->precision = m->target->precision;
    const adamw_step step = op_adamw_prepare(g, gradient_squares(m, g), hyper, m->scalars,
                                             m->target->precision == PRECISION_F16);
    LIST_EACH (s, m->layout.own)
        (s->group.rule == BY_MUON ? add_muon : add_adamw)(o, s, step);
    return schedule_graph(g, m->target, &o->plan.schedule, err);
}

static tfvk_status create_moments(const model *m, muon_options muon, optimizer *out,
                                  tfvk_error *err)
{
    *out = (optimizer){.model = m, .muon = muon};
    TRY(model_reset_part(m, MEANS, err));
    return model_reset_part(m, SQUARES, err);
}

tfvk_status optimizer_outline(const model *m, muon_options muon, optimizer *out, tfvk_error *err)
{
    TRY(create_moments(m, muon, out, err));
    return schedule_update(out, gpu_placeholder(out), err);
}

tfvk_status optimizer_create(const model *m, muon_options muon, optimizer *out, tfvk_error *err)
{
    TRY(create_moments(m, muon, out, err));
    TRY(gpu_buffer_create(m->device, sizeof(adamw_hyper), GPU_ON_DEVICE, &out->hyper, err));
    TRY(staging_create(m->device, out->hyper, TO_DEVICE, &out->upload, err));
    for (bool outdated = true; outdated;) {
        plan_destroy(&out->plan);
        TRY(schedule_update(out, out->hyper, err));
        TRY(first_use_check(m->device, m->target, &out->plan.schedule, &outdated, err));
    }
    return plan_build(&out->plan, m->device, err);
}

tfvk_status optimizer_submit(optimizer *o, const optimizer_options *options, uint64_t step,
                             tfvk_error *err)
{
    void *slot;
    TRY(staging_next(&o->upload, &slot, err));
    *(adamw_hyper *)slot = (adamw_hyper){
        .rate = (float)rate_at(options, step),
        .weight_decay = (float)options->weight_decay,
        .epsilon = (float)options->epsilon,
        .clip = (float)options->clip,
        .one_minus_beta1 = (float)(1 - options->beta1),
        .one_minus_beta2 = (float)(1 - options->beta2),
        .muon_rate = (float)muon_rate_at(options, step),
    };
    TRY(staging_post(&o->upload, err));
    return (o->model->layout.buckets.count ? gpu_submit_awaited : gpu_submit)(o->plan.program, err);
}

void optimizer_destroy(optimizer *o)
{
    plan_destroy(&o->plan);
    staging_destroy(&o->upload);
    gpu_buffer_destroy(o->hyper.buffer);
    *o = (optimizer){0};
}
