#include "study/study.h"

#include "config/run_options.h"
#include "config/value_lists.h"

enum { USUAL_TRIALS = 12, MAX_RATES = 100, MAX_ALL_TRIALS = 1 << 18 };

#define USUAL_RATES "5e-4,1e-3,2e-3,4e-3"
#define TUNING_RATES "5e-5,1e-4,2e-4,4e-4"

typedef LIST(run_options) options_list;

static bool is_size(const setting *which)
{
    return which->kind == SETTING_SIZE;
}

bool share_sizes(const model_spec *a, const model_spec *b)
{
    ARRAY_EACH (s, all_settings, SETTING_COUNT)
        if (is_size(s) &&
            strcmp(setting_text(s, &a->given).text, setting_text(s, &b->given).text) != 0)
            return false;
    return true;
}

tfvk_status study_copy_trial(study *w, const trial *from, trial **out, tfvk_error *err)
{
    trial *c = *out = ARENA_NEW(&w->memory, trial, 1);
    if (w->all_trials.count == MAX_ALL_TRIALS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_ALL_TRIALS);
    if (!c || !LIST_PUSH(&w->memory, w->all_trials, c))
        return FAIL_MEMORY(err);
    *c = *from;
    c->values = from->values ? json_copy(from->values) : json_object();
    return (c->runs = json_array()) && c->values ? TFVK_OK : FAIL_MEMORY(err);
}

// Replaces each combination by one for each value in the option's list.
static tfvk_status multiply(study *w, run_option_id id, const char *list,
                            options_list *combinations, tfvk_error *err)
{
    static const value_kind kinds[] = {[TYPE_INTEGER] = AS_WHOLE_NUMBERS,
                                       [TYPE_NUMBER] = AS_NUMBERS,
                                       [TYPE_RATE] = AS_RATES,
                                       [TYPE_CHOICE] = AS_WORDS};
    name_list values = {0};
    TRY_IN(expand_values(w->req, list, kinds[run_option_table[id].type], &w->memory, &values, err),
           err, "--%s", run_option_name(id).text);
    if (id == OPTION_lr && values.count > MAX_RATES)
        return FAIL_INPUT(err, "--lr has more than %d rates", MAX_RATES);
    if (id != OPTION_lr && values.count * combinations->count > MAX_COMBINATIONS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_COMBINATIONS);
    w->lists_optimizers |= id == OPTION_optimizer && values.count > 1;
    options_list grown = {0};
    LIST_EACH (before, *combinations) {
        LIST_EACH (value, values) {
            run_options next = *before;
            TRY(run_option_parse(&next, id, *value, &w->memory, err));
            if (!LIST_PUSH(&w->memory, grown, next))
                return FAIL_MEMORY(err);
        }
    }
    *combinations = grown;
    return TFVK_OK;
}

// The rate and the seed are varied apart from these.
static bool is_hyperparameter(run_option_id id)
{
    return run_option_table[id].traits & TUNABLE && id != OPTION_lr && id != OPTION_seed;
}

static tfvk_status find_candidate(study *w, const model_spec *s, candidate **out, tfvk_error *err)
{
    size_t size = 0;
    bool is_new_size = true;
    LIST_EACH (e, w->candidates) {
        const model_spec *other = e->trials.items[0]->spec;
        const bool same_size = share_sizes(s, other);
        *out = e;
        if (w->tunes && same_size && other->block_index == s->block_index)
            return TFVK_OK;
        size = same_size ? e->size : is_new_size ? MAX(size, e->size + 1) : size;
        is_new_size &= !same_size;
    }
    if (!LIST_PUSH(&w->memory, w->candidates, (candidate){.size = size}))
        return FAIL_MEMORY(err);
    *out = &w->candidates.items[w->candidates.count - 1];
    return TFVK_OK;
}

static tfvk_status add_trials(study *w, tfvk_error *err)
{
    options_list combinations = {.items = &w->data.options, .count = 1};
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++) {
        const char *list = option_text(w->req, run_option_table[id].field);
        if (list && is_hyperparameter(id))
            TRY(multiply(w, id, list, &combinations, err));
    }
    const bool tunes_in_full = option_text(w->req, "weights") && !option_text(w->req, "lora");
    const char *rates = option_text(w->req, "lr");
    TRY(multiply(w, OPTION_lr,
                 rates           ? rates
                 : tunes_in_full ? TUNING_RATES
                                 : USUAL_RATES,
                 &combinations, err));

    LIST_EACH (s, w->job->models->list) {
        candidate *e;
        TRY(find_candidate(w, s, &e, err));
        LIST_EACH (options, combinations) {
            trial *added;
            TRY(study_copy_trial(w, &(trial){.spec = s, .options = *options}, &added, err));
            if (!LIST_PUSH(&w->memory, e->trials, added))
                return FAIL_MEMORY(err);
        }
    }
    return TFVK_OK;
}

