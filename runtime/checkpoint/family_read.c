#include "checkpoint/family.h"

#include "checkpoint/classes.h"
#include "generate/generation.h"

// Keys that any config may have. Generation's are read apart.
#define COMMON_KEYS                                                                                \
    "model_type|architectures|transformers_version|torch_dtype|dtype|_name_or_path|use_cache|"     \
    "initializer_range|id2label|label2id|_num_labels|num_labels|problem_type|finetuning_task|"     \
    "task_specific_params|tokenizer_class|return_dict|output_attentions|output_hidden_states|"     \
    "output_past|gradient_checkpointing|chunk_size_feed_forward|_attn_implementation_autoset|"     \
    "attn_implementation|_attn_implementation|transformers.js_config|torchscript|use_bfloat16|"    \
    "tf_legacy_loss|tie_encoder_decoder|cross_attention_hidden_size|prefix|sep_token_id|"          \
    "unsloth_version|unsloth_fixed|is_causal"
#define REFUSED_KEYS                                                                               \
    "quantization_config|auto_map|add_cross_attention|pruned_heads|is_encoder_decoder|per_layer_"  \
    "config"

typedef struct reading {
    const tfvk_family *family;
    json_t *config;
    block_spec spec;
    settings_draft draft;
} reading;

static const char *architecture_of(const json_t *config)
{
    return json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
}

const tfvk_family *family_for_classifier(const plugin *owner, const tfvk_family *f)
{
    LIST_EACH (other, owner->families)
        if (!strcmp(other->model_type, f->model_type) && strstr(other->fixed, "task=classify"))
            return other;
    return f;
}

void family_take_text_part(const catalog *c, json_t **config)
{
    json_t *inner = json_object_get(*config, "text_config"), *value;
    const char *key;
    LIST_EACH (p, c->plugins) {
        LIST_EACH (f, (*p)->families) {
            if (!json_is_object(inner) || !*f->text_part_of ||
                strcmp(f->text_part_of, json_text_at(*config, "model_type")) != 0)
                continue;
            json_object_foreach (*config, key, value)
                if (is_choice(key, REFUSED_KEYS "|tie_word_embeddings") &&
                    !json_object_get(inner, key))
                    json_object_set(inner, key, value);
            json_object_set_new(inner, "model_type", json_text(f->model_type));
            json_incref(inner);
            json_decref(*config);
            *config = inner;
            return;
        }
    }
}

tfvk_status family_find(const catalog *c, const json_t *config, const plugin **owner,
                        const tfvk_family **out, tfvk_error *err)
{
    const char *type = json_text_at(config, "model_type"), *architecture = architecture_of(config);
    *out = NULL;
    error_set(err, TFVK_ERR_INPUT, "its model_type is '%s', and tfvk reads", type);
    LIST_EACH (p, c->plugins) {
        LIST_EACH (f, (*p)->families) {
            const bool repeats_type =
                f > (*p)->families.items && !strcmp(f[-1].model_type, f->model_type);
            if (!repeats_type)
                error_append(err, " %s,", f->model_type);
            if (!strcmp(f->model_type, type) &&
                (!repeats_type || (architecture && is_choice(architecture, f->architectures)))) {
                *owner = *p;
                *out = f;
            }
        }
    }
    error_append(err, " and any that a plugin in --block declares");
    return *out ? TFVK_OK : TFVK_ERR_INPUT;
}

label their_value(const char *values, uint32_t index)
{
    const label pair = choice_name(values, index);
    return text_format("%.*s", (int)strcspn(pair.text, "="), pair.text);
}

label our_value(const char *values, uint32_t index)
{
    const label pair = choice_name(values, index);
    const char *sign = strchr(pair.text, '=');
    return text_format("%s", sign ? sign + 1 : pair.text);
}

// ---- One key -----------------------------------------------------------------------------------

