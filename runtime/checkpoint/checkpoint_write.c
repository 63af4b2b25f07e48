#include "checkpoint/checkpoint.h"
#include "generate/generation.h"

#include <math.h>
#include <string.h>

static const char *const own_files[] = {
    "config.json",           "model.safetensors",   "tokenizer.json",
    "tokenizer_config.json", GENERATION_FILE,       "training.json",
    "means.safetensors",     "squares.safetensors", NULL};

typedef struct parameter_source {
    const model *model;
    bank_part part;
    const size_t *indices; // Of the parameters that are written.
} parameter_source;

// No checkpoint is written that could not be loaded again.
static tfvk_status read_tensor(void *context, size_t index, float *values, tfvk_error *err)
{
    const parameter_source *source = context;
    index = source->indices[index];
    const parameter *p = &source->model->blueprint->parameters.items[index];
    TRY(model_read(source->model, index, source->part, values, err));
    for (size_t i = shape_elements(p->shape); i-- > 0;)
        if (!isfinite(values[i]))
            return FAIL(err, TFVK_ERR_RESULT,
                        "the model has diverged, and is not saved: %s is not finite", p->name);
    return TFVK_OK;
}

tfvk_status parameters_write(const model *m, bank_part part, const char *file, tfvk_error *err)
{
    const parameter_list *parameters = &m->blueprint->parameters;
    arena memory = {0};
    stored_tensor *tensors = ARENA_NEW(&memory, stored_tensor, parameters->count);
    size_t *indices = ARENA_NEW(&memory, size_t, parameters->count), count = 0;
    for (size_t i = 0; tensors && indices && i < parameters->count; i++) {
        indices[count] = i;
        if (part == WEIGHTS ? !m->is_in_base[i] : model_has(m, i, part))
            tensors[count++] = stored_like(parameters->items[i].name, parameters->items[i].shape);
    }
    const label fingerprint = fingerprint_text(m->blueprint);
    const tensor_file content = {
        .tensors = tensors,
        .count = count,
        .source = read_tensor,
        .context = &(parameter_source){.model = m, .part = part, .indices = indices},
        .metadata = {"tfvk_fingerprint", fingerprint.text}};
    const tfvk_status status =
        tensors && indices ? safetensors_write(file, &content, err) : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}

static tfvk_status write_tokenizer(const model *m, const char *folder, tfvk_error *err)
{
    if (m->unread_tokenizer.data)
        return file_write(path_format("%s/tokenizer.json", folder).text, m->unread_tokenizer, err);
    if (m->tokenizer_fault)
        return FAIL_INPUT(err, "the model's tokenizer would be lost: %s", m->tokenizer_fault);
    return tokenizer_write(&m->tokenizer, folder, err);
}

static bool needs_base(const model *m)
{
    return memchr(m->is_in_base, true, m->blueprint->parameters.count) != NULL;
}

tfvk_status checkpoint_write(const model *m, const char *folder, tfvk_error *err)
{
    if (m->has_tokenizer)
        TRY(write_tokenizer(m, folder, err));
    if (m->generation)
        TRY(json_write_file(path_format("%s/" GENERATION_FILE, folder).text, m->generation, err));
    json_t *config = config_json(m->blueprint);
    if (m->class_names)
        json_object_set(config, "labels", m->class_names);
    if (m->framing != FRAMED_AS_IN_0_2)
        json_object_set_new(config, "framing",
                            json_text(choice_name(FRAMING_NAMES, m->framing).text));
    if (m->blueprint->traits.reads_step)
        json_object_set_new(config, "steps", json_count(*m->steps));
    if (needs_base(m))
        json_object_set(config, "base", m->base);
    if (json_array_size(m->trained_on))
        json_object_set(config, "trained_on", m->trained_on);
    const tfvk_status status =
        json_write_file(path_format("%s/config.json", folder).text, config, err);
    json_decref(config);
    TRY(status);
    return parameters_write(m, WEIGHTS, path_format("%s/model.safetensors", folder).text, err);
}

// A folder with another program's model has files of the same names.
static tfvk_status check_is_ours(const char *folder, tfvk_error *err)
{
    json_t *config;
    tfvk_error ignored;
    const path file = path_format("%s/config.json", folder);
    json_read_file(file.text, &config, &ignored);
    const bool is_ours = !strcmp(json_text_at(config, "format"), "tfvk");
    json_decref(config);
    if (!is_ours &&
        (path_exists(file.text) || path_exists(path_format("%s/model.safetensors", folder).text)))
        return FAIL_INPUT(err, "%s holds a model that is not tfvk's; save into another folder",
                          folder);
    return TFVK_OK;
}

tfvk_status checkpoint_replace(const char *folder, folder_writer write, void *context,
                               tfvk_error *err)
{
    TRY(check_is_ours(folder, err));
    return folder_replace(folder, own_files, write, context, err);
}

static tfvk_status write_model(void *context, const char *folder, tfvk_error *err)
{
    return checkpoint_write(context, folder, err);
}

tfvk_status checkpoint_save(const model *m, const char *folder, tfvk_error *err)
{
    if (path_exists(path_format("%s/training.json", folder_current(folder).text).text))
        return FAIL_INPUT(err,
                          "%s holds the optimizer's state of a run, which could not be resumed "
                          "after this; save into another folder",
                          folder);
    if (needs_base(m) && is_same_file(folder, json_text_at(m->base, "path")))
        return FAIL_INPUT(err, "%s holds this model's frozen weights; save into another folder",
                          folder);
    return checkpoint_replace(folder, write_model, (void *)m, err);
}

tfvk_status checkpoint_remove(const char *folder, tfvk_error *err)
{
    TRY(check_is_ours(folder, err));
    folder_remove(folder, own_files);
    return TFVK_OK;
}
