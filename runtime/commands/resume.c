#include "commands/resume.h"

#include "commands/data_options.h"
#include "commands/optimizer_options.h"
#include "train/training.h"

#include <stdlib.h>

static bool chooses_model(const char *name)
{
    return is_choice(name, "preset|block|model") ||
           (setting_named(name) && strcmp(name, "context") != 0);
}

// A plugin or a model may have moved, so their paths do not count.
static const char *lasting_part(const argument *a)
{
    if (!strcmp(a->name, "block"))
        return a->value + block_name_length(a->value);
    return strcmp(a->name, "model") ? a->value : "";
}

void add_model_options(const request *req, json_t *recipe)
{
    json_t *options = json_object();
    LIST_EACH (a, req->given)
        if (chooses_model(a->name))
            json_object_set_new(options, a->name, json_text(lasting_part(a)));
    json_object_set_new(recipe, "model flags", options);
}

static tfvk_status give(request *req, const char *name, const char *value, tfvk_error *err)
{
    return value && LIST_PUSH(&req->memory, req->given, (argument){.name = name, .value = value})
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static tfvk_status take_typed(const argument *a, const json_t *chosen, request *out,
                              tfvk_error *err)
{
    if (!strcmp(a->name, "seconds")) // They were turned into steps when the run began.
        return TFVK_OK;
    if (!strcmp(a->name, "precision") && names_match(a->value, "auto")) // It was chosen then too.
        return TFVK_OK;
    if (!chooses_model(a->name))
        return give(out, a->name, a->value, err);
    const bool is_block = !strcmp(a->name, "block");
    const json_t *before = json_object_get(chosen, a->name);
    if (!(is_block && !*lasting_part(a)) &&
        (!before || strcmp(json_text_at(chosen, a->name), lasting_part(a)) != 0))
        return FAIL_INPUT(err,
                          "--%s %s is not what the run was started with; leave it out to resume",
                          a->name, a->value);
    return is_block ? give(out, a->name,
                           arena_format(&out->memory, "%.*s", (int)block_name_length(a->value),
                                        a->value),
                           err)
                    : TFVK_OK;
}

// Makes it as if the run had been started at the typed rate. The other rates keep their proportion.
static tfvk_status lower_rates(const request *typed, json_t *recipe, tfvk_error *err)
{
    static const char *const names[] = {"lr", "min-lr", "muon-lr"};
    const double before = strtod(json_text_at(recipe, "lr"), NULL);
    double rate = before;
    TRY(option_number(typed, "lr", 0, MAX_RATE, &rate, err));
    if (!(rate < before))
        return TFVK_OK;
    ARRAY_EACH (name, names, COUNT_OF(names)) {
        double value = strtod(json_text_at(recipe, *name), NULL) / before * rate;
        TRY(option_number(typed, *name, 0, MAX_RATE, &value, err));
        if (json_object_get(recipe, *name))
            json_object_set_new(recipe, *name, json_string(text_number(value).text));
    }
    if (option_text(typed, "muon-lr") && json_object_get(recipe, "muon-lr"))
        json_object_set_new(recipe, "muon-lr", json_text(option_text(typed, "muon-lr")));
    if (rank_of(typed->ranks) == 0)
        tell_note(typed->listener, "the run goes on at a peak rate of %g, in place of %g", rate,
                  before);
    return TFVK_OK;
}

tfvk_status resume_request(const request *typed, const char *last, json_t *recipe, request *out,
                           tfvk_error *err)
{
    static const char saved_options[] =
        "pairs|seed|order|precision|steps|epochs|batch|context|accumulate|lr|min-lr|warmup|"
        "beta1|beta2|adam-eps|weight-decay|clip|eval-every|save-every|recompute|" KEPT_DATA_OPTIONS
        "|" KEPT_OPTIMIZER_OPTIONS;
    *out = (request){.command = typed->command,
                     .ranks = typed->ranks,
                     .listener = typed->listener,
                     .loader = typed->loader,
                     .results = typed->results};
    const char *seconds = option_text(typed, "seconds");
    if (seconds && strcmp(seconds, json_text_at(recipe, "seconds")) != 0)
        return FAIL_INPUT(
            err, "--seconds %s is not what the run was started with; --steps changes its length",
            seconds);
    TRY(lower_rates(typed, recipe, err));
    const bool has_new_length = option_text(typed, "steps") || option_text(typed, "epochs");
    const char *name;
    json_t *value;
    json_object_foreach (recipe, name, value)
        if (is_choice(name, saved_options) && !(has_new_length && is_choice(name, "steps|epochs")))
            TRY(give(out, name, json_text_at(recipe, name), err));
    if (!option_text(typed, "data")) {
        TRY(give(out, "data", json_text_at(recipe, "data"), err));
        JSON_EACH (more, json_object_get(recipe, MORE_DATA))
            TRY(give(out, "data", json_is_string(more) ? json_string_value(more) : "", err));
    }
    LIST_EACH (a, typed->given)
        TRY(take_typed(a, json_object_get(recipe, "model flags"), out, err));
    return give(out, "model", arena_format(&out->memory, "%s", last), err);
}

tfvk_status check_same_run(json_t *saved_recipe, json_t *recipe, tfvk_error *err)
{
    if (strcmp(json_text_at(saved_recipe, "data_hash"), json_text_at(recipe, "data_hash")) != 0)
        return FAIL_INPUT(err, "%s does not give the tokens that the run was started on",
                          json_text_at(recipe, "data"));
    const char *name;
    json_t *value;
    json_object_foreach (recipe, name, value)
        if (is_choice(name, KEPT_OPTIMIZER_OPTIONS) && !json_object_get(saved_recipe, name) &&
            !is_choice(json_string_value(value), "adamw|cosine"))
            return FAIL_INPUT(err, "the run was started without --%s; leave it out to resume",
                              name);
    json_object_foreach (saved_recipe, name, value)
        if (!is_choice(
                name,
                "data|reading|steps|epochs|seconds|eval-every|save-every|model flags|" MORE_DATA) &&
            !json_equal(value, json_object_get(recipe, name)))
            return FAIL_INPUT(
                err, "--%s is %s, and the run was started with %s; leave it out to resume", name,
                json_brief(json_object_get(recipe, name)).text, json_brief(value).text);
    json_object_set(recipe, "model flags", json_object_get(saved_recipe, "model flags"));
    return TFVK_OK;
}
