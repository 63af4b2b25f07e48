// config.json: a block, its options and the settings.
#include "checkpoint/checkpoint.h"
#include "checkpoint/family.h"

#include <string.h>

json_t *config_json(const blueprint *b)
{
    json_t *config = json_pack("{s:s, s:i, s:s, s:o}", "format", "tfvk", "format_version",
                               CHECKPOINT_FORMAT_VERSION, "block", b->block.plugin->block.name,
                               "options", block_options_json(&b->block));
    for (const setting *s = all_settings; s < all_settings + SETTING_COUNT; s++)
        if (b->settings.classes || strcmp(s->name, "classes") != 0)
            json_object_set_new(config, s->name, setting_json(s, &b->settings));
    if (b->block.base_plugin) {
        const block_spec base = base_of(&b->block);
        json_object_set_new(config, "grafted_into",
                            json_pack("{s:s, s:o}", "block", base.plugin->block.name, "options",
                                      block_options_json(&base)));
    }
    if (is_adapted(&b->block.adaptation))
        json_object_set_new(config, "adaptation", adaptation_json(&b->block.adaptation));
    return config;
}

// Values go through the parsers that flags use, so that both have one set of rules.
static tfvk_status parse_option(const char *key, const json_t *value, block_spec *spec,
                                tfvk_error *err)
{
    const int index = block_option_index(spec, key);
    if (index < 0)
        return FAIL_INPUT(err,
                          "block %s has no such option; if it was saved with another plugin of "
                          "that name, give that as --block",
                          spec->plugin->block.name);

    return block_option_parse(
        spec, index, json_is_string(value) ? json_string_value(value) : json_brief(value).text,
        err);
}

static tfvk_status parse_setting(const char *key, const json_t *value, settings_draft *draft,
                                 tfvk_error *err)
{
    if (is_choice(key, "format|format_version|block|options|labels|framing|trained_on|steps|base|"
                       "grafted_into|adaptation"))
        return TFVK_OK;
    const setting *which = setting_named(key);
    if (!which)
        return FAIL_INPUT(err, "this tfvk has no such setting");

    return settings_parse(draft, which, json_brief(value).text, err);
}

// A user's block may have a family's name. The options tell which of them saved the config.
static const plugin *owner_of(const catalog *c, const plugin *newest, json_t *options)
{
    const plugin *owner = newest;
    const char *key;
    json_t *value;
    LIST_EACH (p, c->plugins) {
        bool fits = names_match((*p)->block.name, newest->block.name);
        json_object_foreach (options, key, value)
            fits = fits && block_option_index(&(block_spec){.plugin = *p}, key) >= 0;
        owner = fits ? *p : owner;
    }
    return owner;
}

static tfvk_status parse_block(const json_t *config, catalog *c, block_spec *spec, tfvk_error *err)
{
    const char *name = json_string_value(json_object_get(config, "block"));
    json_t *options = json_object_get(config, "options");
    if (!name || (options && !json_is_object(options)))
        return FAIL_INPUT(err, "\"block\" must be a name, and \"options\" an object");

    const plugin *p;
    TRY(catalog_find_any(c, name, &p, err));
    // Up to 0.2, that example had the name of a family, which has no such option.
    if (!strcmp(name, "llama") && json_object_get(options, "group") &&
        plugin_is_family(owner_of(c, p, options)))
        TRY(catalog_find_any(c, "grouped-attention", &p, err));
    TRY(block_spec_defaults(owner_of(c, p, options), spec, err));
    const tfvk_block *block = &spec->plugin->block;
    for (uint32_t i = 0; i < block->option_count; i++)
        if (block->options[i].earlier_value)
            TRY_IN(block_option_parse(spec, (int)i, block->options[i].earlier_value, err), err,
                   "the earlier value of option %s", block->options[i].name);
    const char *key;
    json_t *value;
    json_object_foreach (options, key, value)
        TRY_IN(parse_option(key, value, spec, err), err, "option %s", key);
    return TFVK_OK;
}

tfvk_status config_parse(const json_t *config, catalog *c, listener *warnings, blueprint *out,
                         const tfvk_family **from, tfvk_error *err)
{
    const plugin *p;
    *out = (blueprint){0};
    *from = NULL;
    if (json_object_get(config, "model_type")) {
        TRY(family_find(c, config, &p, from, err));
        return family_read_config(p, *from, config, warnings, out, err);
    }
    if (strcmp(json_text_at(config, "format"), "tfvk") != 0)
        return FAIL_INPUT(
            err,
            "not a tfvk checkpoint: it lacks \"format\": \"tfvk\", and Hugging Face's model_type");
    TRY(json_check_version(config, CHECKPOINT_FORMAT_VERSION, err));
    block_spec spec, base;
    TRY(parse_block(config, c, &spec, err));
    if (json_object_get(config, "grafted_into")) {
        TRY_IN(parse_block(json_object_get(config, "grafted_into"), c, &base, err), err,
               "grafted_into");
        set_base(&spec, &base);
    }
    settings_draft draft = settings_defaults();
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(config, "adaptation"), key, value)
        TRY_IN(adaptation_set(
                   &spec.adaptation, key,
                   json_is_string(value) ? json_string_value(value) : json_brief(value).text, err),
               err, "adaptation");
    json_object_foreach ((json_t *)config, key, value)
        TRY_IN(parse_setting(key, value, &draft, err), err, "%s", key);

    tfvk_settings settings;
    TRY(settings_finish(&draft, &settings, err));
    return blueprint_make(&spec, &settings, false, out, err);
}
