#include "profile/contender.h"

#include "base/system.h"

#include <math.h>
#include <stdlib.h>

// Low, so that no block diverges on random tokens, however many steps a fast device takes.
#define RATE 1e-5

tfvk_status contender_create(const contender_spec *spec, gpu *device, const target *t,
                             contender *out, tfvk_error *err)
{
    *out = (contender){*spec};
    const bool trains = spec->mode == MODE_TRAIN;
    const uint64_t before = gpu_used_bytes(device);
    trainer_options options = {{spec->batch, spec->blueprint->settings.context, trains},
                               optimizer_defaults()};
    options.optimizer.rate = options.optimizer.min_rate = RATE;
    TRY(model_create(spec->blueprint, device, t, trains ? FOR_TRAINING : FOR_INFERENCE, &out->model,
                     err));
    TRY(trainer_create(&out->model, &options, &out->trainer, err));
    out->device_bytes = gpu_used_bytes(device) - before;
    // Tensors that start at zero would hide a wrong kernel.
    return spec->saved ? checkpoint_load(spec->saved, &out->model, err)
                       : model_initialize(&out->model, 0, 0.02, err);
}

void contender_destroy(contender *c)
{
    trainer_destroy(&c->trainer);
    model_destroy(&c->model);
}

static void fill_at_random(void *context, rng stream, uint32_t batch, uint32_t length,
                           uint32_t *windows)
{
    const model *m = context;
    for (size_t i = 0; i < (size_t)batch * (length + 1); i++)
        windows[i] = (uint32_t)rng_below(&stream, m->blueprint->settings.vocab);
}

// With every row the same, one row is enough for the slow reference.
static tfvk_status loss_of_one_row(pass *p, uint32_t *windows, float *loss, tfvk_error *err)
{
    const uint32_t length = p->options.length;
    for (size_t row = 0; row < p->options.batch; row++)
        fill_at_random((void *)p->model, rng_seeded(0, "check"), 1, length,
                       windows + row * (length + 1));
    TRY(plan_poison(&p->plan, err));
    TRY(pass_submit(p, windows, 0, err));
    return pass_read_loss(p, loss, err);
}

static tfvk_status reference_loss(const contender *c, float *loss, tfvk_error *err)
{
    target core = *c->model.target;
    target_force_core(&core);
    model same_weights = c->model;
    same_weights.target = &core;
    pass p;
    tfvk_status status =
        pass_create(&same_weights, (pass_options){1, c->trainer.pass.options.length}, &p, err);
    if (status == TFVK_OK)
        status = loss_of_one_row(&p, c->trainer.windows, loss, err);
    pass_destroy(&p);
    return status;
}

tfvk_status contender_check(contender *c, tfvk_error *err)
{
    float loss, wanted;
    TRY(loss_of_one_row(&c->trainer.pass, c->trainer.windows, &loss, err));
    if (!isfinite(loss))
        return FAIL(err, TFVK_ERR_RESULT, "its first loss is not finite");
    if (c->spec.mode == MODE_TRAIN && c->spec.blueprint->settings.dropout > 0)
        return TFVK_OK; // Each row drops other elements.
    TRY(reference_loss(c, &wanted, err));
    const float tolerance = c->model.target->precision == PRECISION_F16 ? 2e-3F : 1e-4F;
    if (!(fabsf(loss - wanted) <= tolerance * wanted))
        return FAIL(err, TFVK_ERR_RESULT,
                    "its first loss is %g, and %g with one row on the core kernels", (double)loss,
                    (double)wanted);
    return TFVK_OK;
}

tfvk_status contender_time(contender *c, uint64_t steps, double *seconds, tfvk_error *err)
{
    const double start = clock_seconds();
    TRY(trainer_run(&c->trainer, steps, &(trainer_hooks){fill_at_random, .context = &c->model},
                    err));
    *seconds = (clock_seconds() - start) / (double)steps;
    return TFVK_OK;
}

tfvk_status contender_profile(const contender *c, arena *memory, breakdown *out, tfvk_error *err)
{
    TRY(breakdown_measure(&c->trainer.pass.plan, c->model.device, memory, out, err));
    if (c->spec.mode == MODE_TRAIN)
        TRY(breakdown_measure(&c->trainer.optimizer.plan, c->model.device, memory, out, err));
    return TFVK_OK;
}

uint64_t contender_step_tokens(const contender_spec *spec)
{
    return (uint64_t)spec->batch * spec->blueprint->settings.context;
}
