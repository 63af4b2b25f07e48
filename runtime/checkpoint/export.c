// A checkpoint, as a folder that transformers loads.
#include "checkpoint/adapter.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/classes.h"
#include "checkpoint/family.h"
#include "generate/generation.h"
#include "text/tokenizer_export.h"
#include "torch/modeling.h"

#include <stdlib.h>

// Which part of which parameter one of their tensors holds.
typedef struct exported_piece {
    size_t parameter, first;
    uint32_t flags;
} exported_piece;

typedef struct exporter {
    const checkpoint *saved;
    const tokenizer *tokenizer;
    precision format;
    blueprint merged; // With no adapters.
    json_t *config, *generation;
    char *code; // If it is of no family.
    LIST(stored_tensor) tensors;
    LIST(exported_piece) pieces; // By tensor.
    arena memory;
} exporter;

static tfvk_status list_pieces(exporter *e, const tfvk_family *f, size_t index, tfvk_error *err)
{
    const blueprint *b = &e->saved->blueprint;
    const size_t before = e->tensors.count;
    for (const tfvk_module *rule = f->modules; rule->ours; rule++) {
        origin o = {0};
        if (e->tensors.count == before || rule->flags & TFVK_COPY)
            TRY(origin_by_rule(b, &b->parameters.items[index], rule, &e->memory, &o, err));
        LIST_EACH (each, o.pieces)
            if (!LIST_PUSH(&e->memory, e->tensors, each->wanted) ||
                !LIST_PUSH(
                    &e->memory, e->pieces,
                    (exported_piece){.parameter = index, .first = each->first, .flags = o.flags}))
                return FAIL_MEMORY(err);
    }
    return e->tensors.count > before ? TFVK_OK
                                     : FAIL_INPUT(err, "transformers' %s has no place for %s",
                                                  f->model_type, b->parameters.items[index].name);
}

static tfvk_status give_values(void *context, size_t index, float *values, tfvk_error *err)
{
    const exporter *e = context;
    const stored_tensor *t = &e->tensors.items[index];
    const exported_piece own = e->pieces.items[index];
    float *ours = own.flags & REORDERED ? calloc(t->count, sizeof *ours) : values;
    const tfvk_status status =
        ours ? read_merged(e->saved, own.parameter, own.first, t->count, ours, err)
             : FAIL_MEMORY(err);
    for (size_t i = 0; status == TFVK_OK && i < t->count; i++)
        values[their_index(t, own.flags, i)] = own.flags & TFVK_LESS_ONE ? ours[i] - 1 : ours[i];
    if (ours != values)
        free(ours);
    return status;
}

// So that the model gets from a text the ids that it was trained on.
static text_frame frame_for(const checkpoint *saved, const tokenizer *t)
{
    const tfvk_settings *s = &saved->blueprint.settings;
    if (is_encoder(s))
        return s->task == TFVK_TASK_CLASSIFY ? BETWEEN_MARKS : WITH_TYPED_MASKS;
    if (s->task == TFVK_TASK_SEQ2SEQ)
        return OWN_FRAME;
    if (expects_separator(saved->framing, t))
        return THEN_SEPARATOR;
    return saved->trained_on && tokenizer_role(t, ROLE_START) != NO_TOKEN ? OPENED : OWN_FRAME;
}

// A config that names no tokens would get those of the family's best-known model.
static void name_tokens(exporter *e)
{
    static const char *const keys[] = {"bos_token_id", "eos_token_id", "decoder_start_token_id"};
    const tokenizer *t = e->tokenizer;
    const bool has_end = t && (tokenizer_ends_texts(t) || frame_for(e->saved, t) == THEN_SEPARATOR);
    const uint32_t end = has_end ? tokenizer_role(t, ROLE_END) : NO_TOKEN;
    e->generation = e->saved->generation ? json_deep_copy(e->saved->generation) : json_object();
    json_object_del(e->generation, "_from_model_config");
    if (!generation_has_ends(e->generation) && end != NO_TOKEN)
        json_object_set_new(e->generation, "eos_token_id", json_count(end));
    if (e->merged.settings.task == TFVK_TASK_SEQ2SEQ && t) {
        json_object_set_new(e->generation, "decoder_start_token_id",
                            json_count(tokenizer_role(t, ROLE_SEPARATOR)));
        json_object_set_new(e->generation, "eos_token_id", json_count(tokenizer_role(t, ROLE_END)));
    }
    if (e->code)
        json_object_set_new(e->generation, "use_cache", json_false());
    ARRAY_EACH (key, keys, COUNT_OF(keys) - (e->merged.settings.task != TFVK_TASK_SEQ2SEQ)) {
        json_t *id = json_object_get(e->generation, *key);
        json_object_set(e->config, *key, id ? id : json_null());
    }
}

