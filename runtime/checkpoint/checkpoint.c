#include "checkpoint/checkpoint.h"

#include "checkpoint/adapter.h"
#include "checkpoint/base.h"
#include "checkpoint/classes.h"
#include "checkpoint/family.h"
#include "generate/generation.h"
#include "io/hub.h"

#include <stdlib.h>

static tfvk_status supply_plugin(const char *block, catalog *c, const plugin **out, tfvk_error *err)
{
    block_spec spec;
    if (strchr(block, '='))
        return FAIL_INPUT(
            err,
            "with a checkpoint, the block only supplies the plugin: config.json fixes its options");
    TRY(block_spec_parse(c, block, &spec, &(settings_draft){0}, err));
    *out = spec.plugin;
    return TFVK_OK;
}

// Up to 0.2, only the run that a checkpoint belongs to says whether it was trained on pairs.
static framing framing_of_0_2(const char *folder)
{
    const path own = real_path(folder);
    const path run = is_choice(own_name(own.text), "best")
                         ? path_format("%s/last", folder_of(own.text).text)
                         : own;
    json_t *state;
    json_read_if_there(path_format("%s/training.json", run.text).text, &state, &(tfvk_error){0});
    const bool has_pairs = json_at_path(state, "recipe.pairs");
    json_decref(state);
    return has_pairs ? SEPARATED : FRAMED_AS_IN_0_2;
}

static tfvk_status read_framing(const json_t *config, checkpoint *out, tfvk_error *err)
{
    uint32_t way = JOINED;
    if (!out->family && json_object_get(config, "framing"))
        TRY_IN(parse_choice(json_text_at(config, "framing"), FRAMING_NAMES, &way, err), err,
               "framing");
    else if (!out->family)
        way = framing_of_0_2(out->folder.text);
    out->framing = way;
    return TFVK_OK;
}

static tfvk_status read_config(catalog *c, listener *warnings, checkpoint *out, tfvk_error *err)
{
    const path file = path_format("%s/config.json", out->folder.text);
    if (!path_exists(file.text) && is_folder(path_format("%s/last", out->folder.text).text))
        return FAIL_INPUT(err, "%s is a whole run; give its best or its last folder",
                          out->folder.text);
    json_t *config;
    TRY(json_read_from_python(file.text, MIB, &config, err));
    family_take_text_part(c, &config);
    tfvk_status status = config_parse(config, c, warnings, &out->blueprint, &out->family, err);
    if (status == TFVK_OK)
        status = class_names_read(config, &out->blueprint.settings, &out->class_names, err);
    if (status == TFVK_OK)
        status = read_framing(config, out, err);
    if (status != TFVK_OK)
        error_prefix(err, "%s", file.text);
    else
        status = generation_read(out->folder.text, config, &out->generation, err);
    out->steps = out->family ? 0 : (uint64_t)json_integer_value(json_object_get(config, "steps"));
    out->base_identity = out->family ? NULL : json_incref(json_object_get(config, "base"));
    out->trained_on = json_incref(json_object_get(config, "trained_on"));
    if (out->family)
        out->training_keys = family_training_keys(out->family, config);
    json_decref(config);
    return status;
}

// A model from Hugging Face's cache may lie elsewhere on this machine.
static const char *where_base_is(const json_t *identity)
{
    const char *folder = json_text_at(identity, "path");
    return is_folder(folder) ? folder : json_text_at(identity, "name");
}

// NOLINTNEXTLINE(misc-no-recursion): open_base_config bounds the depth
tfvk_status checkpoint_open_config(checkpoint_source source, catalog *c, listener *warnings,
                                   checkpoint *out, tfvk_error *err)
{
    const char *folder = source.folder, *block = source.block;
    *out = (checkpoint){.name = path_format("%s", folder)};
    TRY(hub_resolve(folder_current(folder).text, &out->folder, err));
    if (!is_folder(out->folder.text))
        return FAIL_INPUT(
            err, "%s is not a folder; a checkpoint is one with config.json and model.safetensors",
            folder);
    const plugin *given = NULL;
    if (block)
        TRY(supply_plugin(block, c, &given, err));
    TRY(holds_peft_adapter(out->folder.text) ? adapter_open_config(out, source, c, warnings, err)
                                             : read_config(c, warnings, out, err));
    if (out->base_identity)
        TRY(open_base_config(out, where_base_is(out->base_identity), source, c, warnings, err));
    if (source.base && !out->base && !source.may_lack_base)
        return FAIL_INPUT(err, "%s has all its tensors, so it takes no --weights", folder);
    const plugin *named = out->blueprint.block.plugin;
    if (given && given != named && names_match(given->block.name, named->block.name))
        return FAIL_INPUT(
            err, "the checkpoint is of block %s from %s, and --block gives another of that name",
            named->block.name, named->path);
    if (given && given != named)
        return FAIL_INPUT(err,
                          "the checkpoint is of block %s, and --block gives %s; to graft that into "
                          "it, give it as --weights",
                          named->block.name, given->block.name);
    return TFVK_OK;
}

