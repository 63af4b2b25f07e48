// Is a block better than the baseline? docs/comparing.md has the method.
#include "commands/commands.h"
#include "commands/optimizer_options.h"
#include "commands/results.h"
#include "commands/study.h"
#include "model/width.h"
#include "profile/verdict.h"
#include "report/report.h"
#include "train/outline.h"

#include <math.h>
#include <stdlib.h>

enum { EQUAL_PARAMETERS, EQUAL_TOKENS, EQUAL_FLOPS, EQUAL_TIME };
#define EQUAL_NAMES "parameters|tokens|flops|time"
enum { USUAL_SEEDS = 8, TUNING_SEED = 0 };
#define USUAL_MARGIN 0.01

// An entrant's runs at its chosen values, with seeds that had no part in the choice.
typedef struct finalist {
    cell *cell;
    const struct finalist *baseline; // Of its size; NULL if it is that.
    verdict verdict;
    estimate difference;
    bool is_settled;
} finalist;

typedef struct comparing {
    study study;
    uint32_t equal;
    trial_rules rules;
    finalist *finalists; // By entrant.
} comparing;

static const entrant *baseline_of(const study *w, const entrant *e)
{
    const entrant *first = w->entrants.items;
    while (first->size != e->size)
        first++;
    return first;
}

// ---- Making the match fair ---------------------------------------------------------------------

static tfvk_status resize(comparing *c, const model_spec *from, uint64_t parameters,
                          const model_spec **out, tfvk_error *err)
{
    arena *memory = &c->study.memory;
    model_spec *s = arena_copy(memory, from, sizeof *from);
    blueprint *b = ARENA_NEW(memory, blueprint, 1);
    if (!s || !b || !LIST_PUSH(memory, c->study.owned, b))
        return FAIL_MEMORY(err);
    s->blueprint = b;
    *out = s;
    return blueprint_of_size(from->blueprint, parameters, b, err);
}

static tfvk_status match_parameters(comparing *c, tfvk_error *err)
{
    LIST_EACH (e, c->study.entrants) {
        const uint64_t parameters =
            baseline_of(&c->study, e)->cells.items[0]->spec->blueprint->total;
        const model_spec *asked = NULL, *solved = NULL;
        LIST_EACH (each, e->cells) {
            if ((*each)->spec != asked)
                TRY(resize(c, asked = (*each)->spec, parameters, &solved, err));
            (*each)->spec = solved;
        }
    }
    return TFVK_OK;
}

// A block with another context takes as many rows as give a batch the baseline's tokens.
static tfvk_status match_batches(study *w, tfvk_error *err)
{
    LIST_EACH (e, w->entrants) {
        const batch_shape base = baseline_of(w, e)->cells.items[0]->spec->shape;
        const model_spec *asked = NULL;
        model_spec *matched = NULL;
        LIST_EACH (each, e->cells) {
            if ((*each)->spec->shape.length == base.length)
                continue;
            if ((*each)->spec != asked &&
                !(matched = arena_copy(&w->memory, asked = (*each)->spec, sizeof *asked)))
                return FAIL_MEMORY(err);
            matched->shape.rows =
                (uint32_t)fmax(round((double)base.rows * base.length / matched->shape.length), 1);
            (*each)->spec = matched;
        }
    }
    return TFVK_OK;
}

typedef struct run_size {
    double step_flops;
    uint64_t steps, step_rows; // As the request would give them.
} run_size;

static tfvk_status size_run(study *w, const cell *which, run_size *out, tfvk_error *err)
{
    training run;
    step_outline step;
    TRY(study_plan(w, which, TUNING_SEED, &run, err));
    json_decref(run.recipe);
    target plain = *run.target;
    plain.recompute = false;
    const tfvk_status status = step_outline_create(
        run.blueprint, &plain, MODE_TRAIN, (muon_options){0}, which->spec->shape, &step, err);
    *out = (run_size){.step_flops =
                          status == TFVK_OK ? step_outline_cost(&step).flops * run.accumulate : 0,
                      .steps = run.optimizer.steps,
                      .step_rows = (uint64_t)run.batch * run.accumulate};
    step_outline_destroy(&step);
    return status;
}

static size_t index_of(const study *w, const cell *which)
{
    size_t index = 0;
    while (w->all_cells.items[index] != which)
        index++;
    return index;
}

static double tokens_in_batch(const study *w, const model_spec *s)
{
    return w->data.set.has_pairs ? 1 : (double)s->shape.rows * s->shape.length;
}

