#include "job/pretrained.h"

#include "checkpoint/base.h"
#include "config/value_lists.h"

enum { CHECKPOINT_BATCH = 8 };
enum { FAMILY_WINDOW = 1024 }; // Their contexts are far longer than a batch has room for.
#define ADAPTING_OPTIONS "lora|lora-alpha|lora-on|quantize|freeze|only"

const option adaptation_options[] = {
    {"freeze", "GLOB", "tensors that do not train, such as 'embed.*'; may repeat", .repeats = true},
    {"only", "GLOB", "the tensors that train, such as '*.attn.gate'; may repeat", .repeats = true},
    {"lora", "RANK", "freeze the model, and train low-rank adapters and any new tensors"},
    {"lora-alpha", "X", "an adapter is scaled by this over the rank (twice the rank)"},
    {"lora-on", "GLOB",
     "the matrices that get one, by our names or Hugging Face's (all in the layers); may repeat",
     .repeats = true},
    QUANTIZE_OPTION,
    {0},
};

tfvk_status parse_adaptation(const request *req, adaptation *a, tfvk_error *err)
{
    LIST_EACH (each, req->given)
        if (is_choice(each->name, ADAPTING_OPTIONS))
            TRY_IN(adaptation_set(a, each->name, each->value, err), err, "--%s", each->name);
    if (!a->rank && (a->alpha != 0 || *a->lora_on.text))
        return FAIL_INPUT(err, "--lora-alpha and --lora-on need --lora");
    a->alpha = a->alpha != 0 ? a->alpha : 2 * a->rank;
    return TFVK_OK;
}

static bool matches_a_tensor(const blueprint *b, const char *pattern, bool for_adapters)
{
    block_spec alone = b->block;
    alone.adaptation.lora_on = (patterns){0};
    patterns_add(&alone.adaptation.lora_on, pattern, &(tfvk_error){0});
    LIST_EACH (p, b->parameters)
        if (for_adapters ? p->adapter && find_adapted_pieces(&alone, &b->settings, p).adapters
                         : names_tensor(pattern, p->name))
            return true;
    return false;
}

static tfvk_status fail_listing(const blueprint *b, const char *flag, const char *pattern,
                                tfvk_error *err)
{
    error_set(err, TFVK_ERR_INPUT,
              "--%s '%s' matches no %s. A pattern covers a whole name, such as", flag, pattern,
              strcmp(flag, "lora-on") ? "tensor" : "matrix in the layers");
    LIST_EACH (p, b->parameters)
        if (p->layer <= 1 && !p->is_adapter)
            error_append(err, "%s %s", p == b->parameters.items ? "" : ",", p->name);
    return TFVK_ERR_INPUT;
}

tfvk_status check_adaptation(const request *req, const blueprint *b, tfvk_error *err)
{
    LIST_EACH (a, req->given) {
        patterns typed = {0};
        TRY(is_choice(a->name, "freeze|only|lora-on") ? patterns_add(&typed, a->value, err)
                                                      : TFVK_OK);
        for (uint32_t i = 0; *choice_name(typed.text, i).text; i++)
            if (!matches_a_tensor(b, choice_name(typed.text, i).text, !strcmp(a->name, "lora-on")))
                return fail_listing(b, a->name, choice_name(typed.text, i).text, err);
    }
    bool has_adapters = false, has_codes = false;
    LIST_EACH (p, b->parameters) {
        has_adapters |= p->is_adapter;
        has_codes |= p->bits > 0;
    }
    if (b->block.adaptation.rank && !has_adapters)
        return FAIL_INPUT(
            err, "--lora finds no pretrained matrix in the layers that a linear layer reads");
    return b->block.adaptation.bits && !has_codes
               ? FAIL_INPUT(err,
                            "--quantize is for the layers' frozen matrices, and none is frozen")
               : TFVK_OK;
}