// A name that is there as null gives way to one with a value.
static tfvk_status find_value(const json_t *config, const tfvk_key *key, label *name,
                              json_t **value, tfvk_error *err)
{
    *name = choice_name(key->theirs, 0);
    *value = NULL;
    for (uint32_t i = 0; *choice_name(key->theirs, i).text; i++) {
        const label alias = choice_name(key->theirs, i);
        json_t *other = json_at_path(config, alias.text);
        if (other && (!*value || json_is_null(*value))) {
            *name = alias;
            *value = other;
        } else if (other && !json_is_null(other) &&
                   strcmp(json_brief(other).text, json_brief(*value).text) != 0) {
            return FAIL_INPUT(err, "%s is %s and %s is %s, which mean the same; remove one",
                              name->text, json_brief(*value).text, alias.text,
                              json_brief(other).text);
        }
    }
    return TFVK_OK;
}

static tfvk_status set_ours(reading *r, const char *ours, const char *text, tfvk_error *err)
{
    const int index = block_option_index(&r->spec, ours);
    if (index < 0 && !setting_named(ours))
        return FAIL_INPUT(err, "its plugin maps it to '%s', which is no option or setting", ours);
    return index < 0 ? settings_parse(&r->draft, setting_named(ours), text, err)
                     : block_option_parse(&r->spec, index, text, err);
}

static tfvk_status translate(const char *values, label *text, tfvk_error *err)
{
    error_set(err, TFVK_ERR_INPUT, "it is %s, and tfvk supports", text->text);
    for (uint32_t i = 0; *their_value(values, i).text; i++) {
        if (!strcmp(their_value(values, i).text, text->text)) {
            *text = our_value(values, i);
            return TFVK_OK;
        }
        error_append(err, "%s %s", i ? "," : " only", their_value(values, i).text);
    }
    return TFVK_ERR_INPUT;
}

// In its shortest form, which then repeats.
static void shorten_pattern(char *letters)
{
    size_t period = 1;
    while (letters[period] && strncmp(letters, letters + period, strlen(letters + period)) != 0)
        period++;
    letters[period] = '\0';
}

static tfvk_status read_layers(reading *r, const tfvk_key *key, const json_t *list,
                               const char *choices, tfvk_error *err)
{
    const uint32_t layers = r->draft.values.layers;
    const bool has_numbers = key->flags & TFVK_KEY_LAYER_LIST;
    if (!json_is_array(list) || !layers || (!has_numbers && json_array_size(list) != layers))
        return FAIL_INPUT(err, "it is not a list %s of the %u layers",
                          has_numbers ? "of some" : "with an item for each", layers);
    char letters[MAX_PATTERN + 1] = "";
    memset(letters, *choices, layers);
    JSON_EACH (item, list) {
        uint32_t chosen = 1;
        int64_t layer = (int64_t)item_index;
        TRY(has_numbers ? parse_integer(json_brief(item).text, 0, INT32_MAX, &layer, err)
                        : parse_choice(json_brief(item).text, choices, &chosen, err));
        if (layer < layers)
            letters[layer] = *choice_name(choices, chosen).text;
    }
    shorten_pattern(letters);
    return set_ours(r, key->ours, letters, err);
}

static tfvk_status read_value(reading *r, const tfvk_key *key, const json_t *value, tfvk_error *err)
{
    const int index = key->ours ? block_option_index(&r->spec, key->ours) : -1;
    const tfvk_option_desc *option = index < 0 ? NULL : &r->spec.plugin->block.options[index];
    const bool is_given = value && !json_is_null(value);
    if (json_is_null(value) && key->if_unset)
        return TFVK_OK;
    if (json_is_null(value) && key->ours && key->if_null)
        return *key->if_null ? set_ours(r, key->ours, key->if_null, err) : TFVK_OK;
    if (is_given && option && option->type == TFVK_OPTION_PATTERN)
        return read_layers(r, key, value, option->choices, err);
    if (!is_given && !key->usual)
        return TFVK_OK;
    label text = is_given ? json_brief(value) : text_format("%s", key->usual);
    TRY(key->values ? translate(key->values, &text, err) : TFVK_OK);
    return key->ours ? set_ours(r, key->ours, text.text, err) : TFVK_OK;
}

// ---- Keys that the family does not read --------------------------------------------------------

// Whether it reads this name, or with `within` anything inside it.
static bool is_read(const tfvk_family *f, const char *name, bool within)
{
    const size_t length = strlen(name);
    for (const tfvk_key *key = f->keys; key->theirs; key++) {
        for (uint32_t i = 0; *choice_name(key->theirs, i).text; i++) {
            const label own = choice_name(key->theirs, i);
            if (!strncmp(own.text, name, length) && own.text[length] == (within ? '.' : '\0'))
                return true;
        }
    }
    return false;
}

