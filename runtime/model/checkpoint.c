#include "model/checkpoint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

stored_tensor stored_like(const char *name, tfvk_shape shape)
{
    stored_tensor t = {.name = name, .rank = shape.rank};
    for (uint32_t i = 0; i < shape.rank; i++)
        t.dims[i] = shape.dims[i];
    return t;
}

static bool has_parameter(const blueprint *b, const char *name)
{
    LIST_EACH (p, b->parameters)
        if (strcmp(p->name, name) == 0)
            return true;
    return false;
}

static tfvk_status check_tensors(const checkpoint *saved, tfvk_error *err)
{
    const blueprint *b = &saved->blueprint;
    LIST_EACH (p, b->parameters) {
        const stored_tensor *found = safetensors_find(&saved->tensors, p->name);
        const stored_tensor wanted = stored_like(p->name, p->shape);
        if (!found)
            return FAIL_INPUT(err, "tensor %s is missing, and config.json calls for it", p->name);
        if (found->rank != wanted.rank || memcmp(found->dims, wanted.dims, sizeof wanted.dims) != 0)
            return FAIL_INPUT(err, "tensor %s is %s, and config.json calls for %s", p->name,
                              stored_shape_text(found).text, shape_text(p->shape).text);
    }
    if (saved->tensors.tensors.count > b->parameters.count)
        LIST_EACH (t, saved->tensors.tensors)
            if (!has_parameter(b, t->name))
                return FAIL_INPUT(err, "tensor %s is no part of the model in config.json", t->name);
    return TFVK_OK;
}

tfvk_status checkpoint_open(const char *folder, const catalog *c, checkpoint *out, tfvk_error *err)
{
    *out = (checkpoint){0};
    if (!is_folder(folder))
        return FAIL_INPUT(
            err, "%s is not a folder; a checkpoint is one with config.json and model.safetensors",
            folder);
    const path config_file = path_format("%s/config.json", folder);
    const path tensors_file = path_format("%s/model.safetensors", folder);
    json_t *config;
    TRY(json_read_file(config_file.text, &config, err));
    const tfvk_status status = config_parse(config, c, &out->blueprint, err);
    json_decref(config);
    TRY_IN(status, err, "%s", config_file.text);
    TRY(safetensors_open(tensors_file.text, &out->tensors, err));
    TRY_IN(check_tensors(out, err), err, "%s", tensors_file.text);
    return TFVK_OK;
}

static tfvk_status load_tensor(const stored_tensor *t, float *values, const model *m, size_t index,
                               tfvk_error *err)
{
    TRY(stored_floats(t, values, err));
    for (size_t i = 0; i < t->count; i++)
        if (!isfinite(values[i]))
            return FAIL_INPUT(err, "tensor %s of the checkpoint is damaged: element %zu is %g",
                              t->name, i, (double)values[i]);
    return model_write(m, index, WEIGHTS, values, err);
}

tfvk_status checkpoint_load(const checkpoint *saved, const model *m, tfvk_error *err)
{
    for (size_t i = 0; i < saved->blueprint.parameters.count; i++) {
        const stored_tensor *t =
            safetensors_find(&saved->tensors, saved->blueprint.parameters.items[i].name);
        float *values = calloc(t->count, sizeof *values);
        const tfvk_status status = values ? load_tensor(t, values, m, i, err) : FAIL_MEMORY(err);
        free(values);
        TRY(status);
    }
    return TFVK_OK;
}

void checkpoint_close(checkpoint *saved)
{
    blueprint_free(&saved->blueprint);
    safetensors_close(&saved->tensors);
}