tfvk_status checkpoint_make_classifier(checkpoint *saved, uint32_t classes, tfvk_error *err)
{
    tfvk_settings settings = saved->blueprint.settings;
    settings_classify(&settings, classes);
    saved->has_new_head = true;
    saved->family =
        saved->family ? family_for_classifier(saved->blueprint.block.plugin, saved->family) : NULL;
    json_decref(saved->class_names);
    saved->class_names = NULL;
    return blueprint_remake(&saved->blueprint, settings, err);
}

// A later revision says that it computes the same function through other calls.
static bool block_has_changed(const checkpoint *saved)
{
    const char *then = saved->tensors.fingerprint.text, *dash = strchr(then, '-');
    const uint64_t revision = dash ? strtoull(dash + 1, NULL, 10) : 0;
    return *then && revision >= saved->blueprint.block.plugin->block.revision &&
           strcmp(then, fingerprint_text(&saved->blueprint).text) != 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the bases
static tfvk_status find_origins(checkpoint *saved, listener *warnings, tfvk_error *err)
{
    if (!saved->base)
        return origins_find(&saved->tensors, saved->family, &saved->blueprint, saved->has_new_head,
                            warnings, &saved->memory, &saved->origins, err);
    if (saved->has_new_head)
        return FAIL_INPUT(err,
                          "it holds only what was trained; export it before it gets a new head");
    TRY(checkpoint_open_tensors(saved->base, warnings, err));
    TRY(origins_by_name(&saved->tensors, &saved->blueprint, &saved->memory, &saved->origins, err));
    TRY(inherit_tensors(saved, err));
    LIST_EACH (p, saved->blueprint.parameters) {
        const origin *own = &saved->origins[p - saved->blueprint.parameters.items];
        if (!own->pieces.count || (own->is_in_base && !p->is_fixed))
            return FAIL_INPUT(err, "tensor %s is missing, and config.json calls for it", p->name);
    }
    return TFVK_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
tfvk_status checkpoint_open_tensors(checkpoint *saved, listener *warnings, tfvk_error *err)
{
    const char *folder = saved->folder.text;
    if (saved->is_peft_adapter)
        return adapter_open_tensors(saved, err);
    if (saved->family && !path_exists(path_format("%s/model.safetensors", folder).text) &&
        !path_exists(path_format("%s/model.safetensors.index.json", folder).text))
        return FAIL_INPUT(err,
                          "%s has no model.safetensors, whole or in shards; tfvk does not read "
                          "pytorch_model.bin",
                          folder);
    TRY(safetensors_open_model(folder, &saved->tensors, err));
    TRY_IN(find_origins(saved, warnings, err), err, "%s%s", folder,
           saved->tensors.files.count > 1 ? "" : "/model.safetensors");
    if (block_has_changed(saved) && !saved->has_new_head)
        tell_warning(warnings,
                     "block %s has changed since %s was saved: it now records other operations or "
                     "kernels, so it computes another function of these weights",
                     saved->blueprint.block.plugin->block.name, folder);
    return TFVK_OK;
}

tfvk_status checkpoint_open(const char *folder, const char *block, catalog *c, listener *warnings,
                            checkpoint *out, tfvk_error *err)
{
    TRY(checkpoint_open_config((checkpoint_source){.folder = folder, .block = block}, c, warnings,
                               out, err));
    return checkpoint_open_tensors(out, warnings, err);
}

// A run of rows at a time, so that host memory holds little.
static tfvk_status load_parameter(const origin *o, const model *m, size_t index, bank_part part,
                                  tfvk_error *err)
{
    const tfvk_shape shape = m->blueprint->parameters.items[index].shape;
    const size_t cols = shape_cols(shape), rows = shape_rows(shape),
                 run = MIN(rows, DIV_UP(4 * MIB, cols));
    float *values = calloc(run * cols, sizeof *values);
    tfvk_status status = values ? TFVK_OK : FAIL_MEMORY(err);
    for (size_t first = 0; first < rows && status == TFVK_OK; first += run) {
        const uint32_t count = (uint32_t)MIN(run, rows - first);
        if ((status = origin_read(o, first * cols, count * cols, values, err)) == TFVK_OK)
            status = model_write_rows(m, index, part, first, count, values, err);
    }
    free(values);
    return status;
}

static tfvk_status load_parameters(const origin *origins, const model *m, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++)
        TRY(origins[i].pieces.count ? load_parameter(&origins[i], m, i, WEIGHTS, err) : TFVK_OK);
    return TFVK_OK;
}

tfvk_status checkpoint_load(const checkpoint *saved, const model *m, uint64_t seed, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++)
        TRY(saved->origins[i].pieces.count ? TFVK_OK : model_initialize_one(m, i, seed, 0, err));
    return load_parameters(saved->origins, m, err);
}