// Its options, its settings as they were asked for, and its flags.
static json_t *all_values(const trial *c)
{
    const blueprint *b = c->spec->blueprint;
    json_t *all = block_options_json(&b->block);
    ARRAY_EACH (s, all_settings, SETTING_COUNT)
        if (!json_object_get(all, s->name))
            json_object_set_new(all, s->name, setting_json(s, &b->requested));
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        if (is_hyperparameter(id))
            json_object_set_new(all, run_option_name(id).text, run_option_json(&c->options, id));
    return all;
}

static void find_values(const candidate *e)
{
    json_t *first = all_values(e->trials.items[0]), *varied = json_object(), *value;
    const char *key;
    LIST_EACH (c, e->trials) {
        json_t *own = all_values(*c);
        json_object_foreach (own, key, value)
            if (!json_equal(value, json_object_get(first, key)))
                json_object_set_new(varied, key, json_null());
        json_decref(own);
    }
    LIST_EACH (c, e->trials) {
        json_object_update((*c)->values, varied);
        json_object_update_existing_new((*c)->values, all_values(*c));
    }
    json_decref(first);
    json_decref(varied);
}

tfvk_status study_open(study *w, const request *req, tfvk_error *err)
{
    w->req = w->data.req = req;
    TRY(run_options_parse(req, TUNABLE | OF_MODEL, &w->memory, &w->data.options, err));
    TRY(study_check_folder(w, err));
    return study_add_pretraining(w, req, err);
}

tfvk_status study_start(study *w, const request *req, const device_job *job, tfvk_error *err)
{
    w->job = job;
    TRY(option_choice(req, "search", SEARCH_NAMES, &w->method, err));
    if (w->method == SEARCH_GRID && option_text(req, "trials"))
        return FAIL_INPUT(
            err, "a grid tries every combination; --trials is for --search random or bayes");
    w->most_trials = w->method == SEARCH_GRID ? MAX_ALL_TRIALS : USUAL_TRIALS;
    TRY(option_integer(req, "trials", 1,
                       w->method == SEARCH_BAYES ? MAX_SEARCH_TRIALS : MAX_ALL_TRIALS,
                       &w->most_trials, err));
    TRY(add_trials(w, err));
    LIST_EACH (e, w->candidates) {
        find_values(e);
        if (w->method == SEARCH_BAYES &&
            json_object_size(e->trials.items[0]->values) >= MAX_DIMENSIONS)
            return FAIL_INPUT(err, "bayes searches at most %d values at once", MAX_DIMENSIONS);
    }
    return TFVK_OK;
}

tfvk_status study_digest(study *w, const model_spec *s, uint64_t *out, tfvk_error *err)
{
    LIST_EACH (known, w->digests) {
        *out = known->digest;
        if (known->blueprint == s->blueprint && known->shape.rows == s->shape.rows &&
            known->shape.length == s->shape.length)
            return TFVK_OK;
    }
    length_list lengths = {0};
    TRY(batch_lengths(&w->data.set, s->shape.length, &w->memory, &lengths, err));
    *out = 0;
    LIST_EACH (length, lengths) {
        uint64_t own;
        TRY(blueprint_digest(s->blueprint, s->shape.rows, *length, &own, err));
        *out = mix_hashes(*out, own);
    }
    const known_digest found = {.blueprint = s->blueprint, .shape = s->shape, .digest = *out};
    return LIST_PUSH(&w->memory, w->digests, found) ? TFVK_OK : FAIL_MEMORY(err);
}

void set_steps(trial *c, uint64_t steps)
{
    run_options *o = &c->options;
    if (o->epochs && !IS_GIVEN(o, order))
        GIVE(o, order, BY_EPOCHS);
    run_option_reset(o, OPTION_epochs);
    GIVE(o, steps, steps);
}

tfvk_status study_plan(study *w, const trial *c, uint64_t seed, training *out, tfvk_error *err)
{
    run_options o = c->options;
    o.seed = seed;
    // With a list of optimizers, Muon's flags are for Muon's runs.
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++)
        if (w->lists_optimizers && o.optimizer != MUON && run_option_table[id].traits & OF_MUON)
            run_option_reset(&o, id);
    return plan_training(&w->data, o, w->job->device, c->spec, NULL, out, err);
}

static void free_own(study *w)
{
    LIST_EACH (b, w->owned)
        blueprint_free(*b);
    LIST_EACH (c, w->all_trials) {
        json_decref((*c)->values);
        json_decref((*c)->runs);
    }
    dataset_free(&w->data.set);
    arena_free(&w->memory);
}

void study_free(study *w)
{
    if (w->pretraining)
        free_own(w->pretraining);
    free_own(w);
}
