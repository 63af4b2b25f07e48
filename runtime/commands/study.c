#include "commands/study.h"

#include "commands/optimizer_options.h"
#include "commands/value_lists.h"

enum { USUAL_TRIALS = 12, MAX_RATES = 100, MAX_CELLS = 1 << 18 };

// The flags of a run that may be lists.
static const struct {
    const char *name;
    value_kind kind;
} tuned_flags[] = {
    {"optimizer", AS_WORDS},      {"schedule", AS_WORDS},        {"min-lr", AS_RATES},
    {"warmup", AS_WHOLE_NUMBERS}, {"beta1", AS_NUMBERS},         {"beta2", AS_NUMBERS},
    {"adam-eps", AS_RATES},       {"weight-decay", AS_NUMBERS},  {"clip", AS_NUMBERS},
    {"muon-lr", AS_RATES},        {"muon-momentum", AS_NUMBERS}, {"muon-scale", AS_WORDS},
};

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

tfvk_status study_copy_cell(study *w, const cell *from, cell **out, tfvk_error *err)
{
    cell *c = *out = ARENA_NEW(&w->memory, cell, 1);
    if (w->all_cells.count == MAX_CELLS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_CELLS);
    if (!c || !LIST_PUSH(&w->memory, w->all_cells, c))
        return FAIL_MEMORY(err);
    *c = *from;
    json_incref(c->flags);
    c->values = from->values ? json_copy(from->values) : json_object();
    return (c->runs = json_array()) && c->values ? TFVK_OK : FAIL_MEMORY(err);
}

// Replaces each combination by one for each of the flag's values.
static tfvk_status multiply(study *w, size_t flag, json_t *combinations, tfvk_error *err)
{
    const char *name = tuned_flags[flag].name, *list = option_text(w->req, name);
    name_list values = {0};
    if (!list || (!strchr(list, ',') && !strstr(list, "..")))
        return TFVK_OK;
    TRY_IN(expand_values(w->req, list, tuned_flags[flag].kind, &w->memory, &values, err), err,
           "--%s", name);
    if (values.count * json_array_size(combinations) > MAX_COMBINATIONS)
        return FAIL_INPUT(err, "the lists make more than %d combinations", MAX_COMBINATIONS);
    json_t *before = json_copy(combinations);
    json_array_clear(combinations);
    JSON_EACH (flags, before) {
        LIST_EACH (value, values) {
            json_t *more = json_copy(flags);
            json_object_set_new(more, name, json_text(*value));
            json_array_append_new(combinations, more);
        }
    }
    json_decref(before);
    return TFVK_OK;
}

static tfvk_status find_entrant(study *w, const model_spec *s, entrant **out, tfvk_error *err)
{
    size_t size = 0;
    bool is_new_size = true;
    LIST_EACH (e, w->entrants) {
        const model_spec *other = e->cells.items[0]->spec;
        const bool same_size = share_sizes(s, other);
        *out = e;
        if (w->tunes && same_size && other->block_index == s->block_index)
            return TFVK_OK;
        size = same_size ? e->size : is_new_size ? MAX(size, e->size + 1) : size;
        is_new_size &= !same_size;
    }
    if (!LIST_PUSH(&w->memory, w->entrants, (entrant){.size = size}))
        return FAIL_MEMORY(err);
    *out = &w->entrants.items[w->entrants.count - 1];
    return TFVK_OK;
}

static tfvk_status add_cells(study *w, json_t *combinations, tfvk_error *err)
{
    const char *list = option_text(w->req, "lr");
    name_list rates = {0};
    TRY_IN(expand_values(w->req, list ? list : "5e-4,1e-3,2e-3,4e-3", AS_RATES, &w->memory, &rates,
                         err),
           err, "--lr");
    if (rates.count > MAX_RATES)
        return FAIL_INPUT(err, "--lr has more than %d rates", MAX_RATES);
    for (size_t flag = 0; flag < COUNT_OF(tuned_flags); flag++)
        TRY(multiply(w, flag, combinations, err));
    LIST_EACH (s, w->job->models->list) {
        entrant *e;
        TRY(find_entrant(w, s, &e, err));
        JSON_EACH (flags, combinations) {
            LIST_EACH (rate, rates) {
                cell fresh = {.spec = s, .flags = flags}, *kept;
                TRY_IN(parse_number(*rate, 0, MAX_RATE, &fresh.rate, err), err, "--lr");
                TRY(study_copy_cell(w, &fresh, &kept, err));
                if (!LIST_PUSH(&w->memory, e->cells, kept))
                    return FAIL_MEMORY(err);
            }
        }
    }
    return TFVK_OK;
}

