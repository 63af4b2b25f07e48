#include "job/model_specs.h"

#include "base/native.h"
#include "base/numbers.h"
#include "checkpoint/base.h"
#include "config/value_lists.h"
#include "job/pretrained.h"

#include <math.h>

#define BASELINE "standard"

#define WEIGHTS_OPTION                                                                             \
    {                                                                                              \
        "weights", "DIR",                                                                          \
            "a model to graft --block into; with --model, where that one's base is now"            \
    }

const option model_options[] = {
    {.name = "block",
     .value = "BLOCK",
     .help = "a name, PATH" LIBRARY_SUFFIX " or PATH.py, then any :key=value,...; may repeat",
     .repeats = true},
    {"preset", "NAME", PRESET_NAMES},
    {"batch", "N", "rows in a step (the preset's)"},
    {"model", "DIR",
     "a checkpoint, a Hugging Face folder or its ORG/NAME, in place of a preset and settings"},
    WEIGHTS_OPTION,
    {0},
};

const option checkpoint_options[] = {
    {"model", "DIR", "a checkpoint, a Hugging Face folder, or its ORG/NAME in your cache"},
    {"block", "BLOCK",
     "the plugin that the checkpoint names, if it is not installed; with --weights, any block"},
    WEIGHTS_OPTION,
    QUANTIZE_OPTION,
    {"tokenizer", "PATH", "for a folder that has none"},
    {0},
};

tfvk_status require_model(const request *req, tfvk_error *err)
{
    return option_text(req, "weights") ? TFVK_OK : require_option(req, "model", err);
}

tfvk_status open_catalog(const request *req, catalog *c, tfvk_error *err)
{
    c->loader = req->loader;
    TRY(catalog_scan_usual_places(c, err));
    LIST_EACH (problem, c->problems)
        tell_warning(req->listener, "%s", *problem);
    return TFVK_OK;
}

typedef LIST(settings_draft) draft_list;

// Replaces each draft by one for each value in the flag's list.
static tfvk_status multiply(const request *req, arena *memory, const setting *which,
                            const char *list, draft_list *drafts, tfvk_error *err)
{
    name_list values = {0};
    TRY(expand_values(req, list, kind_of_setting(which), memory, &values, err));
    if (values.count * drafts->count > MAX_COMBINATIONS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_COMBINATIONS);

    draft_list grown = {0};
    LIST_EACH (draft, *drafts) {
        LIST_EACH (value, values) {
            settings_draft next = *draft;
            TRY(settings_parse(&next, which, *value, err));
            if (!LIST_PUSH(memory, grown, next))
                return FAIL_MEMORY(err);
        }
    }
    *drafts = grown;
    return TFVK_OK;
}

static tfvk_status list_drafts(const request *req, uint32_t context, model_specs *set,
                               draft_list *out, tfvk_error *err)
{
    arena *memory = &set->memory;
    settings_draft draft;
    TRY_IN(settings_preset(set->preset, &draft, err), err, "--preset");
    if (context && !option_text(req, "preset"))
        draft.values.context = context;
    set->preset_values = draft.values;
    if (!LIST_PUSH(memory, *out, draft))
        return FAIL_MEMORY(err);
    LIST_EACH (a, req->given)
        if (setting_named(a->name) && option_text(req, a->name) == a->value)
            TRY_IN(multiply(req, memory, setting_named(a->name), a->value, out, err), err, "--%s",
                   a->name);
    return TFVK_OK;
}

static uint64_t count_standard(const catalog *c, const tfvk_settings *settings)
{
    const plugin *p;
    block_spec spec;
    blueprint standard = {0};
    tfvk_error ignored;
    const bool counted = catalog_find(c, BASELINE, &p, &ignored) == TFVK_OK &&
                         block_spec_defaults(p, &spec, &ignored) == TFVK_OK &&
                         blueprint_make(&spec, settings, false, &standard, &ignored) == TFVK_OK;
    const uint64_t total = counted ? standard.total : 0;
    blueprint_free(&standard);
    return total;
}