static tfvk_status write_folder(void *context, const char *folder, tfvk_error *err)
{
    exporter *e = context;
    const tfvk_settings *s = &e->saved->blueprint.settings;
    if (e->tokenizer)
        TRY(tokenizer_export(e->tokenizer,
                             (exported_use){.frame = frame_for(e->saved, e->tokenizer),
                                            .context = s->context,
                                            .has_types = s->token_types > 1},
                             folder, err));
    if (e->code)
        TRY(file_write(path_format("%s/%s.py", folder, modeling_module(&e->merged).text).text,
                       bytes_of(e->code), err));
    TRY(json_write_file(path_format("%s/config.json", folder).text, e->config, err));
    if (json_object_size(e->generation) && !is_encoder(s))
        TRY(json_write_file(path_format("%s/" GENERATION_FILE, folder).text, e->generation, err));
    return safetensors_write(path_format("%s/model.safetensors", folder).text,
                             &(tensor_file){.tensors = e->tensors.items,
                                            .count = e->tensors.count,
                                            .source = give_values,
                                            .context = e,
                                            .format = e->format,
                                            .metadata = {"format", "pt"}},
                             err);
}

static tfvk_status describe_as_family(exporter *e, const tfvk_family **f, tfvk_error *err)
{
    const parameter_list *all = &e->saved->blueprint.parameters;
    TRY(family_write_config(&e->merged, f, &e->config, err));
    for (size_t i = 0; i < all->count; i++)
        TRY(all->items[i].is_adapter ? TFVK_OK : list_pieces(e, *f, i, err));
    return TFVK_OK;
}

static tfvk_status describe_as_code(exporter *e, tfvk_error *err)
{
    const parameter_list *all = &e->saved->blueprint.parameters;
    json_decref(e->config);
    e->config = NULL;
    e->tensors.count = e->pieces.count = 0;
    TRY(write_modeling(&e->merged, &e->code, &e->config, err));
    const uint32_t end = e->tokenizer ? tokenizer_role(e->tokenizer, ROLE_END) : NO_TOKEN;
    json_object_set_new(e->config, "separator",
                        json_integer(end == NO_TOKEN ? -1 : (json_int_t)end));
    json_object_set_new(e->config, "steps", json_count(e->saved->steps));
    LIST_EACH (p, *all) {
        const char *key =
            json_text_at(json_object_get(json_object_get(e->config, "parameters"), p->name), "key");
        if (!p->is_adapter && !(LIST_PUSH(&e->memory, e->tensors, stored_like(key, p->shape)) &&
                                LIST_PUSH(&e->memory, e->pieces,
                                          (exported_piece){.parameter = (size_t)(p - all->items)})))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

static tfvk_status export_to(exporter *e, bool as_code, const char *folder,
                             const tfvk_family **written, tfvk_error *err)
{
    // With the older files of a tokenizer, which would contradict the new ones.
    static const char *const own_files[] = {
        "config.json",       GENERATION_FILE,         "model.safetensors",
        "tokenizer.json",    "tokenizer_config.json", "special_tokens_map.json",
        "added_tokens.json", "chat_template.jinja",   NULL};
    static const char *const dtypes[PRECISION_COUNT] = {"float32", "float16", "bfloat16"};
    const blueprint *b = &e->saved->blueprint;
    block_spec plain = b->block;
    plain.adaptation = (adaptation){0};
    TRY(blueprint_make(&plain, &b->settings, false, &e->merged, err));
    if (as_code || describe_as_family(e, written, err) != TFVK_OK) {
        *written = NULL;
        TRY_IN(describe_as_code(e, err), err, "cannot export %s", e->saved->folder.text);
    }
    json_object_set_new(e->config, "torch_dtype", json_text(dtypes[e->format]));
    name_tokens(e);
    if (e->saved->class_names)
        class_names_export(e->saved->class_names, &b->settings, e->config);
    return folder_replace(folder, own_files, write_folder, e, err);
}

tfvk_status checkpoint_export(const checkpoint *saved, const tokenizer *t, precision format,
                              bool as_code, const char *folder, const tfvk_family **written,
                              tfvk_error *err)
{
    exporter e = {.saved = saved, .tokenizer = t, .format = format};
    const tfvk_status status = export_to(&e, as_code, folder, written, err);
    blueprint_free(&e.merged);
    json_decref(e.config);
    free(e.code);
    json_decref(e.generation);
    arena_free(&e.memory);
    return status;
}
