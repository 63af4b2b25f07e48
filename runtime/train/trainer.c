#include "train/trainer.h"

#include "base/numbers.h"
#include "base/system.h"
#include "distributed/exchange.h"

#include <inttypes.h>
#include <math.h>

static tfvk_status record_clearing(const model *m, gpu_program **out, tfvk_error *err)
{
    arena memory = {0};
    LIST(gpu_command) fills = {0};
    bool listed =
        LIST_PUSH(&memory, fills, (gpu_command){.kind = GPU_FILL, .spans = {model_loss_span(m)}});
    ARRAY_EACH (span, m->buffers[GRADIENTS], m->layout.banks.count)
        listed &= !span->buffer ||
                  LIST_PUSH(&memory, fills, (gpu_command){.kind = GPU_FILL, .spans = {*span}});
    const tfvk_status status =
        listed ? gpu_program_create(m->device, fills.items, fills.count, false, out, err)
               : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}

tfvk_status trainer_create(plan_cache *plans, muon_options muon, uint64_t seed, trainer *out,
                           tfvk_error *err)
{
    const model *m = plans->model;
    *out = (trainer){.plans = plans, .seed = seed};
    TRY(optimizer_create(m, muon, &out->optimizer, err));
    TRY(record_clearing(m, &out->clear_totals, err));
    return staging_create(m->device, m->scalars, FROM_DEVICE, &out->results, err);
}

void trainer_destroy(trainer *t)
{
    exchange_destroy(&t->exchange);
    staging_destroy(&t->results);
    gpu_program_destroy(t->clear_totals);
    optimizer_destroy(&t->optimizer);

    *t = (trainer){0};
}

uint32_t dropout_seed(uint64_t seed, uint64_t step, uint32_t part)
{
    rng stream = rng_fork(rng_fork(rng_seeded(seed, "dropout"), step), part);
    return (uint32_t)rng_next(&stream);
}

tfvk_status trainer_submit_gradients(trainer *t, step_work work, tfvk_error *err)
{
    uint64_t targets = work.targets;
    for (size_t i = 0; i < work.count && !work.targets; i++)
        targets += batch_target_count(&work.parts[i]);
    t->queued[t->results.posted % 2] = (step_result){.step = t->step, .targets = targets};

    plan_options options = {.gradients = true, .accumulates = work.count != 1};
    if (options.accumulates)
        TRY(gpu_submit(t->clear_totals, err));
    for (uint32_t i = 0; i < work.count; i++) {
        batch_plan *p;
        options.shape = work.parts[i].shape;
        TRY(plan_cache_get(t->plans, options, &p, err));
        TRY(batch_plan_post(p, &work.parts[i],
                            (step_options){.seed = dropout_seed(t->seed, t->step, i),
                                           .first_row = work.first_row,
                                           .targets = targets},
                            err));
        TRY(t->exchange.world ? exchange_run(&t->exchange, p, i + 1 == work.count, err)
                              : gpu_submit(p->plan.program, err));
    }
    return TFVK_OK;
}

tfvk_status trainer_submit_update(trainer *t, const optimizer_options *options, tfvk_error *err)
{
    t->queued[t->results.posted % 2].rate = rate_at(options, t->step);
    TRY(optimizer_submit(&t->optimizer, options, t->step, err));
    exchange_after_update(&t->exchange, t->optimizer.plan.program);
    t->step++;
    ++*t->plans->model->steps;
    return staging_post(&t->results, err);
}

tfvk_status trainer_submit(trainer *t, const token_batch *b, const optimizer_options *options,
                           tfvk_error *err)
{
    TRY(trainer_submit_gradients(t, (step_work){.parts = b, .count = 1}, err));
    return trainer_submit_update(t, options, err);
}

tfvk_status trainer_collect(trainer *t, step_result *out, tfvk_error *err)
{
    *out = t->queued[t->results.collected % 2];
    const void *slot;
    TRY(staging_collect(&t->results, &slot, err));
    model_scalars scalars;
    memcpy(&scalars, slot, sizeof scalars);
    out->loss = (double)scalars.loss_sum / (double)MAX(out->targets, 1);
    const double aux_loss = (double)scalars.aux_loss_sum / (double)MAX(out->targets, 1);
    out->aux_loss = t->plans->model->blueprint->traits.adds_loss ? aux_loss : NAN;
    out->gradient_norm = scalars.optimizer.norm;
    out->loss_scale = scalars.optimizer.loss_scale;
    out->skipped = scalars.optimizer.factor == 0;
    out->finished = clock_seconds();

    // An overflow is routine while there is a loss scale left to lower.
    if (!isfinite(out->loss + aux_loss) || (out->skipped && out->loss_scale <= 1))
        return FAIL(err, TFVK_ERR_RESULT,
                    "the model diverged at step %" PRIu64 ": its %s not finite", out->step + 1,
                    !isfinite(out->loss)  ? "loss is"
                    : !isfinite(aux_loss) ? "auxiliary loss is"
                                          : "gradients are");
    return TFVK_OK;
}
