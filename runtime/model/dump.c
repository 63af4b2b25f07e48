#include "model/dump.h"

#include "base/numbers.h"
#include "checkpoint/checkpoint.h"

#include <math.h>
#include <stdlib.h>

enum { LOGITS, LOSS, FIRST_GRADIENT };

// Reads a tensor of ids, if the file has it. With `cols` of 0 it is one number for each row.
static tfvk_status take(const safetensors *set, const char *name, uint32_t rows, uint32_t cols,
                        id_range range, uint32_t *ids, tfvk_error *err)
{
    const stored_tensor *t = safetensors_find(set, name);
    if (t && (t->rank != (cols ? 2 : 1) || t->dims[0] != rows || t->dims[1] != cols))
        return FAIL_INPUT(err, "%s is %s, not %s", name, stored_shape_text(t).text,
                          shape_text(cols ? TFVK_SHAPE(rows, cols) : TFVK_SHAPE(rows)).text);
    return t ? stored_ids(t, range, ids, err) : TFVK_OK;
}

static tfvk_status find_shape(const safetensors *set, const tfvk_settings *settings, bool windows,
                              batch_shape *out, tfvk_error *err)
{
    const stored_tensor *t = safetensors_find(set, "tokens");
    const stored_tensor *source = safetensors_find(set, "source");
    if (!t)
        return FAIL_INPUT(err, "it has no tensor named tokens");
    if (t->rank != 2 || t->dims[0] < 1 || t->dims[0] > MAX_BATCH || t->dims[1] < 1U + windows ||
        t->dims[1] - windows > settings->context)
        return FAIL_INPUT(
            err, "tokens is %s, not [batch, length%s] with a length from 1 to the context of %u",
            stored_shape_text(t).text, windows ? " + 1" : "", settings->context);
    if (source && (source->rank != 2 || source->dims[1] < 1 || source->dims[1] > settings->context))
        return FAIL_INPUT(
            err, "source is %s, not [batch, length] with a length from 1 to the context of %u",
            stored_shape_text(source).text, settings->context);
    *out = (batch_shape){.rows = (uint32_t)t->dims[0],
                         .length = (uint32_t)t->dims[1] - windows,
                         .source_length = source ? (uint32_t)source->dims[1] : 0};
    return TFVK_OK;
}

static tfvk_status take_tokens(const safetensors *set, const tfvk_settings *settings, arena *memory,
                               token_batch *out, tfvk_error *err)
{
    const bool windows = !safetensors_find(set, "targets");
    const id_range any_id = {0, settings->vocab - 1};
    batch_shape shape;
    if (settings->task == TFVK_TASK_CLASSIFY && (windows || gives_number(settings)))
        return FAIL_INPUT(err,
                          "a classifier needs a tensor named targets, and two classes or more");
    TRY(find_shape(set, settings, windows, &shape, err));
    TRY(batch_create(memory, shape, out, err));
    const size_t width = shape.length + windows;
    uint32_t *tokens = ARENA_NEW(memory, uint32_t, (shape.rows * width));
    if (!tokens)
        return FAIL_MEMORY(err);
    TRY(take(set, "tokens", shape.rows, (uint32_t)width, any_id, tokens, err));
    TRY(take(set, "targets", shape.rows, shape.length,
             (id_range){INT32_MIN, logit_count(settings) - 1}, out->targets, err));
    TRY(take(set, "lengths", shape.rows, 0, (id_range){1, shape.length}, out->lengths, err));
    for (uint32_t row = 0; row < shape.rows; row++)
        batch_set_row(out, row, tokens + row * width,
                      windows ? tokens + row * width + 1 : out->targets + row * width,
                      out->lengths[row]);
    TRY(take(set, "types", shape.rows, shape.length,
             (id_range){0, MAX(settings->token_types, 1) - 1}, out->types, err));
    TRY(take(set, "source", shape.rows, shape.source_length, any_id, out->source_ids, err));
    return take(set, "source_lengths", shape.rows, 0, (id_range){1, shape.source_length},
                out->source_lengths, err);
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

typedef struct dumped_run {
    batch_plan *plan;
    double loss_scale;
} dumped_run;

static tfvk_status find_overflow(const model *m, bool *overflows, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count && !*overflows; i++) {
        const size_t count = shape_elements(m->blueprint->parameters.items[i].shape);
        float *values = calloc(count, sizeof *values);
        const tfvk_status status =
            values ? model_read(m, i, GRADIENTS, values, err) : FAIL_MEMORY(err);
        for (size_t at = 0; status == TFVK_OK && at < count; at++)
            *overflows |= !isfinite(values[at]);
        free(values);
        TRY(status);
    }
    return TFVK_OK;
}

// In f16 it lowers the loss scale until the gradients fit, as training would.
static tfvk_status run_without_overflow(dumped_run *run, const token_batch *tokens,
                                        step_options step, tfvk_error *err)
{
    const model *m = run->plan->model;
    run->loss_scale = model_initial_loss_scale(m);
    for (;;) {
        bool overflows = false;
        TRY(gpu_write(m->scalars, &(model_scalars){.optimizer.loss_scale = (float)run->loss_scale},
                      err));
        TRY(batch_plan_submit(run->plan, tokens, step, err));
        TRY(run->plan->options.gradients && run->loss_scale > 1 ? find_overflow(m, &overflows, err)
                                                                : TFVK_OK);
        if (!overflows)
            return TFVK_OK;
        run->loss_scale /= 4;
    }
}

static tfvk_status read_result(void *context, size_t index, float *values, tfvk_error *err)
{
    const dumped_run *run = context;
    const batch_plan *p = run->plan;
    if (index == LOGITS)
        return plan_read(&p->plan, p->logits, values, err);
    if (index == LOSS)
        return batch_plan_read_loss(p, values, err);

    if (index == FIRST_GRADIENT + p->model->blueprint->parameters.count)
        return batch_plan_read_aux_loss(p, values, err);
    return model_read_gradient(p->model, index - FIRST_GRADIENT, run->loss_scale, values, err);
}

tfvk_status dump_results(batch_plan *p, const token_batch *tokens, step_options step,
                         const char *file, tfvk_error *err)
{
    dumped_run run = {.plan = p};
    TRY(run_without_overflow(&run, tokens, step, err));
    const parameter_list *parameters = &p->model->blueprint->parameters;
    const size_t count = FIRST_GRADIENT + (p->options.gradients ? parameters->count : 0);
    const bool has_aux_loss = p->options.gradients && p->model->blueprint->traits.adds_loss;
    arena memory = {0};
    stored_tensor *tensors = ARENA_NEW(&memory, stored_tensor, count + 1);
    bool named = tensors != NULL;
    for (size_t i = FIRST_GRADIENT; named && i < count; i++) {
        const parameter *each = &parameters->items[i - FIRST_GRADIENT];
        tensors[i] = stored_like(arena_format(&memory, "grad.%s", each->name), each->shape);
        named = tensors[i].name != NULL;
    }
    if (named) {
        tensors[LOGITS] = stored_like("logits", p->logits->shape);
        tensors[LOSS] = stored_like("loss", TFVK_SHAPE(1));
        tensors[count] = stored_like("aux_loss", TFVK_SHAPE(1));
    }
    const tensor_file content = {
        .tensors = tensors, .count = count + has_aux_loss, .source = read_result, .context = &run};
    const tfvk_status status = named ? safetensors_write(file, &content, err) : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}
