#include "train/trainer.h"

#include "base/system.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

tfvk_status trainer_create(const model *m, const trainer_options *options, trainer *out,
                           tfvk_error *err)
{
    *out = (trainer){.seed = options->seed};
    TRY(pass_create(m, options->pass, &out->pass, err));
    if (options->pass.gradients)
        TRY(optimizer_create(m, &options->optimizer, &out->optimizer, err));
    out->windows =
        calloc(options->pass.batch, ((size_t)options->pass.length + 1) * sizeof *out->windows);
    return out->windows ? mailbox_create(m->device, m->scalars, FROM_DEVICE, &out->results, err)
                        : FAIL_MEMORY(err);
}

void trainer_destroy(trainer *t)
{
    mailbox_destroy(&t->results);
    optimizer_destroy(&t->optimizer);
    pass_destroy(&t->pass);
    free(t->windows);
    *t = (trainer){0};
}

static tfvk_status submit(trainer *t, const trainer_hooks *hooks, tfvk_error *err)
{
    const uint64_t step = t->results.posted;
    const pass_options *shape = &t->pass.options;
    rng dropout = rng_fork(rng_seeded(t->seed, "dropout"), step);
    hooks->fill(hooks->context, rng_fork(rng_seeded(t->seed, "batches"), step), shape->batch,
                shape->length, t->windows);
    TRY(pass_submit(&t->pass, t->windows, (uint32_t)rng_next(&dropout), err));
    if (shape->gradients)
        TRY(optimizer_submit(&t->optimizer, step, err));
    return mailbox_post(&t->results, err);
}

static tfvk_status collect(trainer *t, const trainer_hooks *hooks, tfvk_error *err)
{
    const pass_options *shape = &t->pass.options;
    step_result result = {.step = t->results.collected};
    const void *slot;
    TRY(mailbox_collect(&t->results, &slot, err));
    model_scalars scalars;
    memcpy(&scalars, slot, sizeof scalars);
    result.loss = (double)scalars.loss_sum / shape->batch / shape->length;
    result.gradient_norm = scalars.optimizer.norm;
    result.loss_scale = scalars.optimizer.loss_scale;
    result.skipped = shape->gradients && scalars.optimizer.factor == 0;
    result.finished = clock_seconds();

    // An overflow is routine while there is a loss scale left to lower.
    if (!isfinite(result.loss) || (result.skipped && result.loss_scale <= 1))
        return FAIL(err, TFVK_ERR_RESULT,
                    "the model diverged at step %" PRIu64 ": its %s not finite; try a lower --lr",
                    result.step + 1, isfinite(result.loss) ? "gradients are" : "loss is");
    if (hooks->report)
        hooks->report(hooks->context, &result);
    return TFVK_OK;
}

tfvk_status trainer_run(trainer *t, uint64_t steps, const trainer_hooks *hooks, tfvk_error *err)
{
    const uint64_t end = t->results.collected + steps;
    while (t->results.collected < end) {
        while (t->results.posted < end && t->results.posted < t->results.collected + 2)
            TRY(submit(t, hooks, err));
        TRY(collect(t, hooks, err));
    }
    return TFVK_OK;
}
