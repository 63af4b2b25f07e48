#include "checkpoint/adapter.h"
#include "commands/commands.h"
#include "job/saved_model.h"

static tfvk_status check_out(const request *req, const char *out, tfvk_error *err)
{
    json_t *config;
    json_read_if_there(path_format("%s/config.json", out).text, &config, &(tfvk_error){0});
    const bool is_checkpoint = !strcmp(json_text_at(config, "format"), "tfvk");
    json_decref(config);
    if (is_checkpoint)
        return FAIL_INPUT(err, "--out %s holds a checkpoint of tfvk's; name another folder", out);
    return folder_has_entries(out) && !option_text(req, "overwrite")
               ? FAIL_INPUT(err,
                            "--out %s is not empty; add --overwrite to replace the model in it, or "
                            "name another",
                            out)
               : TFVK_OK;
}

static void add_exported(request *req, const model_specs *models, const char *type,
                         precision format)
{
    json_t *result = model_json(models->list.items);
    json_object_update_new(result, json_pack("{s:o, s:s, s:s}", "out",
                                             json_text(option_text(req, "out")), "model_type", type,
                                             "dtype", choice_name(PRECISION_NAMES, format).text));
    json_array_append_new(req->results, result);
}

static tfvk_status export_saved(request *req, model_specs *models, tokenizer *t, tfvk_error *err)
{
    uint32_t format = PRECISION_F32;
    TRY(require_model(req, err));
    TRY(require_option(req, "out", err));
    TRY(refuse_together(req, "adapter", "code", err));
    TRY(option_choice(req, "dtype", PRECISION_NAMES, &format, err));
    const char *out = option_text(req, "out"), *name;
    const tfvk_family *written;
    TRY(check_out(req, out, err));
    TRY(model_specs_resolve(req, (model_defaults){0}, models, err));

    const checkpoint *saved = models->list.items->saved;
    if (saved->base && is_same_file(out, saved->base->folder.text))
        return FAIL_INPUT(
            err, "--out %s holds the frozen weights, which %s still needs; name another folder",
            out, saved->name.text);
    if (option_text(req, "adapter")) {
        TRY(adapter_export(saved, format, out, err));
        add_exported(req, models, "peft", format);
        return TFVK_OK;
    }
    const bool has_tokenizer = option_text(req, "tokenizer") ||
                               folder_has_tokenizer(saved->folder.text) ||
                               (!saved->family && saved->blueprint.settings.vocab == UINT8_MAX + 1);
    if (has_tokenizer) {
        TRY(tokenizer_for(saved, option_text(req, "tokenizer"), req->listener, &name, err));
        TRY(open_known_tokenizer(name, t, err));
    }
    TRY(checkpoint_export(saved, has_tokenizer ? t : NULL, format, option_text(req, "code") != NULL,
                          out, &written, err));
    if (has_tokenizer && written && !strstr(tokenizer_class(t), written->forced_tokenizer))
        tell_warning(req->listener,
                     "for a %s model, AutoTokenizer applies the rules of %s; load this "
                     "tokenizer with PreTrainedTokenizerFast",
                     written->model_type, written->forced_tokenizer);
    if (!has_tokenizer)
        tell_warning(req->listener, "%s has no tokenizer, so %s has none; --tokenizer gives it one",
                     saved->folder.text, out);
    add_exported(req, models, written ? written->model_type : "tfvk", format);
    return TFVK_OK;
}

static tfvk_status export_model(request *req, tfvk_error *err)
{
    model_specs models = {0};
    tokenizer t = {0};
    const tfvk_status status = export_saved(req, &models, &t, err);
    tokenizer_free(&t);
    model_specs_close(&models);
    return status;
}

static const option export_options[] = {
    {"out", "DIR", "gets the config, the weights and the tokenizer"},
    {"dtype", PRECISION_NAMES, "how the weights are stored; 16 bits round them (f32)"},
    {"adapter", NULL, "write LoRA's adapters alone, as peft loads them, in place of merging them"},
    {"code", NULL, "write the model's own code, even if transformers has such a model"},
    {"overwrite", NULL, "replace the model in DIR"},
    {0},
};

const command export_command = {
    .name = "export",
    .summary = "Writes a model as a folder that transformers loads",
    .example = "tfvk export --model run/best --out my-model",
    .groups = {{"Folder", export_options}, {"Model", checkpoint_options}},
    .run = export_model,
};
