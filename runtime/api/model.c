#include "api/handles.h"
#include "base/system.h"

#include <stdlib.h>

static tfvk_status start(tfvk_model *handle, tfvk_device *device, const blueprint *b,
                         const checkpoint *saved, model_use use, uint64_t seed, tfvk_error *err)
{
    model *m = &handle->model;
    TRY(model_create(b, device->gpu, &device->target, use, m, err));
    handle->trainer.plans.model = m;
    if (use == FOR_TRAINING)
        TRY(trainer_create(m, seed, &handle->trainer, err));
    return saved ? checkpoint_load(saved, m, err) : model_initialize(m, seed, 0, err);
}

tfvk_status model_adopt(tfvk_device *device, const blueprint *b, const checkpoint *saved,
                        model_use use, uint64_t seed, tfvk_model **out, tfvk_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out ? start(*out, device, b, saved, use, seed, err) : FAIL_MEMORY(err);
}

static tfvk_status design(tfvk_model *handle, const tfvk_model_desc *desc, tfvk_error *err)
{
    settings_draft draft;
    block_spec spec;
    tfvk_settings settings;
    TRY_IN(settings_preset(desc->preset ? desc->preset : "tiny", &draft, err), err, "preset");
    TRY(block_spec_parse(&handle->catalog, desc->block ? desc->block : "standard", &spec, &draft,
                         err));
    TRY(settings_finish(&draft, &settings, err));
    return blueprint_make(&spec, &settings, true, &handle->blueprint, err);
}

static tfvk_status create(tfvk_model *handle, tfvk_device *device, const tfvk_model_desc *desc,
                          tfvk_error *err)
{
    const model_use use = desc->flags & TFVK_MODEL_FROZEN ? FOR_INFERENCE : FOR_TRAINING;
    TRY(catalog_scan_usual_places(&handle->catalog, err));
    if (!desc->checkpoint) {
        TRY(design(handle, desc, err));
        return start(handle, device, &handle->blueprint, NULL, use, desc->seed, err);
    }
    if (desc->preset)
        return FAIL_INPUT(err, "a checkpoint fixes the settings, so it takes no preset");
    TRY(checkpoint_open(desc->checkpoint, desc->block, &handle->catalog, &handle->saved, err));
    return start(handle, device, &handle->saved.blueprint, &handle->saved, use, desc->seed, err);
}

tfvk_status tfvk_model_create(tfvk_device *device, const tfvk_model_desc *desc, tfvk_model **out,
                              tfvk_error *err)
{
    tfvk_model_desc own;
    read_sized(&own, sizeof own, desc);
    *out = calloc(1, sizeof **out);
    void *locale = use_plain_locale();
    const tfvk_status status = *out ? create(*out, device, &own, err) : FAIL_MEMORY(err);
    restore_locale(locale);
    if (status != TFVK_OK) {
        tfvk_model_destroy(*out);
        *out = NULL;
    }
    return status;
}

void tfvk_model_destroy(tfvk_model *handle)
{
    if (!handle)
        return;
    trainer_destroy(&handle->trainer);
    model_destroy(&handle->model);
    checkpoint_close(&handle->saved);
    blueprint_free(&handle->blueprint);
    catalog_close(&handle->catalog);
    free(handle);
}

const tfvk_settings *tfvk_model_settings(const tfvk_model *handle)
{
    return &handle->model.blueprint->settings;
}

uint64_t tfvk_model_parameters(const tfvk_model *handle)
{
    return handle->model.blueprint->total;
}

static tfvk_status write_model(void *context, const char *folder, tfvk_error *err)
{
    return checkpoint_write(context, folder, err);
}

tfvk_status tfvk_model_save(const tfvk_model *handle, const char *folder, tfvk_error *err)
{
    return checkpoint_replace(folder, write_model, (void *)&handle->model, err);
}