// An object such as rope_scaling is all mathematics, so nothing in it may be passed over.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the family's longest name
static tfvk_status check_members(const tfvk_family *f, const char *name, json_t *object,
                                 tfvk_error *err)
{
    const char *member;
    json_t *value;
    if (!json_is_null(object) && !json_is_object(object))
        return FAIL_INPUT(err, "%s is not an object", name);
    json_object_foreach (object, member, value) {
        const label whole = text_format("%s.%s", name, member);
        if (is_read(f, whole.text, true))
            TRY(check_members(f, whole.text, value, err));
        else if (!json_is_null(value) && !is_read(f, whole.text, false))
            return FAIL_INPUT(err, "it sets %s, which tfvk does not support", whole.text);
    }
    return TFVK_OK;
}

static tfvk_status check_other_keys(const reading *r, listener *warnings, tfvk_error *err)
{
    const tfvk_family *f = r->family;
    const bool is_causal = r->draft.values.task == TFVK_TASK_CAUSAL;
    if (json_object_get(r->config, "is_causal") &&
        json_is_true(json_object_get(r->config, "is_causal")) != is_causal)
        return FAIL_INPUT(err,
                          "it sets is_causal to %s, which tfvk does not support for a %s model",
                          json_brief(json_object_get(r->config, "is_causal")).text, f->model_type);
    tfvk_error unknown = {0};
    const char *name;
    json_t *value;
    json_object_foreach (r->config, name, value) {
        if (is_read(f, name, true))
            TRY(check_members(f, name, value, err));
        else if (is_choice(name, REFUSED_KEYS) && (json_is_true(value) || json_object_size(value)))
            return FAIL_INPUT(err, "it sets %s, which tfvk does not support", name);
        else if (!json_is_null(value) && !is_read(f, name, false) && !is_generation_key(name) &&
                 !is_choice(name, COMMON_KEYS) && !is_choice(name, REFUSED_KEYS) &&
                 !is_choice(name, f->harmless_keys))
            error_append(&unknown, "%s%s", *unknown.message ? ", " : "", name);
    }
    if (*unknown.message)
        tell_warning(warnings, "config.json has keys that a %s model does not use: %s",
                     f->model_type, unknown.message);
    return TFVK_OK;
}

tfvk_status family_read_config(const plugin *owner, const tfvk_family *f, const json_t *config,
                               listener *warnings, blueprint *out, tfvk_error *err)
{
    *out = (blueprint){0};
    reading r = {.family = f, .config = (json_t *)config, .draft = settings_defaults()};
    const char *architecture = architecture_of(config);
    if (architecture)
        TRY_IN(parse_choice(architecture, f->architectures, &(uint32_t){0}, err), err,
               "its architecture is not supported");
    TRY(block_spec_start(owner, &r.spec, &r.draft, err));
    TRY(block_spec_set(&r.spec, f->fixed, &r.draft, err));
    for (const tfvk_key *key = f->keys; key->theirs; key++) {
        label name;
        json_t *value;
        TRY(find_value(config, key, &name, &value, err));
        TRY_IN(read_value(&r, key, value, err), err, "%s", name.text);
    }
    TRY(check_other_keys(&r, warnings, err));
    if (r.draft.values.task == TFVK_TASK_CLASSIFY) {
        TRY(their_class_count(config, &r.draft.values.classes, err));
        r.draft.values.tie_embeddings = false; // It has no head that the key could mean.
    }
    tfvk_settings settings;
    TRY(settings_finish(&r.draft, &settings, err));
    return blueprint_make(&r.spec, &settings, false, out, err);
}

label family_training_keys(const tfvk_family *f, const json_t *config)
{
    label all = {""};
    for (const tfvk_key *key = f->keys; key->theirs; key++) {
        label name;
        json_t *value;
        find_value(config, key, &name, &value, &(tfvk_error){0});
        if (key->flags & TFVK_KEY_TRAINING && json_number_value(value) != 0)
            all = text_format("%s%s%s %s", all.text, *all.text ? ", " : "", name.text,
                              json_brief(value).text);
    }
    return all;
}