// Each cell of a baseline's size gets the steps that cost what the baseline's do.
static tfvk_status share_budget(comparing *c, const entrant *baseline, const timing *times,
                                double seconds, tfvk_error *err)
{
    study *w = &c->study;
    const model_spec *sized = baseline->cells.items[0]->spec;
    const double base_tokens = tokens_in_batch(w, sized);
    const timing *base_time = times ? &times[index_of(w, baseline->cells.items[0])] : NULL;
    run_size base;
    TRY(size_run(w, baseline->cells.items[0], &base, err));
    if (base_time && seconds > 0)
        base.steps = steps_in(seconds, base_time->step_seconds.value);
    run_size size = base;
    LIST_EACH (e, w->entrants) {
        for (size_t i = 0; e->size == baseline->size && i < e->cells.count; i++) {
            cell *own = e->cells.items[i];
            if (c->equal == EQUAL_FLOPS && own->spec != sized)
                TRY(size_run(w, own, &size, err));
            sized = own->spec;
            const double cost =
                c->equal == EQUAL_TIME && times
                    ? base_time->speedup.value / times[index_of(w, own)].speedup.value
                : c->equal == EQUAL_FLOPS ? size.step_flops / base.step_flops
                                          : tokens_in_batch(w, own->spec) / base_tokens;
            if (times || c->equal == EQUAL_FLOPS || cost != 1)
                own->steps = steps_in((double)base.steps, cost);
        }
    }
    return TFVK_OK;
}

static tfvk_status make_fair(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    double seconds = 0;
    timing *times = NULL;
    TRY(option_number(w->req, "seconds", MIN_SECONDS, MAX_SECONDS, &seconds, err));
    if (c->equal == EQUAL_TIME || seconds > 0)
        TRY(study_time_all(w, &times, err));
    LIST_EACH (e, w->entrants)
        if (e == baseline_of(w, e))
            TRY(share_budget(c, e, times, seconds, err));
    return TFVK_OK;
}

static tfvk_status check_blocks(study *w, tfvk_error *err)
{
    const char *checks = w->data.set.has_pairs || w->data.set.task == TFVK_TASK_MASKED
                             ? "causal|rows|padding|gradients"
                             : "causal|rows|gradients";
    LIST(uint64_t) checked = {0};
    LIST_EACH (s, w->job->models->list) {
        uint64_t digest;
        bool is_new = true;
        TRY(study_digest(w, s, &digest, err));
        LIST_EACH (earlier, checked)
            is_new &= *earlier != digest;
        if (is_new && !LIST_PUSH(&w->memory, checked, digest))
            return FAIL_MEMORY(err);
        // A larger size may have another context, but its gradients are those of the first.
        const bool is_first_size = share_sizes(s, w->job->models->list.items);
        TRY(!is_new         ? TFVK_OK
            : is_first_size ? refuse_faults(w->req, &w->data.set, w->job->device, s, checks, err)
                            : refuse_leak(w->req, &w->data.set, w->job->device, s, err));
    }
    return TFVK_OK;
}

// ---- The verdict -------------------------------------------------------------------------------

