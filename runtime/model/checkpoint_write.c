#include "model/checkpoint.h"

#include <string.h>

static const char *const own_files[] = {"config.json",
                                        "model.safetensors",
                                        "tokenizer.json",
                                        "training.json",
                                        "means.safetensors",
                                        "squares.safetensors",
                                        NULL};

typedef struct holding_source {
    const model *model;
    holding what;
} holding_source;

static tfvk_status read_tensor(void *context, size_t index, float *values, tfvk_error *err)
{
    const holding_source *source = context;
    return model_read(source->model, index, source->what, values, err);
}

tfvk_status holding_write(const model *m, holding what, const char *file, tfvk_error *err)
{
    const parameter_list *parameters = &m->blueprint->parameters;
    arena memory = {0};
    stored_tensor *tensors = ARENA_NEW(&memory, stored_tensor, parameters->count);
    for (size_t i = 0; tensors && i < parameters->count; i++)
        tensors[i] = stored_like(parameters->items[i].name, parameters->items[i].shape);
    const tfvk_status status = tensors
                                   ? safetensors_write(file, tensors, parameters->count,
                                                       read_tensor, &(holding_source){m, what}, err)
                                   : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}

tfvk_status checkpoint_write(const model *m, const char *folder, tfvk_error *err)
{
    json_t *config = config_json(m->blueprint);
    const tfvk_status status =
        json_write_file(path_format("%s/config.json", folder).text, config, err);
    json_decref(config);
    TRY(status);
    return holding_write(m, WEIGHTS, path_format("%s/model.safetensors", folder).text, err);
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

tfvk_status checkpoint_remove(const char *folder, tfvk_error *err)
{
    TRY(check_is_ours(folder, err));
    folder_remove(folder, own_files);
    return TFVK_OK;
}
