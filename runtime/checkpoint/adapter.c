#include "checkpoint/adapter.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "checkpoint/base.h"
#include "text/tokenizer.h"

#include <math.h>
#include <stdlib.h>

#define ADAPTER_TENSORS "adapter_model.safetensors"
#define PEFT_PREFIX "base_model.model."

// One of peft's tensors, and where it lies in one of our parameters.
typedef struct peft_tensor {
    piece where;
    size_t parameter;
} peft_tensor;
typedef LIST(peft_tensor) peft_tensors;

static bool list_one(peft_tensors *all, arena *memory, const char *stem, char letter, size_t index,
                     size_t first_row, tfvk_shape shape)
{
    const char *name = arena_format(memory, PEFT_PREFIX "%s.lora_%c.weight", stem, letter);
    return name && LIST_PUSH(memory, *all,
                             (peft_tensor){.where = {.wanted = stored_like(name, shape),
                                                     .first = first_row * shape.dims[1]},
                                           .parameter = index});
}

static tfvk_status list_tensors(const blueprint *b, arena *memory, peft_tensors *all,
                                tfvk_error *err)
{
    const uint32_t rank = b->block.adaptation.rank;
    LIST_EACH (p, b->parameters) {
        const adapted_pieces found =
            p->adapter ? find_adapted_pieces(&b->block, &b->settings, p) : (adapted_pieces){0};
        for (size_t i = 0, row = 0, adapter = 0; i < found.pieces.count;
             row += found.pieces.rows[i], adapter += found.has_adapter[i++]) {
            const char *stem = found.pieces.stems[i].text;
            if (!*stem)
                return FAIL_INPUT(err, "peft has no place for an adapter of %s", p->name);
            if (found.has_adapter[i] &&
                !(list_one(all, memory, stem, 'A', p->adapter, adapter * rank,
                           TFVK_SHAPE(rank, shape_cols(p->shape))) &&
                  list_one(all, memory, stem, 'B', p->adapter + 1, row,
                           TFVK_SHAPE(found.pieces.rows[i], rank))))
                return FAIL_MEMORY(err);
        }
    }
    return TFVK_OK;
}

// ---- Reading -----------------------------------------------------------------------------------

bool holds_peft_adapter(const char *folder)
{
    return path_exists(path_format("%s/" ADAPTER_CONFIG, folder).text) &&
           !path_exists(path_format("%s/model.safetensors", folder).text) &&
           !path_exists(path_format("%s/model.safetensors.index.json", folder).text);
}

static bool says_nothing(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           is_choice(json_brief(value).text, "{}|[]|none");
}

// The tensors show which modules have adapters, and dropout changes no result.
static tfvk_status read_config(json_t *config, adaptation *out, tfvk_error *err)
{
    static const char known[] =
        "peft_type|peft_version|task_type|base_model_name_or_path|revision|auto_mapping|inference_"
        "mode|r|lora_alpha|use_rslora|"
        "lora_dropout|fan_in_fan_out|target_modules|exclude_modules|layers_to_transform|layers_"
        "pattern|megatron_core|qalora_group_size|eva_config";
    if (strcmp(json_text_at(config, "peft_type"), "LORA") != 0)
        return FAIL_INPUT(err, "its peft_type is '%s', and tfvk reads only LORA",
                          json_text_at(config, "peft_type"));
    const char *key;
    json_t *value;
    json_object_foreach (config, key, value) {
        const bool leaves_base = !strcmp(key, "init_lora_weights") &&
                                 is_choice(json_brief(value).text, "true|gaussian|eva|orthogonal");
        if (!is_choice(key, known) && !says_nothing(value) && !leaves_base)
            return FAIL_INPUT(err, "it sets %s, which tfvk does not support", key);
    }
    TRY_IN(adaptation_set(out, "lora", json_brief(json_object_get(config, "r")).text, err), err,
           "r");
    TRY_IN(adaptation_set(out, "lora-alpha", json_brief(json_object_get(config, "lora_alpha")).text,
                          err),
           err, "lora_alpha");
    out->alpha *= json_switch_at(config, "use_rslora", false) ? sqrt(out->rank) : 1;
    return TFVK_OK;
}

// A model that also sees images has its text part's tensors further in.
static const stored_tensor *find_in_file(const safetensors *file, const char *name)
{
    const char *layers = strstr(name, "layers.");
    const stored_tensor *found = safetensors_find(file, name);
    return found || !layers
               ? found
               : safetensors_find(
                     file,
                     path_format("%.*slanguage_model.%s", (int)(layers - name), name, layers).text);
}

// Each kind of module that has an adapter in any layer gets one in all.
static tfvk_status find_targets(const safetensors *file, patterns *out, tfvk_error *err)
{
    LIST_EACH (t, file->tensors) {
        const char *end = strstr(t->name, ".lora_A.weight"),
                   *layer = t->name + strcspn(t->name, "0123456789");
        const char *module = layer + strspn(layer, "0123456789");
        if (end && module < end)
            TRY(patterns_add(out, text_format("*%.*s", (int)(end - module), module).text, err));
    }
    return *out->text ? TFVK_OK : FAIL_INPUT(err, "it has no tensor that ends in lora_A.weight");
}

