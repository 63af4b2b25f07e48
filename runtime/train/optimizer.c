#include "train/optimizer.h"

#include "graph/padded.h"
#include "ops/ops.h"
#include "plan/first_use.h"

#include <math.h>

#define WSD_DECAY_SHARE 0.2 // Of the steps after the warm-up.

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
    const double left = options->schedule == SCHEDULE_COSINE ? (1 + cos(M_PI * progress)) / 2
                        : options->schedule == SCHEDULE_LINEAR
                            ? 1 - progress
                            : fmin((1 - progress) / WSD_DECAY_SHARE, 1);
    return options->min_rate + (options->rate - options->min_rate) * left;
}

double muon_rate_at(const optimizer_options *options, uint64_t step)
{
    return options->rate > 0 ? rate_at(options, step) * options->muon_rate / options->rate : 0;
}

bool takes_muon(const optimizer *o, const parameter *p)
{
    return o->muon.is_used && p->layer && p->decays && p->shape.rank >= 2 &&
           p->shape.dims[p->shape.rank - 2] > 1 && shape_cols(p->shape) > 1;
}

static tensor *scalar_of(graph *g, tensor *rows, size_t byte_offset)
{
    const uint32_t index = (uint32_t)(byte_offset / sizeof(float)), cols = shape_cols(ADAMW_ROWS);
    return op_reshape(
        g, op_slice(g, op_slice(g, rows, ALONG_ROWS, index / cols, 1), ALONG_COLS, index % cols, 1),
        TFVK_SHAPE(1));
}

// Each expert's matrix goes by itself.
static void add_muon(optimizer *o, size_t index, muon_step step)
{
    const model *m = o->model;
    graph *g = &o->plan.graph;
    const tfvk_shape whole = m->blueprint->parameters.items[index].shape,
                     shape = TFVK_SHAPE(whole.dims[whole.rank - 2], shape_cols(whole));
    const uint64_t size = (uint64_t)shape.dims[0] * quads_of(shape.dims[1]) * 4 * sizeof(float);
    const gpu_span narrow = m->banks.items[m->homes[index].bank].narrow_weights;
    if (whole.rank > 2 && size % GPU_ALIGNMENT)
        graph_fail(g, "Muon needs each matrix of %s to have a multiple of %d elements",
                   m->blueprint->parameters.items[index].name, GPU_ALIGNMENT / 4);
    for (uint64_t at = 0; at < shape_rows(whole) / shape.dims[0] * size && !graph_failed(g);
         at += size) {
        const muon_matrix matrix = {
            .shape = shape,
            .weight = gpu_subspan(model_span(m, index, m->weights), at, padded_bytes(shape)),
            .gradient = gpu_subspan(model_span(m, index, m->gradients), at, padded_bytes(shape)),
            .momentum = gpu_subspan(model_span(m, index, o->means), at, padded_bytes(shape)),
            .direction = gpu_subspan(model_span(m, index, o->squares), at, padded_bytes(shape))};
        tensor *weight = op_muon(g, &matrix, o->muon, step);
        if (narrow.buffer && weight)
            op_copy_to(g, weight, narrow_twin(g, weight, narrow, m->homes[index].offset + at));
    }
}

static void add_adamw_between(graph *g, const adamw_bank *whole, uint64_t start, uint64_t end,
                              adamw_step step)
{
    const uint64_t size = end - start,
                   decayed = (uint64_t)whole->decayed_rows * BANK_COLS * sizeof(float);
    if (size)
        op_adamw(
            g,
            &(adamw_bank){.shape = TFVK_SHAPE((uint32_t)(size / GPU_ALIGNMENT),
                                              GPU_ALIGNMENT / sizeof(float)),
                          .decayed_rows = (uint32_t)((MAX(decayed, start) - start) / GPU_ALIGNMENT),
                          .weight = gpu_subspan(whole->weight, start, size),
                          .gradient = gpu_subspan(whole->gradient, start, size),
                          .mean = gpu_subspan(whole->mean, start, size),
                          .square = gpu_subspan(whole->square, start, size),
                          .narrow_weight = whole->narrow_weight,
                          .narrow_offset = start / sizeof(float)},
            step);
}

// AdamW takes what lies between Muon's matrices.
static void add_both(optimizer *o, const adamw_bank *banks, size_t count, adamw_step step)
{
    const model *m = o->model;
    graph *g = &o->plan.graph;
    const muon_step shared = {
        .gradient_factor = scalar_of(g, step.state, offsetof(adamw_state, factor)),
        .rate = scalar_of(g, step.hyper, offsetof(adamw_hyper, muon_rate)),
        .weight_decay = scalar_of(g, step.hyper, offsetof(adamw_hyper, weight_decay))};
    for (size_t each = 0; each < count; each++) {
        uint64_t done = 0;
        for (size_t i = 0; i < m->blueprint->parameters.count; i++) {
            const parameter *p = &m->blueprint->parameters.items[i];
            if (m->homes[i].bank != each || !takes_muon(o, p))
                continue;
            add_adamw_between(g, &banks[each], done, m->homes[i].offset, step);
            add_muon(o, i, shared);
            done = m->homes[i].offset + padded_bytes(p->shape);
        }
        add_adamw_between(g, &banks[each], done, shape_elements(banks[each].shape) * sizeof(float),
                          step);
    }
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
    const adamw_step step = op_adamw_prepare(g, banks.items, banks.count, hyper, m->scalars,
                                             m->target->precision == PRECISION_F16);
    if (o->muon.is_used && !graph_failed(g))
        add_both(o, banks.items, banks.count, step);
    for (size_t i = 0; !o->muon.is_used && i < banks.count; i++)
        op_adamw(g, &banks.items[i], step);
    return schedule_graph(g, m->target, &o->plan.schedule, err);
}

static tfvk_status create_moments(const model *m, muon_options muon, optimizer *out,
                                  tfvk_error *err)
{
    *out = (optimizer){.model = m, .muon = muon};
    TRY(bank_buffers_create(m, &out->memory, &out->means, err));
    return bank_buffers_create(m, &out->memory, &out->squares, err);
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