static tfvk_status load_moments(const model *m, bank_part part, const safetensors *set,
                                tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++) {
        const parameter *p = &m->blueprint->parameters.items[i];
        piece whole = {.found = safetensors_find(set, p->name)};
        if (!model_has(m, i, part))
            continue;
        if (!whole.found || whole.found->count != shape_elements(p->shape))
            return FAIL_INPUT(err, "tensor %s is missing, or is not %s", p->name,
                              shape_text(p->shape).text);
        TRY(load_parameter(&(origin){.pieces = {.items = &whole, .count = 1}}, m, i, part, err));
    }
    return TFVK_OK;
}

tfvk_status moments_read(const model *m, bank_part part, const char *file, tfvk_error *err)
{
    safetensors set;
    tfvk_status status = safetensors_open(file, &set, err);
    if (status == TFVK_OK && (status = load_moments(m, part, &set, err)) != TFVK_OK)
        error_prefix(err, "%s", file);
    safetensors_close(&set);
    return status;
}

static tfvk_status load_file(const model *m, const char *file, bool has_new_head, tfvk_error *err)
{
    safetensors set;
    origin *origins;
    tfvk_status status = safetensors_open(file, &set, err);
    if (status == TFVK_OK &&
        ((status = m->base ? origins_by_name(&set, m->blueprint, &set.memory, &origins, err)
                           : origins_find(&set, NULL, m->blueprint, has_new_head, NULL, &set.memory,
                                          &origins, err)) != TFVK_OK ||
         (status = load_parameters(origins, m, err)) != TFVK_OK))
        error_prefix(err, "%s", file);
    safetensors_close(&set);
    return status;
}

tfvk_status weights_read(const model *m, const char *file, tfvk_error *err)
{
    return load_file(m, file, false, err);
}

tfvk_status parameters_read_pretrained(const model *m, const char *file, tfvk_error *err)
{
    return load_file(m, file, m->blueprint->settings.task == TFVK_TASK_CLASSIFY, err);
}

void checkpoint_close(checkpoint *saved) // NOLINT(misc-no-recursion)
{
    if (saved->owns_base)
        checkpoint_close(saved->base);
    json_decref(saved->base_identity);
    blueprint_free(&saved->blueprint);
    safetensors_close(&saved->tensors);
    json_decref(saved->generation);
    json_decref(saved->class_names);
    json_decref(saved->trained_on);
    arena_free(&saved->memory);
    *saved = (checkpoint){0};
}

tfvk_status choose_tokenizer(const checkpoint *saved, const char *given, const char **out,
                             tfvk_error *err)
{
    const bool has_own = saved && folder_has_tokenizer(saved->folder.text);
    uint32_t kind;
    const bool is_plain =
        given && parse_choice(given, PLAIN_TOKENIZER_NAMES, &kind, err) == TFVK_OK;
    *out = has_own && (!given || is_plain) ? saved->folder.text : given ? given : "byte";
    if (saved && (saved->family || (saved->base && saved->base->family)) && !has_own && !given)
        return FAIL_INPUT(
            err, "%s has no tokenizer; download its tokenizer.json too, or give --tokenizer",
            saved->folder.text);
    if (!has_own || !is_plain)
        return TFVK_OK;

    // Learning it afresh would number the tokens differently.
    tokenizer own;
    const tfvk_status status = tokenizer_open(*out, &own, err);
    const bool differs = own.kind != kind;
    tokenizer_free(&own);
    TRY(status);
    return differs ? FAIL_INPUT(err, "--tokenizer %s is not the model's own; leave it out", given)
                   : TFVK_OK;
}
