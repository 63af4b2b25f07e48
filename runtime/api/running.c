#include "api/handles.h"
#include "base/numbers.h"

#include <math.h>

static tfvk_status check_ids(const char *what, const uint32_t *ids, uint32_t count, uint32_t vocab,
                             bool may_be_none, tfvk_error *err)
{
    for (uint32_t t = 0; t < count; t++)
        if (ids[t] >= vocab && !(may_be_none && ids[t] == TFVK_NO_TARGET))
            return FAIL_INPUT(err, "%s[%u] is %u, outside the vocabulary of %u", what, t, ids[t],
                              vocab);
    return TFVK_OK;
}

static tfvk_status copy_row(const tfvk_batch *from, uint32_t row, uint32_t vocab,
                            const token_batch *to, tfvk_error *err)
{
    const uint32_t length = from->lengths ? from->lengths[row] : from->length;
    const uint32_t source_length =
        from->source_lengths ? from->source_lengths[row] : from->source_length;
    if (length == 0 || length > from->length || source_length > from->source_length ||
        (from->source_length && !source_length))
        return FAIL_INPUT(err, "its length is 0, or more than the batch's");
    const uint32_t *ids = from->ids + (size_t)row * from->length;
    const uint32_t *targets = from->targets ? from->targets + (size_t)row * from->length : NULL;
    const uint32_t *source =
        source_length ? from->source_ids + (size_t)row * from->source_length : NULL;
    TRY(check_ids("ids", ids, length, vocab, false, err));
    TRY(check_ids("targets", targets, targets ? length : 0, vocab, true, err));
    TRY(check_ids("source_ids", source, source_length, vocab, false, err));
    batch_set_row(to, row, ids, targets, length);
    batch_set_source(to, row, source, source_length);
    return TFVK_OK;
}

// Checks the caller's batch, and queues a pass on a copy of it.
static tfvk_status submit(tfvk_model *handle, const tfvk_batch *given, plan_options options,
                          arena *memory, batch_plan **out, tfvk_error *err)
{
    tfvk_batch batch;
    read_sized(&batch, sizeof batch, given);
    if (!batch.ids || (batch.source_length && !batch.source_ids) ||
        (options.output == TO_LOSS && !batch.targets))
        return FAIL_INPUT(err, "the batch lacks its ids, its targets or its source_ids");
    options.shape = (batch_shape){batch.rows, batch.length, batch.source_length};
    TRY(plan_cache_get(&handle->trainer.plans, options, out, err));
    token_batch copy;
    TRY(batch_create(memory, options.shape, &copy, err));
    for (uint32_t row = 0; row < batch.rows; row++)
        TRY_IN(copy_row(&batch, row, tfvk_model_settings(handle)->vocab, &copy, err), err,
               "row %u of the batch", row);
    return options.gradients
               ? trainer_submit_gradients(&handle->trainer, (step_work){&copy, 1}, err)
               : batch_plan_submit(*out, &copy, (step_options){0}, err);
}

static tfvk_status read_adamw(const tfvk_adamw *given, optimizer_options *out, tfvk_error *err)
{
    tfvk_adamw a;
    read_sized(&a, sizeof a, given);
    if (!(a.rate >= 0 && a.beta1 >= 0 && a.beta1 < 1 && a.beta2 >= 0 && a.beta2 < 1 &&
          a.epsilon > 0 && a.weight_decay >= 0 && a.clip >= 0 && isfinite(a.rate + a.weight_decay)))
        return FAIL_INPUT(err, "AdamW needs betas from 0 to below 1, an epsilon above 0, and "
                               "nothing negative; start from TFVK_ADAMW_DEFAULTS");
    *out = (optimizer_options){a.rate,         a.rate, .beta1 = a.beta1, a.beta2, a.epsilon,
                               a.weight_decay, a.clip};
    return TFVK_OK;
}

tfvk_status tfvk_model_step(tfvk_model *handle, const tfvk_batch *batch, const tfvk_adamw *adamw,
                            tfvk_error *err)
{
    if (!handle->trainer.optimizer.hyper.buffer)
        return FAIL_INPUT(err, "the model is frozen, so it cannot step");
    optimizer_options options;
    TRY(read_adamw(adamw, &options, err));
    step_result dropped;
    if (trainer_waiting(&handle->trainer) == 2)
        TRY(trainer_collect(&handle->trainer, &dropped, err));
    arena memory = {0};
    batch_plan *p;
    const tfvk_status status =
        submit(handle, batch, (plan_options){.gradients = true}, &memory, &p, err);
    arena_free(&memory);
    TRY(status);
    return trainer_submit_update(&handle->trainer, &options, err);
}

tfvk_status tfvk_model_wait(tfvk_model *handle, tfvk_step_result *result, tfvk_error *err)
{
    if (trainer_waiting(&handle->trainer) == 0)
        return FAIL_INPUT(err, "no step is waiting");
    step_result step;
    TRY(trainer_collect(&handle->trainer, &step, err));
    const tfvk_step_result whole = {result->struct_size, step.skipped, step.loss,
                                    step.gradient_norm};
    memcpy(result, &whole, MIN(result->struct_size, sizeof whole));
    return TFVK_OK;
}

tfvk_status tfvk_model_evaluate(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                float *logits, tfvk_error *err)
{
    arena memory = {0};
    batch_plan *p;
    const tfvk_status status =
        submit(handle, batch,
               (plan_options){.logits = logits != NULL, .output = loss ? TO_LOSS : TO_LOGITS},
               &memory, &p, err);
    arena_free(&memory);
    TRY(status);
    float mean;
    TRY(batch_plan_read_loss(p, &mean, err));
    if (loss)
        *loss = mean;
    return logits ? plan_read(&p->plan, p->logits, logits, err) : TFVK_OK;
}
