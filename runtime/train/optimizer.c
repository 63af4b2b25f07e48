#include "train/optimizer.h"

#include "plan/first_use.h"

#include <math.h>

optimizer_options optimizer_defaults(void)
{
    return (optimizer_options){.rate = 1e-3,
                               .min_rate = 1e-3,
                               .beta1 = 0.9,
                               .beta2 = 0.95,
                               .epsilon = 1e-8,
                               .weight_decay = 0.1,
                               .clip = 1};
}

double rate_at(const optimizer_options *options, uint64_t step)
{
    if (step < options->warmup)
        return options->rate * (double)(step + 1) / (double)options->warmup;
    const double progress = step < options->steps ? (double)(step - options->warmup) /
                                                        (double)(options->steps - options->warmup)
                                                  : 1;
    return options->min_rate + (options->rate - options->min_rate) * (1 + cos(M_PI * progress)) / 2;
}

static tfvk_status schedule_update(optimizer *o, gpu_span hyper, tfvk_error *err)
{
    const model *m = o->model;
    graph *g = &o->plan.graph;
    g->scope.part = "optimizer";
    g->precision = m->target->precision;
    LIST(adamw_bank) banks = {0};
    for (size_t i = 0; i < m->banks.count; i++) {
        const bank *b = &m->banks.items[i];
        GRAPH_PUSH(g, banks,
                   (adamw_bank){.shape = TFVK_SHAPE(b->rows, BANK_COLS),
                                .decayed_rows = b->decayed_rows,
                                .weight = m->weights[i],
                                .gradient = m->gradients[i],
                                .mean = o->means[i],
                                .square = o->squares[i],
                                .narrow_weight = b->narrow_weights});
    }
    op_adamw(g, banks.items, banks.count, hyper, m->scalars, m->target->precision == PRECISION_F16);
    return schedule_graph(g, m->target, &o->plan.schedule, err);
}

static tfvk_status create_moments(const model *m, optimizer *out, tfvk_error *err)
{
    *out = (optimizer){.model = m};
    TRY(bank_buffers_create(m, &out->memory, &out->means, err));
    return bank_buffers_create(m, &out->memory, &out->squares, err);
}

tfvk_status optimizer_outline(const model *m, optimizer *out, tfvk_error *err)
{
    TRY(create_moments(m, out, err));
    return schedule_update(out, gpu_placeholder(out), err);
}

tfvk_status optimizer_create(const model *m, optimizer *out, tfvk_error *err)
{
    TRY(create_moments(m, out, err));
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
    };
    TRY(staging_post(&o->upload, err));
    return gpu_submit(o->plan.program, err);
}

void optimizer_destroy(optimizer *o)
{
    plan_destroy(&o->plan);
    staging_destroy(&o->upload);
    gpu_buffer_destroy(o->hyper.buffer);
    bank_buffers_destroy(o->model, o->means);
    bank_buffers_destroy(o->model, o->squares);
    arena_free(&o->memory);
    *o = (optimizer){0};
}
