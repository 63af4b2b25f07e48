#include "blocks/modules.h"

#include "blocks/settings.h"
#include "blocks/task.h"

label numbered(const char *pattern, char mark, uint32_t number)
{
    const char *at = strchr(pattern, mark);
    return at ? text_format("%.*s%u%s", (int)(at - pattern), pattern, number, at + 1)
              : text_format("%s", pattern);
}

const char *after_module(const tfvk_module *rule, const char *name, uint32_t layer)
{
    const label module = numbered(rule->ours, '#', layer - 1);
    return strncmp(name, module.text, strlen(module.text)) ? NULL : name + strlen(module.text);
}

static uint64_t size_named(const block_spec *spec, const tfvk_settings *settings, const char *name,
                           uint64_t otherwise)
{
    const int option = name ? block_option_index(spec, name) : -1;
    int64_t share = option < 0 ? 0 : (int64_t)spec->values[option].number;
    if (option < 0 && name && setting_named(name))
        parse_integer(setting_text(setting_named(name), settings).text, 0, UINT32_MAX, &share,
                      &(tfvk_error){0});
    return share > 0 ? (uint64_t)share : otherwise;
}

module_pieces pieces_by_rule(const block_spec *spec, const tfvk_settings *settings,
                             const tfvk_module *rule, uint32_t layer, uint32_t rows)
{
    module_pieces pieces = {0};
    uint64_t shares[TFVK_MAX_PIECES], total = 0;
    for (; pieces.count < TFVK_MAX_PIECES && rule->theirs[pieces.count]; pieces.count++)
        total += shares[pieces.count] =
            size_named(spec, settings, rule->shares[pieces.count], pieces.count ? *shares : 1);
    if (!total || rows % total)
        return (module_pieces){0};
    for (uint32_t i = 0; i < pieces.count; i++) {
        pieces.rows[i] = (uint32_t)(rows / total * shares[i]);
        pieces.stems[i] = numbered(rule->theirs[i], '#', layer - 1);
    }
    return pieces;
}

module_pieces pieces_of_weight(const block_spec *spec, const tfvk_settings *settings,
                               const char *name, uint32_t layer, uint32_t rows)
{
    const block_spec owner = base_of(spec);
    LIST_EACH (f, owner.plugin->families) {
        const bool is_for_encoders = strstr(f->fixed, "task=") != NULL;
        for (const tfvk_module *rule = f->modules;
             rule->ours && is_for_encoders == is_encoder(settings); rule++) {
            const char *rest = after_module(rule, name, layer);
            const module_pieces pieces = rest && !strcmp(rest, ".weight")
                                             ? pieces_by_rule(&owner, settings, rule, layer, rows)
                                             : (module_pieces){0};
            if (pieces.count)
                return pieces;
        }
    }
    return (module_pieces){.count = 1, .rows = {rows}};
}
