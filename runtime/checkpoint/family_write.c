#include "checkpoint/checkpoint.h"
#include "checkpoint/classes.h"
#include "checkpoint/family.h"

// A number or a truth value, if it reads as one.
static json_t *value_of_text(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return value ? value : json_text(text);
}

static json_t *layers_json(const blueprint *b, const tfvk_key *key, const tfvk_option_desc *option,
                           const option_value *value)
{
    json_t *list = json_array();
    for (uint32_t layer = 0; layer < b->settings.layers; layer++) {
        const uint32_t chosen = (uint32_t)option_number_in(option, value, layer, 1) - 1;
        if (!(key->flags & TFVK_KEY_LAYER_LIST))
            json_array_append_new(list, value_of_text(choice_name(option->choices, chosen).text));
        else if (chosen)
            json_array_append_new(list, json_count(layer));
    }
    return list;
}

// NULL for an option that is unset.
static json_t *our_json(const blueprint *b, const tfvk_key *key)
{
    const int index = block_option_index(&b->block, key->ours);
    if (index < 0 || !b->block.values[index].set) {
        const char *name = index < 0 ? key->ours : key->if_unset;
        return name && setting_named(name) ? setting_json(setting_named(name), &b->settings) : NULL;
    }
    const tfvk_option_desc *option = &b->block.plugin->block.options[index];
    const option_value *value = &b->block.values[index];

    if (option->type == TFVK_OPTION_PATTERN)
        return layers_json(b, key, option, value);
    return option->type == TFVK_OPTION_CHOICE
               ? value_of_text(choice_name(option->choices, (uint32_t)value->number).text)
               : option_json(option, value);
}

// NULL to leave the key out. A value that they lack is left out too, and found on reading back.
static json_t *their_json(const blueprint *b, const tfvk_key *key)
{
    if (!key->ours)
        return key->flags & TFVK_KEY_TRAINING ? json_real(0) : NULL;
    json_t *ours = our_json(b, key);
    const label text = ours ? json_brief(ours) : (label){""};
    const bool is_null = key->if_null && !strcmp(text.text, key->if_null);
    if (!is_null && !key->values)
        return ours;
    json_decref(ours);
    for (uint32_t i = 0; !is_null && *our_value(key->values, i).text; i++)
        if (!strcmp(our_value(key->values, i).text, text.text))
            return value_of_text(their_value(key->values, i).text);
    return is_null ? json_null() : NULL;
}

static void set_at_path(json_t *object, const char *keys, json_t *value)
{
    for (size_t length; keys[length = strcspn(keys, ".")]; keys += length + 1) {
        if (!json_object_getn(object, keys, length))
            json_object_setn_new(object, keys, length, json_object());
        object = json_object_getn(object, keys, length);
    }
    json_object_set(object, keys, value);
}

static json_t *their_config(const blueprint *b, const tfvk_family *f)
{
    json_t *config = json_pack("{s:[s], s:s}", "architectures",
                               choice_name(f->architectures, 0).text, "model_type", f->model_type);
    for (const tfvk_key *key = f->keys; key->theirs; key++) {
        const label name = choice_name(key->theirs, 0);
        json_t *value = their_json(b, key);
        // An object such as rope_scaling is there only if it says something.
        if (value &&
            !(strchr(name.text, '.') && key->usual && !strcmp(json_brief(value).text, key->usual)))
            set_at_path(config, name.text, value);
        json_decref(value);
    }
    if (b->settings.classes)
        class_names_export(NULL, &b->settings, config);
    return config;
}

// Adds to the message the members of `ours` that differ, and counts them.
static size_t name_differences(json_t *ours, json_t *theirs, size_t count, tfvk_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (ours, key, value) {
        json_t *other = json_object_get(theirs, key);
        if (!json_is_object(value) && !is_choice(key, "dropout|init_std") &&
            !json_equal(value, other))
            error_append(err, "%s %s=%s", count++ ? "," : "", key, json_brief(value).text);
    }
    return count;
}

// Reading the config back must give the same mathematics.
static tfvk_status check_read_back(const blueprint *b, const tfvk_family *f, const json_t *config,
                                   size_t *differences, tfvk_error *err)
{
    blueprint back;
    tfvk_status status = family_read_config(b->block.plugin, f, config, NULL, &back, err);
    *differences = status == TFVK_OK ? 0 : SETTING_COUNT;
    if (status == TFVK_OK) {
        json_t *ours = config_json(b), *theirs = config_json(&back);
        error_set(err, TFVK_ERR_INPUT, "transformers' %s cannot have", f->model_type);
        *differences = name_differences(ours, theirs, 0, err);
        if (back.traits.fingerprint != b->traits.fingerprint)
            *differences = name_differences(json_object_get(ours, "options"),
                                            json_object_get(theirs, "options"), *differences, err);
        status = *differences || back.traits.fingerprint != b->traits.fingerprint ? TFVK_ERR_INPUT
                                                                                  : TFVK_OK;
        json_decref(ours);
        json_decref(theirs);
    } else {
        error_prefix(err, "as transformers' %s", f->model_type);
    }
    blueprint_free(&back);
    return status;
}

tfvk_status family_write_config(const blueprint *b, const tfvk_family **f, json_t **out,
                                tfvk_error *err)
{
    const plugin *p = b->block.plugin;
    size_t fewest = SIZE_MAX, differences;
    error_set(err, TFVK_ERR_INPUT,
              "transformers has no model that computes what block %s does, as "
              "far as its plugin declares; `tfvk blocks` shows those that have one",
              p->block.name);
    ARRAY_EACH (each, p->families.items, b->block.base_plugin ? 0 : p->families.count) {
        tfvk_error reason;
        *f = each;
        *out = their_config(b, each);
        if (check_read_back(b, each, *out, &differences, &reason) == TFVK_OK)
            return TFVK_OK;
        json_decref(*out);
        if (differences < fewest) {
            fewest = differences;
            *err = reason;
        }
    }
    *out = NULL;
    return TFVK_ERR_INPUT;
}