// Only the settings that leave the tensors as they are can be changed, and in training the head.
static tfvk_status refuse_settings(const request *req, const model_defaults *defaults,
                                   const char *flag, tfvk_error *err)
{
    const char *changeable =
        defaults->adapt_saved ? "context|dropout|task|classes" : "context|dropout";
    LIST_EACH (a, req->given)
        if ((setting_named(a->name) && !is_choice(a->name, changeable)) ||
            !strcmp(a->name, "preset"))
            return FAIL_INPUT(err,
                              "--%s cannot be used with --%s, whose config.json fixes the settings",
                              a->name, flag);
    return TFVK_OK;
}

static tfvk_status add_saved(const request *req, const model_defaults *defaults, model_specs *set,
                             checkpoint *saved, model_spec s, tfvk_error *err)
{
    blueprint *b = &saved->blueprint;
    const checkpoint *first = saved;
    while (first->base)
        first = first->base;
    const bool is_family = plugin_is_family(base_of(&b->block).plugin) ||
                           plugin_is_family(first->blueprint.block.plugin);
    uint64_t length = defaults->resumed ? defaults->resumed_shape.length
                      : is_family       ? FAMILY_WINDOW
                                        : UINT32_MAX;
    length = MIN(length, b->settings.context);
    const double longest =
        defaults->may_lengthen ? setting_named("context")->max : b->settings.context;
    TRY(option_integer(req, "context", 1, (int64_t)longest, &length, err));
    if (length > b->settings.context && b->settings.positions == TFVK_POSITIONS_LEARNED)
        return FAIL_INPUT(
            err, "--context can be at most %u, since the model has learned only those positions",
            b->settings.context);
    b->scored_length = defaults->may_lengthen ? (uint32_t)length : 0;
    TRY(option_number(req, "dropout", 0, setting_named("dropout")->max, &b->settings.dropout, err));
    s.blueprint = b;
    s.saved = saved;
    s.shape = (batch_shape){.rows = CHECKPOINT_BATCH, .length = (uint32_t)length};
    return add_spec(set, s, err);
}

static void append_names(const char *title, const json_t *names, tfvk_error *text)
{
    JSON_EACH (name, names)
        error_append(text, "%s%s", name_index ? ", " : title, json_string_value(name));
}

static void tell_derivation(const request *req, const model_spec *s)
{
    json_t *facts = derivation_json(s->saved);
    tfvk_error text = {0};
    error_append(&text, "%s takes %.0f tensors from %s", s->title, json_number_at(facts, "loaded"),
                 json_text_at(facts, "from"));
    append_names(". New: ", json_object_get(facts, "new"), &text);
    append_names(". Left out: ", json_object_get(facts, "left_out"), &text);
    if (rank_of(req->ranks) == 0)
        tell_note(req->listener, "%s", text.message);
    json_decref(facts);
}

// Adapters that the base has stay, since they are part of what it computes.
static tfvk_status add_derived(const request *req, const model_defaults *defaults, model_specs *set,
                               block_spec block, const tfvk_settings *settings, model_spec s,
                               tfvk_error *err)
{
    const adaptation *earlier = &set->saved.blueprint.block.adaptation;
    checkpoint *derived = ARENA_NEW(&set->memory, checkpoint, 1);
    if (!derived || !LIST_PUSH(&set->memory, set->derived, derived))
        return FAIL_MEMORY(err);
    block.adaptation = earlier->rank ? *earlier : (adaptation){0};
    TRY(parse_adaptation(req, &block.adaptation, err));
    TRY(checkpoint_derive(&set->saved, block, settings,
                          block.plugin != set->saved.blueprint.block.plugin, derived, err));
    TRY(check_adaptation(req, &derived->blueprint, err));
    s.is_derived = true;
    TRY(add_saved(req, defaults, set, derived, s, err));
    tell_derivation(req, &set->list.items[set->list.count - 1]);
    return TFVK_OK;
}