tfvk_status add_spec(model_specs *set, model_spec s, tfvk_error *err)
{
    const tfvk_settings *own = &s.blueprint->settings;
    s.shape = full_batch(own->task, set->batch ? (uint32_t)set->batch : s.shape.rows,
                         s.saved ? s.shape.length : own->context);
    s.standard_total = s.refusal ? 0 : count_standard(&set->catalog, &s.blueprint->requested);
    return LIST_PUSH(&set->memory, set->list, s) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status add_fresh(const request *req, model_specs *set, model_spec s,
                             settings_draft draft, const model_defaults *defaults, tfvk_error *err)
{
    block_spec spec;
    tfvk_settings settings;
    TRY(block_spec_parse(&set->catalog, s.title, &spec, &draft, err));
    TRY(parse_adaptation(req, &spec.adaptation, err));
    if (defaults->adapt)
        TRY(defaults->adapt(defaults->context, &draft, err));
    TRY(settings_finish(&draft, &settings, err));
    blueprint *b = ARENA_NEW(&set->memory, blueprint, 1);
    if (!b || !LIST_PUSH(&set->memory, set->owned, b))
        return FAIL_MEMORY(err);
    s.blueprint = b;
    const tfvk_status status = blueprint_make(&spec, &settings, true, b, err);
    if (status == TFVK_ERR_INPUT && defaults->keep_refused)
        s.refusal = arena_format(&set->memory, "%s", err->message);
    if (!s.refusal)
        TRY(status == TFVK_OK ? check_adaptation(req, b, err) : status);
    return add_spec(set, s, err);
}

static tfvk_status list_blocks(const request *req, bool all, model_specs *set, name_list *out,
                               tfvk_error *err)
{
    bool listed = true;
    LIST_EACH (a, req->given)
        if (strcmp(a->name, "block") == 0)
            listed &= LIST_PUSH(&set->memory, *out, a->value);
    if (out->count == 0) {
        const plugin *p;
        if (!all || set->catalog.plugins.count == 0 ||
            catalog_find(&set->catalog, BASELINE, &p, err) == TFVK_OK)
            listed &= LIST_PUSH(&set->memory, *out, BASELINE);
        LIST_EACH (each, set->catalog.plugins)
            if (all && strcmp((*each)->block.name, BASELINE) != 0 && !plugin_is_family(*each))
                listed &= LIST_PUSH(&set->memory, *out, (*each)->block.name);
    }
    return listed ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status model_specs_resolve(const request *req, model_defaults defaults, model_specs *out,
                                tfvk_error *err)
{
    *out = (model_specs){.batch = defaults.resumed_shape.rows};
    TRY(option_integer(req, "batch", 1, MAX_BATCH, &out->batch, err));
    TRY(open_catalog(req, &out->catalog, err));
    if (defaults.resumed || option_text(req, "model") || option_text(req, "weights"))
        return add_pretrained(req, &defaults, out, err);

    name_list blocks = {0};
    draft_list drafts = {0};
    TRY(list_blocks(req, defaults.all_blocks, out, &blocks, err));
    out->preset = option_text(req, "preset") ? option_text(req, "preset") : defaults.preset;
    TRY(list_drafts(req, defaults.length, out, &drafts, err));
    name_list *forms = ARENA_NEW(&out->memory, name_list, blocks.count);
    for (size_t i = 0; i < blocks.count; i++) {
        TRY(forms ? expand_block(req, &out->catalog, blocks.items[i], &out->memory, &forms[i], err)
                  : FAIL_MEMORY(err));
        if (forms[i].count * drafts.count > MAX_COMBINATIONS)
            return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_COMBINATIONS);
    }
    LIST_EACH (draft, drafts) {
        for (size_t i = 0; i < blocks.count; i++) {
            LIST_EACH (form, forms[i]) {
                const model_spec s = {.title = *form,
                                      .typed = blocks.items[i],
                                      .block_index = i,
                                      .shape = {.rows = draft->batch},
                                      .combination = (size_t)(draft - drafts.items),
                                      .given = draft->values};
                const tfvk_status status = add_fresh(req, out, s, *draft, &defaults, err);
                // A block that nobody asked for by name is left out if it refuses the shape.
                if (status == TFVK_ERR_INPUT && i > 0 && !option_text(req, "block"))
                    tell_warning(req->listener, "left out %s", err->message);
                else
                    TRY(status);
            }
        }
    }
    LIST_EACH (s, out->list)
        if (!s->refusal)
            return TFVK_OK;
    return FAIL_INPUT(err, "%s", out->list.count ? out->list.items->refusal : "there is no block");
}

void model_specs_close(model_specs *set)
{
    LIST_EACH (b, set->owned)
        blueprint_free(*b);
    LIST_EACH (each, set->derived)
        checkpoint_close(*each);
    checkpoint_close(&set->saved);
    catalog_close(&set->catalog);
    arena_free(&set->memory);
    *set = (model_specs){0};
}

double share_saved(const model_spec *s)
{
    return s->standard_total ? 1 - (double)s->blueprint->total / (double)s->standard_total : NAN;
}

json_t *model_json(const model_spec *s)
{
    const blueprint *b = s->blueprint;
    json_t *result = json_pack("{s:s, s:o, s:o, s:o, s:o}", "block", b->block.plugin->block.name,
                               "spec", json_text(s->title), "config", config_json(b), "parameters",
                               json_count(b->total), "saved", json_number(share_saved(s)));
    json_object_set_new(result, "standard_parameters",
                        s->standard_total ? json_count(s->standard_total) : json_null());
    if (is_adapted(&b->block.adaptation))
        json_object_set_new(result, "trained_parameters", json_count(blueprint_trained_total(b)));
    if (s->is_derived)
        json_object_set_new(result, "weights", derivation_json(s->saved));
    if (*b->note)
        json_object_set_new(result, "note", json_text(b->note));
    return result;
}

bool is_varied(const model_specs *set, const setting *which)
{
    const label first = setting_text(which, &set->list.items[0].given);
    LIST_EACH (s, set->list)
        if (strcmp(setting_text(which, &s->given).text, first.text) != 0)
            return true;
    return false;
}

json_t *varied_json(const model_specs *set, const model_spec *s)
{
    json_t *varied = json_object();
    for (const setting *which = all_settings; which < all_settings + SETTING_COUNT; which++)
        if (is_varied(set, which))
            json_object_set_new(varied, which->name, setting_json(which, &s->given));
    return varied;
}