static tfvk_status choose_finalists(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    if (!(c->finalists = ARENA_NEW(&w->memory, finalist, w->entrants.count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->entrants.count; i++) {
        const entrant *e = &w->entrants.items[i], *baseline = baseline_of(w, e);
        const cell *best = best_cell(e);
        finalist *f = &c->finalists[i];
        *f = (finalist){.baseline =
                            e == baseline ? NULL : &c->finalists[baseline - w->entrants.items],
                        .difference = {.value = NAN, .low = NAN, .high = NAN},
                        .is_settled = isnan(cell_loss(best).value)};
        if (f->is_settled && !f->baseline)
            return FAIL(err, TFVK_ERR_RESULT,
                        "the baseline, %s, diverged at every rate; try a lower --lr",
                        best->spec->title);
        TRY(study_copy_cell(w, best, &f->cell, err));
        if (f->is_settled) {
            f->verdict = WORSE;
            json_array_extend(f->cell->runs, best->runs);
        }
    }
    return TFVK_OK;
}

// A baseline runs for as long as any of its rivals does.
static bool needs_seeds(const comparing *c, const finalist *f)
{
    ARRAY_EACH (other, c->finalists, c->study.entrants.count)
        if (other->baseline && !other->is_settled && (other == f || other->baseline == f))
            return true;
    return !json_array_size(f->cell->runs);
}

static void look_at(const comparing *c, finalist *f, size_t seeds)
{
    double differences[MAX_SEEDS];
    for (size_t i = 0; i < seeds; i++)
        differences[i] = json_number_at(json_array_get(f->cell->runs, i), "valid_loss") -
                         json_number_at(json_array_get(f->baseline->cell->runs, i), "valid_loss");
    f->verdict = judge(&c->rules, differences, seeds, &f->difference);
    f->is_settled = f->verdict != INCONCLUSIVE || isnan(f->difference.value);
}

static tfvk_status run_fresh_seeds(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    LIST(wanted_run) wanted = {0};
    for (size_t done = 0, look; (look = next_look(&c->rules, done));
         done = look, wanted.count = 0) {
        for (uint64_t seed = done + 1; seed <= look; seed++)
            ARRAY_EACH (f, c->finalists, w->entrants.count)
                if (needs_seeds(c, f) &&
                    !LIST_PUSH(&w->memory, wanted,
                               (wanted_run){.cell = f->cell, .seed = TUNING_SEED + seed}))
                    return FAIL_MEMORY(err);
        w->runs_expected = w->runs_done + wanted.count;
        TRY(study_take(w, wanted.items, wanted.count, err));
        ARRAY_EACH (f, c->finalists, w->entrants.count)
            if (f->baseline && !f->is_settled)
                look_at(c, f, look);
    }
    return TFVK_OK;
}

// ---- Results -----------------------------------------------------------------------------------

// Each setting in which two models differ, with the baseline's value and the other's.
static json_t *differences_json(const model_spec *base, const model_spec *own)
{
    json_t *all = json_object();
    ARRAY_EACH (s, all_settings, SETTING_COUNT) {
        const tfvk_settings *first = &base->blueprint->settings,
                            *second = &own->blueprint->settings;
        if (strcmp(setting_text(s, first).text, setting_text(s, second).text) != 0)
            json_object_set_new(
                all, s->name, json_pack("[o, o]", setting_json(s, first), setting_json(s, second)));
    }
    if (base->shape.rows != own->shape.rows)
        json_object_set_new(all, "batch", json_pack("[i, i]", base->shape.rows, own->shape.rows));
    return all;
}

static tfvk_status add_result_of(comparing *c, size_t index, const timing *times, tfvk_error *err)
{
    study *w = &c->study;
    const finalist *f = &c->finalists[index];
    const timing own = times[index],
                 *base = f->baseline ? &times[f->baseline - c->finalists] : NULL;
    run_size size;
    TRY(size_run(w, f->cell, &size, err));
    json_t *result = entrant_json(w, &w->entrants.items[index], f->cell, own);
    const double step_tokens = (double)size.step_rows * f->cell->spec->shape.length;
    json_object_update_new(
        result,
        json_pack("{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:f}", "equal",
                  choice_name(EQUAL_NAMES, c->equal).text, "baseline", !base, "size",
                  json_count(w->entrants.items[index].size), "seeds",
                  json_count(json_array_size(f->cell->runs)), "steps", json_count(size.steps),
                  "step_tokens", json_number(w->data.set.has_pairs ? NAN : step_tokens), "flops",
                  json_number(size.step_flops * (double)size.steps), "tokens_per_second",
                  json_number(w->data.set.has_pairs ? NAN : step_tokens / own.step_seconds.value),
                  "margin", c->rules.margin));
    json_object_set_new(result, "typed", json_text(f->cell->spec->typed));
    if (base) {
        json_object_set_new(result, "verdict",
                            json_text(choice_name(VERDICT_NAMES, f->verdict).text));
        json_object_set_new(result, "differs_in",
                            differences_json(f->baseline->cell->spec, f->cell->spec));
        set_estimate(result, "difference", f->difference);
        set_estimate(result, "speedup",
                     base == times ? own.speedup
                                   : estimate_ratio(base->step_seconds, own.step_seconds));
    }
    json_array_append_new(w->req->results, result);
    return TFVK_OK;
}

static tfvk_status write_page(const study *w, tfvk_error *err)
{
    findings all = {0};
    char *text = NULL;
    json_t *file = results_json(w->req, w->req->results);
    tfvk_status status = findings_add(&all, file, err);
    if (status == TFVK_OK && (status = report_text(&all, AS_HTML, &text, err)) == TFVK_OK)
        status = file_write(path_format("%s/compare.html", w->folder).text, bytes_of(text), err);
    free(text);
    json_decref(file);
    findings_free(&all);
    return status;
}

static tfvk_status conclude(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    const cell **chosen = ARENA_NEW(&w->memory, const cell *, w->entrants.count);
    timing *times;
    if (!chosen)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->entrants.count; i++)
        chosen[i] = c->finalists[i].cell;
    TRY(study_time(w, "timing", chosen, w->entrants.count, &times, err));
    for (size_t size = 0; json_array_size(w->req->results) < w->entrants.count; size++)
        for (size_t i = 0; i < w->entrants.count; i++)
            TRY(w->entrants.items[i].size == size ? add_result_of(c, i, times, err) : TFVK_OK);
    TRY(study_write(w, "compare.json", err));
    return rank_of(w->req->ranks) == 0 ? write_page(w, err) : TFVK_OK;
}

static tfvk_status compare_on(const request *req, device_job *job, tfvk_error *err)
{
    comparing *c = job->context;
    study *w = &c->study;
    if (!LIST_PUSH(&w->memory, w->seeds, TUNING_SEED))
        return FAIL_MEMORY(err);
    TRY(study_start(w, req, job, err));
    LIST_EACH (e, w->entrants)
        c->rules.comparisons += e != baseline_of(w, e);
    TRY(study_check(w, err));
    TRY(study_settle_precision(w, err));
    TRY(check_blocks(w, err));
    TRY(c->equal == EQUAL_PARAMETERS ? match_parameters(c, err) : TFVK_OK);
    TRY(w->data.set.has_pairs ? TFVK_OK : match_batches(w, err));
    TRY(study_choose_kernels(w, err));
    TRY(make_fair(c, err));

    w->runs_expected = study_search_runs(w) + w->entrants.count * next_look(&c->rules, 0);
    tell_about_start(&w->data, NULL);
    tell_json(
        req->listener, TFVK_EVENT_START,
        json_pack("{s:o, s:o}", "runs", json_count(w->runs_expected), "out", json_text(w->folder)));
    TRY(study_search(w, err));
    TRY(choose_finalists(c, err));
    TRY(run_fresh_seeds(c, err));
    return conclude(c, err);
}

static tfvk_status fit_and_scale(void *context, settings_draft *draft, tfvk_error *err)
{
    if (!settings_has_own(draft, "init_std"))
        draft->values.init_std = AUTOMATIC;
    return fit_to_data(context, draft, err);
}

static tfvk_status parse_rules(const request *req, comparing *c, tfvk_error *err)
{
    size_t blocks = 0;
    uint64_t seeds = USUAL_SEEDS;
    LIST_EACH (a, req->given)
        blocks += !strcmp(a->name, "block");
    if (option_text(req, "model"))
        return FAIL_INPUT(err, "compare trains its blocks from scratch, so it takes no --model");
    if (blocks < 2)
        return FAIL_INPUT(
            err, "compare needs --block twice or more: the baseline first, and then the others");
    TRY(option_choice(req, "equal", EQUAL_NAMES, &c->equal, err));
    TRY(option_integer(req, "seeds", 1, MAX_SEEDS, &seeds, err));
    c->rules = (trial_rules){.most_seeds = seeds, .margin = USUAL_MARGIN};
    return option_number(req, "margin", 0, 1e3, &c->rules.margin, err);
}

static tfvk_status compare(request *req, tfvk_error *err)
{
    comparing c = {
        .study = {.data = {.req = req},
                  .folder = option_text(req, "out") ? option_text(req, "out") : "compare",
                  .tunes = true}};
    TRY(parse_rules(req, &c, err));
    TRY(study_check_folder(&c.study, err));
    const label kept = study_kept_precision(&c.study);
    tfvk_status status = study_add_pretraining(&c.study, req, err);
    if (status == TFVK_OK)
        status = on_one_device(
            req,
            &(device_task){.work = compare_on,
                           .wants_speed = true,
                           .kept_precision = kept.text,
                           .context = &c,
                           .shares_devices = true,
                           .defaults = {.adapt = fit_and_scale, .context = &c.study.data}},
            err);
    study_free(&c.study);
    return status;
}

static const option compare_options[] = {
    {"out", "DIR", "gets compare.html, compare.json and runs/, which are not made again (compare)"},
    {"equal", EQUAL_NAMES, "what each block gets as much of as the first (parameters)"},
    SEARCH_OPTIONS,
    {"seeds", "N", "the most fresh seeds, if the answer is not clear sooner (8)"},
    {"margin", "X", "a difference in loss within this is called the same (0.01)"},
    {"resume", NULL, "changes nothing: a comparison always goes on where it stopped"},
    {0},
};

const command compare_command = {
    .name = "compare",
    .summary =
        "Says whether blocks are better than the first: checked, matched in size, tuned alike",
    .example = "tfvk compare --block standard --block mine.py --data input.txt",
    .groups = {{"Data", data_options},
               {"Comparison", compare_options},
               {"Pretraining", pretraining_options},
               {"Schedule", schedule_options},
               MODEL_OPTION_GROUPS,
               {"Optimizer", update_options},
               {"Device", device_options}},
    .run = compare,
    .uses_mpi = true,
};
