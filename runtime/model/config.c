// config.json: a block, its options and the settings.
#include "model/checkpoint.h"

#include <string.h>

json_t *config_json(const blueprint *b)
{
    json_t *config = json_pack("{s:s, s:i, s:s, s:o}", "format", "tfvk", "format_version",
                               CHECKPOINT_FORMAT_VERSION, "block", b->block.plugin->block.name,
                               "options", block_options_json(&b->block));
    for (const setting *s = all_settings; s < all_settings + SETTING_COUNT; s++)
        json_object_set_new(config, s->name, setting_json(s, &b->settings));
    return config;
}

// Values go through the parsers that flags use, so that both have one set of rules.
static tfvk_status as_text(const json_t *value, label *out, tfvk_error *err)
{
    if (json_is_string(value))
        *out = text_format("%s", json_string_value(value));
    else if (json_is_number(value))
        *out = text_number(json_number_value(value));
    else if (json_is_boolean(value))
        *out = text_format(json_is_true(value) ? "true" : "false");
    else
        return FAIL_INPUT(err, "it is not a number, a string, true or false");
    return TFVK_OK;
}

static tfvk_status parse_option(const char *key, const json_t *value, block_spec *spec,
                                tfvk_error *err)
{
    const int index = block_option_index(spec, key);
    if (index < 0)
        return FAIL_INPUT(err, "block %s has no such option", spec->plugin->block.name);
    label text;
    TRY(as_text(value, &text, err));
    return block_option_parse(spec, index, text.text, err);
}

static tfvk_status parse_setting(const char *key, const json_t *value, settings_draft *draft,
                                 tfvk_error *err)
{
    if (!strcmp(key, "format") || !strcmp(key, "format_version") || !strcmp(key, "block") ||
        !strcmp(key, "options"))
        return TFVK_OK;
    const setting *which = setting_named(key);
    if (!which)
        return FAIL_INPUT(err, "this tfvk has no such setting");
    label text;
    TRY(as_text(value, &text, err));
    return settings_parse(draft, which, text.text, err);
}

static tfvk_status check_format(const json_t *config, tfvk_error *err)
{
    const char *format = json_string_value(json_object_get(config, "format"));
    const json_t *version = json_object_get(config, "format_version");
    if (!format || strcmp(format, "tfvk") != 0)
        return FAIL_INPUT(err, "not a tfvk checkpoint: it lacks \"format\": \"tfvk\"");
    if (json_number_value(version) > CHECKPOINT_FORMAT_VERSION)
        return FAIL_INPUT(err, "format_version %g is newer than this tfvk reads (%d); update tfvk",
                          json_number_value(version), CHECKPOINT_FORMAT_VERSION);
    if (json_number_value(version) != CHECKPOINT_FORMAT_VERSION)
        return FAIL_INPUT(err, "format_version is missing, or no version");
    return TFVK_OK;
}

tfvk_status config_parse(const json_t *config, const catalog *c, blueprint *out, tfvk_error *err)
{
    *out = (blueprint){0};
    TRY(check_format(config, err));
    const char *name = json_string_value(json_object_get(config, "block"));
    json_t *options = json_object_get(config, "options");
    if (!name || (options && !json_is_object(options)))
        return FAIL_INPUT(err, "\"block\" must be a name, and \"options\" an object");

    const plugin *p;
    block_spec spec;
    settings_draft draft = settings_defaults();
    TRY(catalog_find(c, name, &p, err));
    TRY(block_spec_defaults(p, &spec, err));
    const char *key;
    json_t *value;
    json_object_foreach (options, key, value)
        TRY_IN(parse_option(key, value, &spec, err), err, "option %s", key);
    json_object_foreach ((json_t *)config, key, value)
        TRY_IN(parse_setting(key, value, &draft, err), err, "%s", key);

    tfvk_settings settings;
    TRY(settings_finish(&draft, &settings, err));
    return blueprint_make(&spec, &settings, false, out, err);
}
