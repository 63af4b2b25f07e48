// Steps of training, and evaluation.
#include "api/api.h"
#include "model/text.h"

#include <math.h>

// Moves the oldest step on the device to the finished ones. Divergence is no failure of this.
static tfvk_status collect(step_queue *q, tfvk_error *err)
{
    step_result *result = &q->finished[q->finished_count];
    const tfvk_status status = trainer_collect(&q->trainer, result, err);
    if (status != TFVK_ERR_RESULT)
        TRY(status);
    if (status == TFVK_ERR_RESULT && q->divergence.status == TFVK_OK)
        q->divergence = *err;
    q->diverged[q->finished_count++] = status == TFVK_ERR_RESULT;
    q->gradient_scale = q->loss_scale;
    q->loss_scale = result->loss_scale;
    return TFVK_OK;
}

static tfvk_status check_sound(const step_queue *q, tfvk_error *err)
{
    if (q->divergence.status != TFVK_OK)
        *err = q->divergence;
    return q->divergence.status;
}

static uint64_t waiting_steps(const step_queue *q)
{
    return q->finished_count + trainer_waiting(&q->trainer);
}

static tfvk_status take_oldest(step_queue *q, step_result *out, tfvk_error *err)
{
    if (q->finished_count == 0)
        TRY(collect(q, err));
    const bool diverged = q->diverged[0];
    *out = q->finished[0];
    q->finished[0] = q->finished[1];
    q->diverged[0] = q->diverged[1];
    q->finished_count--;
    return diverged ? check_sound(q, err) : TFVK_OK;
}

tfvk_status finish_steps(const tfvk_model *handle, tfvk_error *err)
{
    while (trainer_waiting(&handle->steps->trainer))
        TRY(collect(handle->steps, err));
    return TFVK_OK;
}

tfvk_status finish_sound_steps(const tfvk_model *handle, tfvk_error *err)
{
    TRY(finish_steps(handle, err));
    return check_sound(handle->steps, err);
}

static tfvk_status prepare_trainer(tfvk_model *handle, tfvk_error *err)
{
    trainer *t = &handle->steps->trainer;
    if (!GRADIENTS)
        return FAIL_INPUT(err, "the model is frozen, so it has no gradients and cannot step");
    const tfvk_status status =
        t->plans ? TFVK_OK
                 : trainer_create(&handle->plans, (muon_options){0}, handle->seed, t, err);
    if (status != TFVK_OK)
        trainer_destroy(t);
    return status;
}

static tfvk_status read_adamw(const tfvk_adamw *given, optimizer_options *out, tfvk_error *err)
{
    tfvk_adamw a;
    if (!given)
        return FAIL_INPUT(err, "AdamW's settings are NULL; start from TFVK_ADAMW_DEFAULTS");
    TRY(READ_SIZED(tfvk_adamw, clip, &a, given, err));
    const struct {
        const char *name, *rule;
        double value;
        bool holds;
    } fields[] = {
        {"learning rate", "finite and at least 0", a.rate, isfinite(a.rate) && a.rate >= 0},
        {"beta1", "at least 0 and below 1", a.beta1, a.beta1 >= 0 && a.beta1 < 1},
        {"beta2", "at least 0 and below 1", a.beta2, a.beta2 >= 0 && a.beta2 < 1},
        {"epsilon", "above 0", a.epsilon, a.epsilon > 0},
        {"weight decay", "finite and at least 0", a.weight_decay,
         isfinite(a.weight_decay) && a.weight_decay >= 0},
        {"clip", "at least 0", a.clip, a.clip >= 0},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!fields[i].holds)
            return FAIL_INPUT(err, "AdamW's %s is %g, and must be %s", fields[i].name,
                              fields[i].value, fields[i].rule);
    *out = (optimizer_options){.rate = a.rate,
                               .min_rate = a.rate,
                               .beta1 = a.beta1,
                               .beta2 = a.beta2,
                               .epsilon = a.epsilon,
                               .weight_decay = a.weight_decay,
                               .clip = a.clip};
    return TFVK_OK;
}

