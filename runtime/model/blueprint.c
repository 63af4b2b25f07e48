#include "model/blueprint.h"

#include "base/folder.h"
#include "base/random.h"
#include "model/network.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static tfvk_status parse_key(char *pair, block_spec *spec, settings_draft *draft, tfvk_error *err)
{
    char *value = strchr(pair, '=');
    if (!value)
        return FAIL_INPUT(err, "'%s' is not key=value", pair);
    *value++ = '\0';
    const int index = block_option_index(spec, pair);
    const setting *which = setting_named(pair);
    if (index >= 0 || which) {
        TRY_IN(index >= 0 ? block_option_parse(spec, index, value, err)
                          : settings_parse(draft, which, value, err),
               err, "%s", pair);
        return TFVK_OK;
    }
    error_set(err, TFVK_ERR_INPUT, "unknown option '%s'; it takes ", pair);
    for (uint32_t i = 0; i < spec->plugin->block.option_count; i++)
        error_append(err, "%s, ", spec->plugin->block.options[i].name);
    error_append(err, "or a setting such as d_model");
    return TFVK_ERR_INPUT;
}

static tfvk_status parse_keys(char *keys, block_spec *spec, settings_draft *draft, tfvk_error *err)
{
    for (char *pair; (pair = strtok_r(keys, ", ", &keys));)
        TRY_IN(parse_key(pair, spec, draft, err), err, "block %s", spec->plugin->block.name);
    return TFVK_OK;
}

tfvk_status block_spec_set(block_spec *spec, const char *keys, settings_draft *draft,
                           tfvk_error *err)
{
    char *copy = strdup(keys);
    const tfvk_status status = copy ? parse_keys(copy, spec, draft, err) : FAIL_MEMORY(err);
    free(copy);
    return status;
}

tfvk_status block_spec_start(const plugin *p, block_spec *out, settings_draft *draft,
                             tfvk_error *err)
{
    settings_draft preferred = settings_defaults();
    const uint32_t given = draft->given;
    TRY(block_spec_defaults(p, out, err));
    TRY(block_spec_set(out, p->block.defaults ? p->block.defaults : "", &preferred, err));
    ARRAY_EACH (s, all_settings, SETTING_COUNT)
        if (settings_has_own(&preferred, s->name) && !settings_has_own(draft, s->name))
            TRY(settings_parse(draft, s, setting_text(s, &preferred.values).text, err));
    draft->given = given;
    const char *keys = draft->block_keys;
    if (keys &&
        block_option_index(out, text_format("%.*s", (int)strcspn(keys, "="), keys).text) >= 0)
        return block_spec_set(out, keys, draft, err);
    return TFVK_OK;
}

// A path may hold a colon of its own.
size_t block_name_length(const char *text)
{
    static const char *const suffixes[] = {LIBRARY_SUFFIX, ".py"};
    ARRAY_EACH (suffix, suffixes, COUNT_OF(suffixes)) {
        const char *before_keys = strstr(text, text_format("%s:", *suffix).text);
        if (before_keys)
            return (size_t)(before_keys - text) + strlen(*suffix);
        if (text_ends_with(text, *suffix))
            return strlen(text);
    }
    return strcspn(text, ":");
}

tfvk_status block_spec_parse(catalog *c, const char *text, block_spec *out, settings_draft *draft,
                             tfvk_error *err)
{
    const size_t length = block_name_length(text);
    const plugin *p;
    TRY(catalog_resolve(c, path_format("%.*s", (int)length, text).text, &p, err));
    TRY(block_spec_start(p, out, draft, err));
    return block_spec_set(out, text + length + (text[length] == ':'), draft, err);
}

static tfvk_status take_parameters(blueprint *b, const parameter_list *declared, tfvk_error *err)
{
    LIST_EACH (each, *declared) {
        parameter p = *each;
        p.name = arena_format(&b->memory, "%s", p.name);
        p.part = arena_format(&b->memory, "%s", p.part);
        if (!p.name || !p.part || !LIST_PUSH(&b->memory, b->parameters, p))
            return FAIL_MEMORY(err);
        b->total += shape_elements(p.shape);
    }
    return TFVK_OK;
}

static uint64_t start_hash_of(const parameter *p)
{
    const double rule[] = {p->decays, p->frozen, p->lr_scale};
    uint64_t hash = hash_bytes(rule, sizeof rule);
    ARRAY_EACH (init, p->init, TFVK_MAX_INITS) {
        const double facts[] = {init->rows, init->mean, init->std};
        hash = mix_hashes(hash, hash_bytes(facts, sizeof facts));
    }
    return hash;
}

tfvk_status blueprint_digest(const blueprint *b, uint32_t rows, uint32_t length, uint64_t *out,
                             tfvk_error *err)
{
    graph g = {0};
    recorder r = recorder_start(&g, &b->block, &b->settings, false);
    r.digests_backward = true;
    record_any_tokens(&r, rows, length);
    *out = mix_hashes(r.digest, r.fingerprint);
    LIST_EACH (p, r.parameters)
        *out = mix_hashes(*out, start_hash_of(p));
    const tfvk_status status = graph_status(&g, err);
    graph_free(&g);
    TRY_IN(status, err, "block %s", b->block.plugin->block.name);
    return TFVK_OK;
}

