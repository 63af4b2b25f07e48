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
static tfvk_status parse_option(const char *key, const json_t *value, block_spec *spec,
                                tfvk_error *err)
{
    const int index = block_option_index(spec, key);
    if (index < 0)
        return FAIL_INPUT(err, "block %s has no such option", spec->plugin->block.name);

    return block_option_parse(spec, index, json_brief(value).text, err);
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

    return settings_parse(draft, which, json_brief(value).text, err);
}

// Dropout stays 0, as it is for these models outside training.
static tfvk_status import_config(const json_t *config, catalog *c, blueprint *out,
                                 const importer **from, tfvk_error *err)
{
    settings_draft draft = settings_defaults();
    block_spec spec;
    tfvk_settings settings;
    TRY(importer_for(config, from, err));
    TRY((*from)->read_settings(config, &draft, err));
    TRY(block_spec_parse(c, (*from)->block, &spec, &draft, err));
    TRY(settings_finish(&draft, &settings, err));
    return blueprint_make(&spec, &settings, false, out, err);
}

tfvk_status config_parse(const json_t *config, catalog *c, blueprint *out, const importer **from,
                         tfvk_error *err)
{
    *out = (blueprint){0};
    *from = NULL;
    if (json_object_get(config, "model_type"))
        return import_config(config, c, out, from, err);
    if (strcmp(json_text_at(config, "format"), "tfvk") != 0)
        return FAIL_INPUT(
            err,
            "not a tfvk checkpoint: it lacks \"format\": \"tfvk\", and Hugging Face's model_type");
    TRY(json_check_version(config, CHECKPOINT_FORMAT_VERSION, err));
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