static tfvk_status open_with_config(checkpoint *saved, json_t *config, checkpoint_source source,
                                    catalog *c, listener *warnings, tfvk_error *err)
{
    adaptation wanted = {0};
    const path file = path_format("%s/" ADAPTER_TENSORS, saved->folder.text);
    TRY_IN(read_config(config, &wanted, err), err, "%s/" ADAPTER_CONFIG, saved->folder.text);
    TRY(safetensors_open(file.text, &saved->tensors, err));
    TRY_IN(find_targets(&saved->tensors, &wanted.lora_on, err), err, "%s", file.text);
    TRY(open_base_config(saved, json_text_at(config, "base_model_name_or_path"), source, c,
                         warnings, err));
    TRY(checkpoint_open_tensors(saved->base, warnings, err));
    inherit_facts(saved);
    block_spec block = saved->base->blueprint.block;
    block.adaptation = wanted;
    saved->is_peft_adapter = true;
    return blueprint_make(&block, &saved->base->blueprint.settings, false, &saved->blueprint, err);
}

tfvk_status adapter_open_config(checkpoint *saved, checkpoint_source source, catalog *c,
                                listener *warnings, tfvk_error *err)
{
    json_t *config;
    TRY(json_read_within(path_format("%s/" ADAPTER_CONFIG, saved->folder.text).text, MIB, &config,
                         err));
    const tfvk_status status = open_with_config(saved, config, source, c, warnings, err);
    json_decref(config);
    return status;
}

static tfvk_status find_tensors(checkpoint *saved, tfvk_error *err)
{
    peft_tensors all = {0};
    bool *used = ARENA_NEW(&saved->memory, bool, saved->tensors.tensors.count);
    saved->origins = ARENA_NEW(&saved->memory, origin, saved->blueprint.parameters.count);
    TRY(used && saved->origins ? list_tensors(&saved->blueprint, &saved->memory, &all, err)
                               : FAIL_MEMORY(err));
    LIST_EACH (each, all) {
        const stored_tensor *wanted = &each->where.wanted,
                            *found = each->where.found =
                                find_in_file(&saved->tensors, wanted->name);
        if (!found)
            continue;
        if (found->rank != wanted->rank ||
            memcmp(found->dims, wanted->dims, sizeof wanted->dims) != 0)
            return FAIL_INPUT(err, "tensor %s is %s, and its base calls for %s", found->name,
                              stored_shape_text(found).text, stored_shape_text(wanted).text);
        used[found - saved->tensors.tensors.items] = true;
        if (!LIST_PUSH(&saved->memory, saved->origins[each->parameter].pieces, each->where))
            return FAIL_MEMORY(err);
    }
    LIST_EACH (t, saved->tensors.tensors)
        if (!used[t - saved->tensors.tensors.items])
            return FAIL_INPUT(err, "tensor %s is no adapter of a matrix in the layers", t->name);
    return TFVK_OK;
}

tfvk_status adapter_open_tensors(checkpoint *saved, tfvk_error *err)
{
    TRY_IN(find_tensors(saved, err), err, "%s/" ADAPTER_TENSORS, saved->folder.text);
    if (!folder_has_tokenizer(saved->folder.text))
        saved->folder = saved->base->folder;
    return inherit_tensors(saved, err);
}

// ---- Writing -----------------------------------------------------------------------------------

typedef struct adapter_writer {
    const checkpoint *saved;
    precision format;
    peft_tensors all;
    arena memory;
} adapter_writer;

static tfvk_status give_values(void *context, size_t index, float *values, tfvk_error *err)
{
    const adapter_writer *w = context;
    const peft_tensor *t = &w->all.items[index];
    return origin_read(&w->saved->origins[t->parameter], t->where.first, t->where.wanted.count,
                       values, err);
}

static json_t *peft_config(const adapter_writer *w)
{
    const adaptation *a = &w->saved->blueprint.block.adaptation;
    const checkpoint *base = w->saved->base;
    const char *name = json_text_at(w->saved->base_identity, "name");
    const bool is_from_hub = strstr(base->folder.text, "snapshots") && !path_exists(name);
    json_t *modules = json_array();
    for (size_t i = 0; i < w->all.count; i += 2) {
        const char *stem = w->all.items[i].where.wanted.name + strlen(PEFT_PREFIX);
        json_array_append_new(modules, json_stringn(stem, strlen(stem) - strlen(".lora_A.weight")));
    }
    bool is_transposed = false;
    ARRAY_EACH (each, base->origins, base->blueprint.parameters.count)
        is_transposed |= each->flags & TFVK_TRANSPOSED;
    return json_pack("{s:s, s:s?, s:o, s:i, s:o, s:o, s:b}", "peft_type", "LORA", "task_type",
                     w->saved->blueprint.settings.task == TFVK_TASK_CAUSAL ? "CAUSAL_LM" : NULL,
                     "base_model_name_or_path",
                     json_text(is_from_hub ? name : json_text_at(w->saved->base_identity, "path")),
                     "r", a->rank, "lora_alpha", json_number(a->alpha), "target_modules", modules,
                     "fan_in_fan_out", is_transposed);
}