// Records the model on a single token, to see what it declares.
static tfvk_status list_parameters(blueprint *b, tfvk_error *err)
{
    TRY(settings_check(&b->settings, err));
    graph g = {0};
    recorder r = recorder_start(&g, &b->block, &b->settings, false);
    record_any_tokens(&r, 1, 1);
    find_parameter_roles(&r);
    tfvk_status status = graph_status(&g, err);
    b->traits = (block_traits){.fingerprint = r.fingerprint,
                               .reach = r.reach,
                               .adds_loss = r.losses.count > 0,
                               .reads_step = r.reads_step};
    if (status == TFVK_OK)
        status = take_parameters(b, &r.parameters, err);
    graph_free(&g);
    return status;
}

static tfvk_status count_parameters(const block_spec *block, const tfvk_settings *settings,
                                    uint64_t *out, tfvk_error *err)
{
    blueprint trial = {.block = *block, .settings = *settings};
    trial.settings.init_std = USUAL_INIT_STD;
    const tfvk_status status = list_parameters(&trial, err);
    *out = status == TFVK_OK ? trial.total : 0;
    arena_free(&trial.memory);
    return status;
}

static tfvk_status let_block_reshape(blueprint *b, tfvk_error *err)
{
    graph g = {0};
    recorder r = recorder_start(&g, &b->block, &b->requested, false);
    r.count = count_parameters;
    b->block.plugin->block.reshape(&r.rec, &b->settings);
    memcpy(b->note, r.note, sizeof b->note);
    const tfvk_status status = graph_status(&g, err);
    graph_free(&g);
    return status;
}

// Rescales the deviations that the block did not derive from init_std.
static tfvk_status follow_init_std(blueprint *b, tfvk_error *err)
{
    const int own = block_option_index(&b->block, "init_std");
    const bool layers_have_own = own >= 0 && b->block.values[own].number != USUAL_INIT_STD;
    blueprint usual = {.block = b->block, .settings = b->settings};
    usual.settings.init_std = USUAL_INIT_STD;
    const tfvk_status status = list_parameters(&usual, err);
    for (size_t i = 0; i < MIN(b->parameters.count, usual.parameters.count); i++) {
        parameter *p = &b->parameters.items[i];
        for (size_t run = 0;
             run < TFVK_MAX_INITS && !p->is_adapter && !(p->layer && layers_have_own); run++)
            if (p->init[run].std <= USUAL_INIT_STD &&
                p->init[run].std == usual.parameters.items[i].init[run].std)
                p->init[run].std *= b->settings.init_std / USUAL_INIT_STD;
    }
    arena_free(&usual.memory);
    return status;
}

// Nguyen and Salazar's "small initialization", which is near 0.02 at GPT-2's width.
static void settle_init_std(tfvk_settings *s, double asked)
{
    s->init_std = asked == AUTOMATIC ? round(1e6 * sqrt(0.4 / MAX(s->d_model, 1))) / 1e6 : asked;
}

tfvk_status blueprint_make(const block_spec *block, const tfvk_settings *settings, bool reshape,
                           blueprint *out, tfvk_error *err)
{
    *out = (blueprint){.block = *block, .settings = *settings, .requested = *settings};
    plugin_hold(block->plugin);
    plugin_hold(block->base_plugin);
    const char *name = block->plugin->block.name;
    if (block->plugin->block.abi < 2 && settings->activation == TFVK_GEGLU_TANH)
        return FAIL_INPUT(
            err, "block %s was built before activation geglu-tanh existed; rebuild it", name);
    settle_init_std(&out->settings, settings->init_std);
    if (reshape && block->plugin->block.reshape)
        TRY_IN(let_block_reshape(out, err), err, "block %s", name);
    settle_init_std(&out->settings,
                    settings->init_std == AUTOMATIC ? AUTOMATIC : out->settings.init_std);
    TRY_IN(list_parameters(out, err), err, "block %s", name);
    return out->settings.init_std == USUAL_INIT_STD ? TFVK_OK : follow_init_std(out, err);
}

tfvk_status blueprint_remake(blueprint *b, tfvk_settings settings, tfvk_error *err)
{
    blueprint old = *b;
    const tfvk_status status = blueprint_make(&old.block, &settings, false, b, err);
    blueprint_free(&old);
    return status;
}

tfvk_status blueprint_copy(const blueprint *b, blueprint *out, tfvk_error *err)
{
    *out = (blueprint){.block = b->block, .settings = b->settings, .requested = b->requested};
    plugin_hold(b->block.plugin);
    plugin_hold(b->block.base_plugin);
    memcpy(out->note, b->note, sizeof out->note);
    TRY(take_parameters(out, &b->parameters, err));
    out->traits = b->traits;
    out->scored_length = b->scored_length;
    return TFVK_OK;
}

void blueprint_free(blueprint *b)
{
    plugin_release(b->block.plugin);
    plugin_release(b->block.base_plugin);
    arena_free(&b->memory);
    *b = (blueprint){0};
}

label fingerprint_text(const blueprint *b)
{
    const uint64_t revision = b->block.plugin->block.revision;
    return revision ? text_format("%016" PRIx64 "-%" PRIu64, b->traits.fingerprint, revision)
                    : text_format("%016" PRIx64, b->traits.fingerprint);
}

uint64_t blueprint_trained_total(const blueprint *b)
{
    uint64_t total = 0;
    LIST_EACH (p, b->parameters)
        total += p->frozen ? 0 : shape_elements(p->shape);
    return total;
}

const parameter *blueprint_find(const blueprint *b, const char *name)
{
    LIST_EACH (p, b->parameters)
        if (!strcmp(p->name, name))
            return p;
    return NULL;
}

uint64_t blueprint_embedding_total(const blueprint *b)
{
    uint64_t total = 0;
    LIST_EACH (p, b->parameters)
        total += p->layer == 0 && p->shape.rank == 2 ? shape_elements(p->shape) : 0;
    return total;
}