static tfvk_status step(tfvk_model *handle, const tfvk_batch *batch, const tfvk_adamw *adamw,
                        tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    step_queue *q = handle->steps;
    optimizer_options options;
    TRY(read_adamw(adamw, &options, err));
    TRY(prepare_trainer(handle, err));
    TRY(check_sound(q, err));
    step_result dropped;
    if (waiting_steps(q) == 2)
        TRY(take_oldest(q, &dropped, err));
    batch_plan *p;
    TRY(submit_batch(handle, batch, (plan_options){.gradients = true}, &p, err));
    return trainer_submit_update(&q->trainer, &options, err);
}

tfvk_status tfvk_model_step(tfvk_model *handle, const tfvk_batch *batch, const tfvk_adamw *adamw,
                            tfvk_error *err)
{
    api_call call;
    return api_leave(&call, step(handle, batch, adamw, api_enter(&call, err)));
}

static tfvk_status wait_for_step(tfvk_model *handle, tfvk_step_result *result, tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    REQUIRE(result, "the place for the result", err);
    if (waiting_steps(handle->steps) == 0) {
        TRY(check_sound(handle->steps, err));
        return FAIL_INPUT(err, "no step is waiting");
    }
    // What a later version's fields hold does not matter in a struct that is only written.
    tfvk_step_result whole = {.struct_size = MIN(result->struct_size, (uint32_t)sizeof whole)};
    TRY(READ_SIZED(tfvk_step_result, gradient_norm, &(tfvk_step_result){0}, &whole, err));
    step_result oldest;
    TRY(take_oldest(handle->steps, &oldest, err));
    const size_t size = whole.struct_size;
    whole = (tfvk_step_result){.struct_size = result->struct_size,
                               .skipped = oldest.skipped,
                               .loss = oldest.loss,
                               .gradient_norm = oldest.gradient_norm,
                               .aux_loss = isnan(oldest.aux_loss) ? 0 : oldest.aux_loss};
    memcpy(result, &whole, size);
    return TFVK_OK;
}

tfvk_status tfvk_model_wait(tfvk_model *handle, tfvk_step_result *result, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, wait_for_step(handle, result, api_enter(&call, err)));
}

static tfvk_status check_loss(double mean, double *loss, tfvk_error *err)
{
    if (loss)
        *loss = mean;
    return isfinite(mean) ? TFVK_OK : FAIL(err, TFVK_ERR_RESULT, "the loss is not finite");
}

static tfvk_status evaluate(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                            float *logits, tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    TRY(finish_sound_steps(handle, err));
    batch_plan *p;
    float mean;
    const plan_options options = {.logits = logits != NULL, .output = loss ? TO_LOSS : TO_LOGITS};
    TRY(submit_batch(handle, batch, options, &p, err));
    TRY(batch_plan_read_loss(p, &mean, err));
    if (logits)
        TRY(plan_read(&p->plan, p->logits, logits, err));
    if (loss)
        TRY(check_loss(mean, loss, err));
    return logits
               ? check_finite_logits(&handle->model, logits, shape_elements(p->logits->shape), err)
               : TFVK_OK;
}

tfvk_status tfvk_model_evaluate(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                float *logits, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, evaluate(handle, batch, loss, logits, api_enter(&call, err)));
}

static tfvk_status backward(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                            tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    TRY(prepare_trainer(handle, err));
    TRY(finish_sound_steps(handle, err));
    batch_plan *p;
    float mean;
    TRY(submit_batch(handle, batch, (plan_options){.gradients = true}, &p, err));
    handle->steps->gradient_scale = handle->steps->loss_scale;
    TRY(batch_plan_read_loss(p, &mean, err));
    return check_loss(mean, loss, err);
}

tfvk_status tfvk_model_backward(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                tfvk_error *err)
{
    api_call call;
    return api_leave(&call, backward(handle, batch, loss, api_enter(&call, err)));
}
