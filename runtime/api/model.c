// Making, describing and saving a model.
#include "api/api.h"

#include <stdlib.h>

// What a model is made from. Zero is an empty one.
typedef struct sources {
    catalog catalog;
    checkpoint saved;
    blueprint fresh;
    tokenizer tokenizer;
} sources;

static tfvk_status open_tokenizer(const tfvk_model_desc *desc, sources *from, tfvk_error *err)
{
    const char *name;
    TRY(choose_tokenizer(desc->checkpoint ? &from->saved : NULL, desc->tokenizer, &name, err));
    if (is_choice(name, "char|word"))
        return FAIL_INPUT(err,
                          "tokenizer %s is learnt from data, by the command train; give the folder "
                          "of such a run's model",
                          name);
    return tokenizer_open(name, &from->tokenizer, err);
}

static tfvk_status design(const tfvk_model_desc *desc, sources *from, tfvk_error *err)
{
    settings_draft draft;
    block_spec spec;
    tfvk_settings settings;
    TRY_IN(settings_preset(desc->preset ? desc->preset : "tiny", &draft, err), err, "preset");
    if (desc->tokenizer)
        draft.values.vocab = tokenizer_size(&from->tokenizer);
    TRY(block_spec_parse(&from->catalog, desc->block ? desc->block : "standard", &spec, &draft,
                         err));
    TRY(settings_finish(&draft, &settings, err));
    return blueprint_make(&spec, &settings, true, &from->fresh, err);
}

static tfvk_status create_from(tfvk_device *device, const tfvk_model_desc *desc, sources *from,
                               tfvk_model *handle, tfvk_error *err)
{
    if (desc->checkpoint && desc->preset)
        return FAIL_INPUT(err, "a checkpoint fixes the settings, so it takes no preset");
    TRY(catalog_scan_usual_places(&from->catalog, err));
    if (desc->checkpoint)
        TRY(checkpoint_open(desc->checkpoint, desc->block, &from->catalog, &device->own_listener,
                            &from->saved, err));
    if (desc->tokenizer)
        TRY(open_tokenizer(desc, from, err));
    if (!desc->checkpoint)
        TRY(design(desc, from, err));
    const model_desc resolved = {
        .blueprint = desc->checkpoint ? &from->saved.blueprint : &from->fresh,
        .saved = desc->checkpoint ? &from->saved : NULL,
        .tokenizer = desc->tokenizer ? &from->tokenizer : NULL,
        .use = desc->flags & TFVK_MODEL_ROUNDED  ? inference_on(&device->target)
               : desc->flags & TFVK_MODEL_FROZEN ? FOR_INFERENCE
                                                 : FOR_ADAMW,
        .seed = desc->seed,
    };
    TRY(model_create(&resolved, device->gpu, &device->target, &handle->model, err));
    handle->plans.model = &handle->model;
    handle->seed = desc->seed;
    if (!(handle->steps = calloc(1, sizeof *handle->steps)))
        return FAIL_MEMORY(err);
    handle->steps->loss_scale = model_initial_loss_scale(&handle->model);
    return TFVK_OK;
}

static tfvk_status create(tfvk_device *device, const tfvk_model_desc *desc, tfvk_model **out,
                          tfvk_error *err)
{
    REQUIRE(out, "the place for the model", err);
    *out = NULL;
    REQUIRE(device, "the device", err);
    tfvk_model_desc own;
    TRY(READ_SIZED(tfvk_model_desc, seed, &own, desc, err));
    TRY(check_flags("tfvk_model_desc", own.flags, TFVK_MODEL_FROZEN | TFVK_MODEL_ROUNDED, err));
    sources from = {.catalog.loader = own.loader};
    tfvk_model *handle = calloc(1, sizeof *handle);
    const tfvk_status status =
        handle ? create_from(device, &own, &from, handle, err) : FAIL_MEMORY(err);
    tokenizer_free(&from.tokenizer);
    blueprint_free(&from.fresh);
    checkpoint_close(&from.saved);
    catalog_close(&from.catalog);
    if (status == TFVK_OK)
        *out = handle;
    else
        tfvk_model_destroy(handle);
    return status;
}

tfvk_status tfvk_model_create(tfvk_device *device, const tfvk_model_desc *desc, tfvk_model **out,
                              tfvk_error *err)
{
    api_call call;
    return api_leave(&call, create(device, desc, out, api_enter(&call, err)));
}

void tfvk_model_destroy(tfvk_model *handle)
{
    if (!handle)
        return;
    if (handle->steps)
        trainer_destroy(&handle->steps->trainer);
    free(handle->steps);
    plan_cache_clear(&handle->plans);
    model_destroy(&handle->model);
    free(handle);
}

const tfvk_settings *tfvk_model_settings(const tfvk_model *handle)
{
    return handle ? &handle->model.blueprint->settings : NULL;
}

uint64_t tfvk_model_parameters(const tfvk_model *handle)
{
    return handle ? handle->model.blueprint->total : 0;
}

static tfvk_status save(const tfvk_model *handle, const char *folder, tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    REQUIRE(folder, "the folder", err);
    TRY(finish_sound_steps(handle, err));
    return checkpoint_save(&handle->model, folder, err);
}

tfvk_status tfvk_model_save(const tfvk_model *handle, const char *folder, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, save(handle, folder, api_enter(&call, err)));
}
