#include "model/dump.h"

#include "model/checkpoint.h"

enum { LOGITS, LOSS, FIRST_GRADIENT };

static tfvk_status take_tokens(const safetensors *set, const tfvk_settings *settings, arena *memory,
                               token_batch *out, tfvk_error *err)
{
    const stored_tensor *t = safetensors_find(set, "tokens");
    if (!t)
        return FAIL_INPUT(err, "it has no tensor named tokens");
    if (t->rank != 2 || t->dims[0] < 1 || t->dims[0] > MAX_BATCH || t->dims[1] < 2 ||
        t->dims[1] - 1 > settings->context)
        return FAIL_INPUT(
            err, "tokens is %s, not [batch, length + 1] with a length from 1 to the context of %u",
            stored_shape_text(t).text, settings->context);
    *out = (token_batch){(uint32_t)t->dims[0], (uint32_t)t->dims[1] - 1,
                         ARENA_NEW(memory, uint32_t, t->count)};
    return out->windows ? stored_ids(t, settings->vocab, out->windows, err) : FAIL_MEMORY(err);
}

tfvk_status token_batch_read(const char *file, const tfvk_settings *settings, arena *memory,
                             token_batch *out, tfvk_error *err)
{
    safetensors set;
    tfvk_status status = safetensors_open(file, &set, err);
    if (status == TFVK_OK && (status = take_tokens(&set, settings, memory, out, err)) != TFVK_OK)
        error_prefix(err, "%s", file);
    safetensors_close(&set);
    return status;
}

static tfvk_status read_result(void *context, size_t index, float *values, tfvk_error *err)
{
    const pass *p = context;
    if (index == LOGITS)
        return plan_read(&p->plan, p->logits, values, err);
    if (index == LOSS)
        return pass_read_loss(p, values, err);

    const model *m = p->model;
    TRY(model_read(m, index - FIRST_GRADIENT, GRADIENTS, values, err));
    const float unscale = (float)(1 / model_initial_loss_scale(m));
    for (size_t i = shape_elements(m->blueprint->parameters.items[index - FIRST_GRADIENT].shape);
         i-- > 0;)
        values[i] *= unscale;
    return TFVK_OK;
}

tfvk_status dump_pass(const pass *p, const char *file, tfvk_error *err)
{
    const parameter_list *parameters = &p->model->blueprint->parameters;
    const size_t count = FIRST_GRADIENT + (p->options.gradients ? parameters->count : 0);
    arena memory = {0};
    stored_tensor *tensors = ARENA_NEW(&memory, stored_tensor, count);
    bool named = tensors != NULL;
    for (size_t i = FIRST_GRADIENT; named && i < count; i++) {
        const parameter *each = &parameters->items[i - FIRST_GRADIENT];
        tensors[i] = stored_like(arena_format(&memory, "grad.%s", each->name), each->shape);
        named = tensors[i].name != NULL;
    }
    if (named) {
        tensors[LOGITS] = stored_like("logits", p->logits->shape);
        tensors[LOSS] = stored_like("loss", TFVK_SHAPE(1));
    }
    const tfvk_status status =
        named ? safetensors_write(file, tensors, count, read_result, (void *)p, err)
              : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}
