#include "model/create.h"

#include "generate/decoder.h"

// A model that is only given ids needs no tokenizer, so one that cannot be had is no error yet.
static tfvk_status take_saved_tokenizer(model *m, const checkpoint *saved, tfvk_error *err)
{
    const char *name;
    tfvk_error fault;
    m->has_tokenizer = saved && folder_has_tokenizer(saved->folder.text);
    if (choose_tokenizer(saved, NULL, &name, &fault) == TFVK_OK &&
        tokenizer_open(name, &m->tokenizer, &fault) == TFVK_OK) {
        m->tokenizer.learns = false;
        return TFVK_OK;
    }
    if (!(m->tokenizer_fault = arena_format(&m->memory, "%s", fault.message)))
        return FAIL_MEMORY(err);
    input_file file;
    if (m->has_tokenizer && file_open_within(path_format("%s/tokenizer.json", name).text,
                                             MAX_JSON_BYTES, &file, &fault) == TFVK_OK) {
        m->unread_tokenizer = (bytes){arena_copy(&m->memory, file.content.data, file.content.size),
                                      file.content.size};
        file_close(&file);
    }
    return TFVK_OK;
}

tfvk_status model_create(const model_desc *desc, gpu *device, const target *t, model *out,
                         tfvk_error *err)
{
    *out = (model){0};
    TRY(model_check_memory(desc->blueprint, device, t, desc->use, err));
    if (desc->largest)
        TRY(batch_plan_foresee(desc->blueprint, device, t, desc->use, *desc->largest, err));
    if (desc->decoded)
        TRY(decoder_foresee(desc->blueprint, device, t, desc->use, *desc->decoded, err));
    TRY(model_allocate(desc->blueprint, device, t, desc->use, out, err));
    out->generation = desc->saved ? json_deep_copy(desc->saved->generation) : NULL;
    out->class_names = json_deep_copy(desc->class_names || !desc->saved ? desc->class_names
                                                                        : desc->saved->class_names);
    out->trained_on = desc->saved ? json_deep_copy(desc->saved->trained_on) : NULL;
    out->base = desc->saved ? json_deep_copy(desc->saved->base_identity) : NULL;
    for (size_t i = 0; out->base && i < out->blueprint->parameters.count; i++)
        out->is_in_base[i] =
            desc->saved->origins[i].is_in_base && out->blueprint->parameters.items[i].is_fixed;
    *out->steps = desc->saved ? desc->saved->steps : 0;
    out->framing = desc->saved ? desc->saved->framing : JOINED;
    out->has_tokenizer = desc->tokenizer != NULL;
    TRY(desc->tokenizer ? tokenizer_copy(desc->tokenizer, &out->tokenizer, err)
                        : take_saved_tokenizer(out, desc->saved, err));
    return desc->saved ? checkpoint_load(desc->saved, out, desc->seed, err)
                       : model_initialize(out, desc->seed, desc->least_std, err);
}