static tfvk_status add_graft(const request *req, const model_defaults *defaults, model_specs *set,
                             model_spec s, tfvk_error *err)
{
    const blueprint *theirs = &set->saved.blueprint;
    const block_spec base = base_of(&theirs->block);
    const size_t length = block_name_length(s.title);
    const plugin *p;
    TRY(catalog_resolve(&set->catalog, path_format("%.*s", (int)length, s.title).text, &p, err));
    block_spec block = p == theirs->block.plugin ? theirs->block : base;
    if (p != block.plugin) {
        if (p->block.abi < 3)
            return FAIL_INPUT(err, "block %s was built before --weights existed; rebuild it",
                              p->block.name);
        TRY(block_spec_defaults(p, &block, err));
        if (base.plugin->families.count)
            set_base(&block, &base);
    }
    settings_draft draft = {.values = theirs->settings};
    TRY(block_spec_set(&block, s.title + length + (s.title[length] == ':'), &draft, err));
    s.given = theirs->settings;
    return add_derived(req, defaults, set, block, &draft.values, s, err);
}

static tfvk_status open_saved(const request *req, const model_defaults *defaults,
                              checkpoint_source source, model_specs *set, tfvk_error *err)
{
    TRY(checkpoint_open_config(source, &set->catalog, req->listener, &set->saved, err));
    TRY(defaults->adapt_saved ? defaults->adapt_saved(defaults->context, &set->saved, err)
                              : TFVK_OK);
    return checkpoint_open_tensors(&set->saved, req->listener, err);
}

static tfvk_status add_grafts(const request *req, const model_defaults *defaults,
                              const name_list *blocks, model_specs *set, tfvk_error *err)
{
    // The weights may be those of a plugin that is not installed.
    name_list *forms = ARENA_NEW(&set->memory, name_list, blocks->count);
    for (size_t i = 0; i < blocks->count; i++)
        TRY(forms ? expand_block(req, &set->catalog, blocks->items[i], &set->memory, &forms[i], err)
                  : FAIL_MEMORY(err));
    TRY(open_saved(req, defaults, (checkpoint_source){.folder = option_text(req, "weights")}, set,
                   err));
    for (size_t i = 0; i < blocks->count; i++)
        LIST_EACH (form, forms[i])
            TRY(add_graft(req, defaults, set,
                          (model_spec){.title = *form, .typed = blocks->items[i], .block_index = i},
                          err));
    return TFVK_OK;
}

tfvk_status add_pretrained(const request *req, const model_defaults *defaults, model_specs *set,
                           tfvk_error *err)
{
    const char *weights = option_text(req, "weights"),
               *folder = defaults->resumed ? defaults->resumed : option_text(req, "model");
    name_list blocks;
    TRY(option_texts(req, "block", &set->memory, &blocks, err));
    TRY(defaults->resumed ? TFVK_OK
                          : refuse_settings(req, defaults, folder ? "model" : "weights", err));
    if (!folder && blocks.count)
        return add_grafts(req, defaults, &blocks, set, err);
    if (blocks.count > 1)
        return FAIL_INPUT(err, "with --model, --block only supplies its plugin, so give it once");
    checkpoint_source source = {.folder = folder ? folder : weights,
                                .block = option_text(req, "block"),
                                .base = folder ? weights : NULL,
                                .may_lack_base = defaults->resumed != NULL};
    if (source.block && defaults->resumed &&
        !(source.block = arena_format(&set->memory, "%.*s", (int)block_name_length(source.block),
                                      source.block)))
        return FAIL_MEMORY(err);
    TRY(open_saved(req, defaults, source, set, err));
    const blueprint *b = &set->saved.blueprint;
    const model_spec s = {.title = b->block.plugin->block.name,
                          .typed = b->block.plugin->block.name};
    LIST_EACH (a, req->given)
        if (!defaults->resumed && is_choice(a->name, ADAPTING_OPTIONS))
            return add_derived(req, defaults, set, b->block, &b->settings, s, err);
    return add_saved(req, defaults, set, &set->saved, s, err);
}