static tfvk_status write_folder(void *context, const char *folder, tfvk_error *err)
{
    adapter_writer *w = context;
    stored_tensor *tensors = ARENA_NEW(&w->memory, stored_tensor, w->all.count);
    for (size_t i = 0; tensors && i < w->all.count; i++)
        tensors[i] = w->all.items[i].where.wanted;
    json_t *config = peft_config(w);
    const tfvk_status status =
        tensors ? json_write_file(path_format("%s/" ADAPTER_CONFIG, folder).text, config, err)
                : FAIL_MEMORY(err);
    json_decref(config);
    TRY(status);
    return safetensors_write(path_format("%s/" ADAPTER_TENSORS, folder).text,
                             &(tensor_file){.tensors = tensors,
                                            .count = w->all.count,
                                            .source = give_values,
                                            .context = w,
                                            .format = w->format,
                                            .metadata = {"format", "pt"}},
                             err);
}

tfvk_status adapter_export(const checkpoint *saved, precision format, const char *folder,
                           tfvk_error *err)
{
    static const char *const own_files[] = {ADAPTER_CONFIG, ADAPTER_TENSORS, NULL};
    const blueprint *b = &saved->blueprint;
    if (!b->block.adaptation.rank)
        return FAIL_INPUT(err, "--adapter needs a model that was trained with --lora");
    if (!saved->base || !saved->base->family || b->block.base_plugin ||
        b->block.plugin != saved->base->blueprint.block.plugin)
        return FAIL_INPUT(err, "peft's adapters are for an unchanged model of Hugging Face's; "
                               "leave --adapter out to merge them");
    LIST_EACH (p, b->parameters)
        if (!p->is_adapter && !saved->origins[p - b->parameters.items].is_in_base)
            return FAIL_INPUT(
                err, "%s was trained too, and an adapter would lose that; leave --adapter out",
                p->name);
    adapter_writer w = {.saved = saved, .format = format};
    tfvk_status status = list_tensors(b, &w.memory, &w.all, err);
    if (status == TFVK_OK)
        status = folder_replace(folder, own_files, write_folder, &w, err);
    arena_free(&w.memory);
    return status;
}

// ---- Merging -----------------------------------------------------------------------------------

// Where the A of a weight's row starts, in rows of its first adapter; or SIZE_MAX if it has none.
static size_t first_row_of_a(const adapted_pieces *found, const parameter *weight, uint32_t rank,
                             size_t row)
{
    if (weight->shape.rank == 3)
        return row / weight->shape.dims[1] * rank;
    size_t part = 0, adapter = 0;
    for (; row >= found->pieces.rows[part]; adapter += found->has_adapter[part++])
        row -= found->pieces.rows[part];
    return found->has_adapter[part] ? adapter * rank : SIZE_MAX;
}

tfvk_status read_merged(const checkpoint *saved, size_t index, size_t first, size_t count,
                        float *values, tfvk_error *err)
{
    const blueprint *b = &saved->blueprint;
    const parameter *weight = &b->parameters.items[index];
    TRY(origin_read(&saved->origins[index], first, count, values, err));
    if (!weight->adapter)
        return TFVK_OK;
    const uint32_t rank = b->block.adaptation.rank;
    const size_t cols = shape_cols(weight->shape), rows = count / cols,
                 a_count = shape_elements(b->parameters.items[weight->adapter].shape);
    const adapted_pieces found = find_adapted_pieces(&b->block, &b->settings, weight);
    float *down = calloc(a_count + rows * rank, sizeof *down);
    tfvk_status status = down ? origin_read(&saved->origins[weight->adapter], 0, a_count, down, err)
                              : FAIL_MEMORY(err);
    if (status == TFVK_OK)
        status = origin_read(&saved->origins[weight->adapter + 1], first / cols * rank, rows * rank,
                             down + a_count, err);
    for (size_t row = 0; status == TFVK_OK && row < rows; row++) {
        const size_t a_row = first_row_of_a(&found, weight, rank, first / cols + row);
        for (size_t k = 0; a_row != SIZE_MAX && k < rank; k++) {
            const float factor =
                down[a_count + row * rank + k] * (float)(b->block.adaptation.alpha / rank);
            for (size_t col = 0; col < cols; col++)
                values[row * cols + col] += factor * down[(a_row + k) * cols + col];
        }
    }
    free(down);
    return status;
}