// Its options, its settings as they were asked for, and its flags.
static json_t *all_values(const cell *c)
{
    const blueprint *b = c->spec->blueprint;
    json_t *all = block_options_json(&b->block), *text;
    const char *name;
    ARRAY_EACH (s, all_settings, SETTING_COUNT)
        if (!json_object_get(all, s->name))
            json_object_set_new(all, s->name, setting_json(s, &b->requested));
    json_object_foreach (c->flags, name, text) {
        double number;
        const bool is_number = parse_number(json_string_value(text), -1e30, 1e30, &number,
                                            &(tfvk_error){0}) == TFVK_OK;
        json_object_set_new(all, name, is_number ? json_number(number) : json_incref(text));
    }
    return all;
}

static void find_values(const entrant *e)
{
    json_t *first = all_values(e->cells.items[0]), *varied = json_object(), *value;
    const char *key;
    LIST_EACH (c, e->cells) {
        json_t *own = all_values(*c);
        json_object_foreach (own, key, value)
            if (!json_equal(value, json_object_get(first, key)))
                json_object_set_new(varied, key, json_null());
        json_decref(own);
    }
    LIST_EACH (c, e->cells) {
        json_object_update((*c)->values, varied);
        json_object_update_existing_new((*c)->values, all_values(*c));
    }
    json_decref(first);
    json_decref(varied);
}

tfvk_status study_start(study *w, const request *req, const device_job *job, tfvk_error *err)
{
    w->req = req;
    w->job = job;
    TRY(option_choice(req, "search", SEARCH_NAMES, &w->method, err));
    if (w->method == SEARCH_GRID && option_text(req, "trials"))
        return FAIL_INPUT(
            err, "a grid tries every combination; --trials is for --search random or bayes");
    w->trials = w->method == SEARCH_GRID ? MAX_CELLS : USUAL_TRIALS;
    TRY(option_integer(req, "trials", 1, w->method == SEARCH_BAYES ? MAX_SEARCH_TRIALS : MAX_CELLS,
                       &w->trials, err));
    json_t *combinations = json_pack("[{}]");
    const tfvk_status status = add_cells(w, combinations, err);
    json_decref(combinations);
    TRY(status);
    LIST_EACH (e, w->entrants) {
        find_values(e);
        if (w->method == SEARCH_BAYES &&
            json_object_size(e->cells.items[0]->values) >= MAX_DIMENSIONS)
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

// With a list of optimizers, Muon's flags are for Muon's runs.
static const char *dropped_for(const cell *c)
{
    const bool is_adamw = !strcmp(json_text_at(c->flags, "optimizer"), "adamw");
    return is_adamw ? "muon-lr|muon-momentum|muon-scale" : "";
}

static tfvk_status plan_in(study *w, const cell *c, uint64_t seed, arena *memory, training *out,
                           tfvk_error *err)
{
    argument added[COUNT_OF(tuned_flags) + 2];
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach (c->flags, name, value)
        added[count++] = (argument){.name = name, .value = json_string_value(value)};
    if (c->steps)
        added[count++] = (argument){.name = "steps",
                                    .value = arena_format(memory, "%lu", (unsigned long)c->steps)};
    if (c->steps && option_text(w->req, "epochs") && !option_text(w->req, "order"))
        added[count++] = (argument){.name = "order", .value = "epochs"};
    request with_values, own;
    TRY(request_vary(w->req, c->steps ? "steps|epochs|seconds" : "", added, count, memory,
                     &with_values, err));
    TRY(request_vary(&with_values, dropped_for(c), NULL, 0, memory, &own, err));
    return plan_training(&w->data, &own, w->job->device, c->spec,
                         (run_choice){.rate = c->rate, .seed = seed}, out, err);
}

tfvk_status study_plan(study *w, const cell *c, uint64_t seed, training *out, tfvk_error *err)
{
    *out = (training){0};
    arena memory = {0};
    const tfvk_status status = plan_in(w, c, seed, &memory, out, err);
    arena_free(&memory);
    return status;
}

static void free_own(study *w)
{
    LIST_EACH (b, w->owned)
        blueprint_free(*b);
    LIST_EACH (c, w->all_cells) {
        json_decref((*c)->flags);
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
