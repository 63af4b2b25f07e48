#include "job/resume.h"

#include "config/run_options.h"
#include "job/data.h"
#include "train/training.h"

#define MODEL_FLAGS "model flags"

json_t *recipe_json(const run_options *o, const dataset *data)
{
    json_t *recipe = json_pack("{s:o, s:s}", "data", json_text(real_path(*o->data.items).text),
                               "data_hash", dataset_hash_text(data).text);
    if (o->data.count > 1)
        json_object_set_new(recipe, MORE_DATA, json_array());
    for (size_t i = 1; i < o->data.count; i++)
        json_array_append_new(json_object_get(recipe, MORE_DATA),
                              json_text(real_path(o->data.items[i]).text));
    if (data->has_chats)
        json_object_set_new(recipe, "date", json_text(data->date.text));
    if (data->rules == AS_TODAY)
        json_object_set_new(recipe, "reading", json_string(TODAYS_RULES));
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        if (run_option_table[id].traits & (o->given[id] ? SAVED | SAVED_IF_GIVEN : SAVED))
            json_object_set_new(recipe, run_option_name(id).text,
                                json_text(run_option_text(o, id).text));
    return recipe;
}

static tfvk_status read_recipe(const json_t *recipe, arena *memory, run_options *out,
                               tfvk_error *err)
{
    *out = run_options_defaults();
    TRY(run_option_parse(out, OPTION_data, json_text_at(recipe, "data"), memory, err));
    JSON_EACH (more, json_object_get(recipe, MORE_DATA))
        TRY(run_option_parse(out, OPTION_data, json_is_string(more) ? json_string_value(more) : "",
                             memory, err));
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++) {
        const label name = run_option_name(id);
        if (run_option_table[id].traits & (SAVED | SAVED_IF_GIVEN) &&
            json_object_get(recipe, name.text))
            TRY(run_option_parse(out, id, json_text_at(recipe, name.text), memory, err));
    }
    return TFVK_OK;
}

static bool chooses_model(const char *name)
{
    return is_choice(name,
                     "preset|block|model|weights|lora|lora-alpha|lora-on|quantize|freeze|only") ||
           (setting_named(name) && strcmp(name, "context") != 0);
}

// A plugin or a model may have moved, so their paths do not count.
static const char *lasting_part(const argument *a)
{
    if (!strcmp(a->name, "block"))
        return a->value + block_name_length(a->value);
    return is_choice(a->name, "model|weights") ? "" : a->value;
}

static bool is_pattern(const argument *a)
{
    return is_choice(a->name, "lora-on|freeze|only");
}

void add_model_options(const request *req, json_t *recipe)
{
    json_t *options = json_object();
    LIST_EACH (a, req->given)
        if (chooses_model(a->name))
            json_object_set_new(
                options, a->name,
                json_text(is_pattern(a)
                              ? path_format("%s|%s|", json_text_at(options, a->name), a->value).text
                              : lasting_part(a)));
    json_object_set_new(recipe, MODEL_FLAGS, options);
}

static tfvk_status check_same_model(const request *typed, const json_t *chosen, tfvk_error *err)
{
    LIST_EACH (a, typed->given) {
        const bool only_names_path = is_choice(a->name, "block|weights") && !*lasting_part(a);
        const char *before = json_text_at(chosen, a->name);
        const bool is_same =
            is_pattern(a) ? strstr(before, path_format("|%s|", a->value).text) != NULL
                          : json_object_get(chosen, a->name) && !strcmp(before, lasting_part(a));
        if (chooses_model(a->name) && !only_names_path && !is_same)
            return FAIL_INPUT(
                err, "--%s %s is not what the run was started with; leave it out to resume",
                a->name, a->value);
    }
    return TFVK_OK;
}

// Makes it as if the run had been started at the typed rate. The other rates keep their proportion.
static void lower_rates(const request *req, const run_options *typed, run_options *saved)
{
    if (!IS_GIVEN(typed, lr) || typed->lr >= saved->lr)
        return;
    if (rank_of(req->ranks) == 0)
        tell_note(req->listener, "the run goes on at a peak rate of %g, in place of %g", typed->lr,
                  saved->lr);
    saved->min_lr = IS_GIVEN(typed, min_lr) ? typed->min_lr : saved->min_lr / saved->lr * typed->lr;
    saved->muon_lr =
        IS_GIVEN(typed, muon_lr) ? typed->muon_lr : saved->muon_lr / saved->lr * typed->lr;
    saved->lr = typed->lr;
}

// An option of the data that was not given before is judged by the tokens that it leads to.
static tfvk_status take_typed(const run_options *typed, run_option_id id, run_options *saved,
                              tfvk_error *err)
{
    const run_option *row = &run_option_table[id];
    const bool is_fixed =
        !(row->traits & MAY_CHANGE) && (saved->given[id] || row->place == IN_OPTIMIZER);
    if (!is_fixed)
        run_option_copy(saved, typed, id);
    if (!is_fixed || run_option_equal(typed, saved, id))
        return TFVK_OK;
    const label name = run_option_name(id);
    return saved->given[id]
               ? FAIL_INPUT(
                     err, "--%s is %s, and the run was started with %s; leave it out to resume",
                     name.text, run_option_text(typed, id).text, run_option_text(saved, id).text)
               : FAIL_INPUT(err, "the run was started without --%s; leave it out to resume",
                            name.text);
}

tfvk_status resumed_options(const request *req, const json_t *recipe, arena *memory,
                            run_options *out, tfvk_error *err)
{
    run_options typed;
    TRY(check_same_model(req, json_object_get(recipe, MODEL_FLAGS), err));
    TRY(run_options_parse(req, 0, memory, &typed, err));
    TRY_IN(read_recipe(recipe, memory, out, err), err, "the saved run is damaged");
    if (IS_GIVEN(&typed, seconds) && typed.seconds != out->seconds)
        return FAIL_INPUT(
            err, "--seconds %g is not what the run was started with; --steps changes its length",
            typed.seconds);
    IS_GIVEN(&typed, precision) &= typed.precision < PRECISION_COUNT; // `auto` was settled then.
    if (IS_GIVEN(&typed, steps))
        run_option_reset(out, OPTION_epochs);
    lower_rates(req, &typed, out);
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        if (typed.given[id])
            TRY(take_typed(&typed, id, out, err));
    return TFVK_OK;
}

tfvk_status continue_recipe(const json_t *saved, json_t *recipe, tfvk_error *err)
{
    if (strcmp(json_text_at(saved, "data_hash"), json_text_at(recipe, "data_hash")) != 0)
        return FAIL_INPUT(err, "%s does not give the tokens that the run was started on",
                          json_text_at(recipe, "data"));
    json_object_set(recipe, MODEL_FLAGS, json_object_get(saved, MODEL_FLAGS));
    return TFVK_OK;
}
