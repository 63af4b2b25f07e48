// Is a block better than the baseline? docs/comparing.md has the method.
#include "commands/commands.h"
#include "config/run_options.h"
#include "job/provenance.h"
#include "job/results.h"
#include "model/width.h"
#include "report/report.h"
#include "study/scaling.h"
#include "study/study.h"
#include "study/verdict.h"
#include "train/outline.h"

#include <math.h>
#include <stdlib.h>

enum { EQUAL_PARAMETERS, EQUAL_TOKENS, EQUAL_FLOPS, EQUAL_TIME, EQUAL_LAYER_PARAMETERS };
#define EQUAL_NAMES "parameters|tokens|flops|time|layer-parameters"
enum { USUAL_SEEDS = 8, TUNING_SEED = 0 };
enum { CURVE_POINTS = 16, POINTS_IN_A_SAVE = 4 }; // Of the runs with fresh seeds.
#define USUAL_MARGIN 0.01

// A candidate's runs at its chosen values, with seeds that had no part in the choice.
typedef struct final_trial {
    trial *trial;
    const struct final_trial *baseline; // Of its size; NULL if it is that.
    verdict verdict;
    estimate difference;
    bool is_settled;
} final_trial;

typedef struct comparing {
    study study;
    uint32_t equal;
    parameter_count count; // If that is equal.
    verdict_rules rules;
    final_trial *final_trials; // By candidate.
} comparing;

static const candidate *baseline_of(const study *w, const candidate *e)
{
    const candidate *first = w->candidates.items;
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
    return blueprint_of_size(from->blueprint, c->count, parameters, b, err);
}

static tfvk_status match_parameters(comparing *c, tfvk_error *err)
{
    LIST_EACH (e, c->study.candidates) {
        const uint64_t parameters =
            c->count(baseline_of(&c->study, e)->trials.items[0]->spec->blueprint);
        const model_spec *asked = NULL, *solved = NULL;
        LIST_EACH (each, e->trials) {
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
    LIST_EACH (e, w->candidates) {
        const batch_shape base = baseline_of(w, e)->trials.items[0]->spec->shape;
        const model_spec *asked = NULL;
        model_spec *matched = NULL;
        LIST_EACH (each, e->trials) {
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

static tfvk_status size_run(study *w, const trial *which, run_size *out, tfvk_error *err)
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

static size_t index_of(const study *w, const trial *which)
{
    size_t index = 0;
    while (w->all_trials.items[index] != which)
        index++;
    return index;
}

static double tokens_in_batch(const study *w, const model_spec *s)
{
    return w->data.set.has_pairs ? 1 : (double)s->shape.rows * s->shape.length;
}

// Each trial of a baseline's size gets the steps that cost what the baseline's do.
static tfvk_status share_budget(comparing *c, const candidate *baseline, const timing *times,
                                double seconds, tfvk_error *err)
{
    study *w = &c->study;
    const model_spec *sized = baseline->trials.items[0]->spec;
    const double base_tokens = tokens_in_batch(w, sized);
    const timing *base_time = times ? &times[index_of(w, baseline->trials.items[0])] : NULL;
    run_size base;
    TRY(size_run(w, baseline->trials.items[0], &base, err));
    if (base_time && seconds > 0)
        base.steps = steps_in(seconds, base_time->step_seconds.value);
    run_size size = base;
    LIST_EACH (e, w->candidates) {
        for (size_t i = 0; e->size == baseline->size && i < e->trials.count; i++) {
            trial *own = e->trials.items[i];
            if (c->equal == EQUAL_FLOPS && own->spec != sized)
                TRY(size_run(w, own, &size, err));
            sized = own->spec;
            const double cost =
                c->equal == EQUAL_TIME && times
                    ? base_time->speedup.value / times[index_of(w, own)].speedup.value
                : c->equal == EQUAL_FLOPS ? size.step_flops / base.step_flops
                                          : tokens_in_batch(w, own->spec) / base_tokens;
            if (times || c->equal == EQUAL_FLOPS || cost != 1)
                set_steps(own, steps_in((double)base.steps, cost));
        }
    }
    return TFVK_OK;
}

static tfvk_status make_fair(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    const double seconds = w->data.options.seconds;
    timing *times = NULL;
    if (c->equal == EQUAL_TIME || seconds > 0)
        TRY(study_time_all(w, &times, err));
    LIST_EACH (e, w->candidates)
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

static tfvk_status validate_often(study *w, trial *which, tfvk_error *err)
{
    run_size size;
    run_options *o = &which->options;
    TRY(size_run(w, which, &size, err));
    if (!IS_GIVEN(o, eval_every) && !IS_GIVEN(o, save_every))
        GIVE(o, save_every, POINTS_IN_A_SAVE * DIV_UP(size.steps, CURVE_POINTS));
    if (!IS_GIVEN(o, eval_every))
        GIVE(o, eval_every, DIV_UP(size.steps, CURVE_POINTS));
    return TFVK_OK;
}

static tfvk_status choose_final_trials(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    if (!(c->final_trials = ARENA_NEW(&w->memory, final_trial, w->candidates.count)))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->candidates.count; i++) {
        const candidate *e = &w->candidates.items[i], *baseline = baseline_of(w, e);
        const trial *best = best_trial(e);
        final_trial *f = &c->final_trials[i];
        *f = (final_trial){
            .baseline = e == baseline ? NULL : &c->final_trials[baseline - w->candidates.items],
            .difference = {.value = NAN, .low = NAN, .high = NAN},
            .is_settled = isnan(trial_loss(best).value)};
        if (f->is_settled && !f->baseline)
            return FAIL(err, TFVK_ERR_RESULT,
                        "the baseline, %s, diverged at every rate; try a lower --lr",
                        best->spec->title);
        TRY(study_copy_trial(w, best, &f->trial, err));
        TRY(validate_often(w, f->trial, err));
        if (f->is_settled) {
            f->verdict = WORSE;
            json_array_extend(f->trial->runs, best->runs);
        }
    }
    return TFVK_OK;
}

// A baseline runs for as long as any of its rivals does.
static bool needs_seeds(const comparing *c, const final_trial *f)
{
    ARRAY_EACH (other, c->final_trials, c->study.candidates.count)
        if (other->baseline && !other->is_settled && (other == f || other->baseline == f))
            return true;
    return !json_array_size(f->trial->runs);
}

static void look_at(const comparing *c, final_trial *f, size_t seeds)
{
    double differences[MAX_SEEDS];
    for (size_t i = 0; i < seeds; i++)
        differences[i] = json_number_at(json_array_get(f->trial->runs, i), "valid_loss") -
                         json_number_at(json_array_get(f->baseline->trial->runs, i), "valid_loss");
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
            ARRAY_EACH (f, c->final_trials, w->candidates.count)
                if (needs_seeds(c, f) && !LIST_PUSH(&w->memory, wanted,
                                                    (wanted_run){.trial = f->trial,
                                                                 .seed = TUNING_SEED + seed,
                                                                 .is_graded = true}))
                    return FAIL_MEMORY(err);
        w->runs_expected = w->runs_done + wanted.count;
        TRY(study_take(w, wanted.items, wanted.count, err));
        ARRAY_EACH (f, c->final_trials, w->candidates.count)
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

// Over the seeds, and as a difference from the baseline's with the same seeds.
static void add_grades(const final_trial *f, const char *key, json_t *result)
{
    double own[MAX_SEEDS], gains[MAX_SEEDS];
    const json_t *runs = f->trial->runs, *others = f->baseline ? f->baseline->trial->runs : NULL;
    JSON_EACH (run, runs) {
        own[run_index] = json_number_at(json_object_get(run, "score"), key);
        gains[run_index] =
            own[run_index] -
            json_number_at(json_object_get(json_array_get(others, run_index), "score"), key);
    }
    set_estimate(result, key, estimate_mean(own, json_array_size(runs)));
    if (others)
        set_estimate(result, text_format("%s_difference", key).text,
                     estimate_mean(gains, json_array_size(runs)));
}

static tfvk_status add_result_of(comparing *c, size_t index, const timing *times, tfvk_error *err)
{
    study *w = &c->study;
    const final_trial *f = &c->final_trials[index];
    const timing own = times[index],
                 *base = f->baseline ? &times[f->baseline - c->final_trials] : NULL;
    run_size size;
    TRY(size_run(w, f->trial, &size, err));
    json_t *result = candidate_json(w, &w->candidates.items[index], f->trial, own);
    const double step_tokens = (double)size.step_rows * f->trial->spec->shape.length;
    json_object_update_new(
        result,
        json_pack("{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:f}", "equal",
                  choice_name(EQUAL_NAMES, c->equal).text, "baseline", !base, "size",
                  json_count(w->candidates.items[index].size), "seeds",
                  json_count(json_array_size(f->trial->runs)), "steps", json_count(size.steps),
                  "step_tokens", json_number(w->data.set.has_pairs ? NAN : step_tokens), "flops",
                  json_number(size.step_flops * (double)size.steps), "tokens_per_second",
                  json_number(w->data.set.has_pairs ? NAN : step_tokens / own.step_seconds.value),
                  "margin", c->rules.margin));
    json_object_set_new(result, "typed", json_text(f->trial->spec->typed));
    json_object_set_new(result, "command_line", command_line_json(w->req));
    const char *named =
        w->data.options.tokenizer ? w->data.options.tokenizer : option_text(w->req, "weights");
    json_object_set_new(
        result, "tokenizer",
        json_text(named ? own_name(without_last_slashes(named).text)
                  : w->data.set.has_ids
                      ? "that of the ids"
                      : choice_name(PLAIN_TOKENIZER_NAMES, w->data.set.tokenizer.kind).text));
    if (option_text(w->req, "score")) {
        json_object_set_new(result, "score_file",
                            json_text(own_name(option_text(w->req, "score"))));
        add_grades(f, "accuracy", result);
        add_grades(f, "accuracy_norm", result);
    }
    if (base) {
        json_object_set_new(result, "verdict",
                            json_text(choice_name(VERDICT_NAMES, f->verdict).text));
        json_object_set_new(result, "differs_in",
                            differences_json(f->baseline->trial->spec, f->trial->spec));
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
    json_t *file = results_json(w->req, w->req->results);
    tfvk_status status = findings_add(&all, file, err);
    if (status == TFVK_OK)
        status = report_save(&all, AS_HTML, path_format("%s/compare.html", w->folder).text, err);
    if (status == TFVK_OK)
        status = report_save(&all, AS_LATEX, path_format("%s/compare.tex", w->folder).text, err);
    if (status == TFVK_OK)
        status = report_figures(&all, path_format("%s/figures", w->folder).text, err);
    json_decref(file);
    findings_free(&all);
    return status;
}

static tfvk_status conclude(comparing *c, tfvk_error *err)
{
    study *w = &c->study;
    const trial **chosen = ARENA_NEW(&w->memory, const trial *, w->candidates.count);
    timing *times;
    if (!chosen)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->candidates.count; i++)
        chosen[i] = c->final_trials[i].trial;
    TRY(study_time(w, "timing", chosen, w->candidates.count, &times, err));
    for (size_t size = 0; json_array_size(w->req->results) < w->candidates.count; size++)
        for (size_t i = 0; i < w->candidates.count; i++)
            TRY(w->candidates.items[i].size == size ? add_result_of(c, i, times, err) : TFVK_OK);
    fit_scaling(w->req->results);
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
    LIST_EACH (e, w->candidates)
        c->rules.comparisons += e != baseline_of(w, e);
    TRY(study_check(w, err));
    TRY(study_settle_precision(w, err));
    TRY(check_blocks(w, err));
    TRY(c->count ? match_parameters(c, err) : TFVK_OK);
    TRY(w->data.set.has_pairs ? TFVK_OK : match_batches(w, err));
    TRY(study_check_questions(w, err));
    TRY(study_choose_kernels(w, err));
    TRY(make_fair(c, err));

    w->runs_expected = study_search_runs(w) + w->candidates.count * next_look(&c->rules, 0);
    tell_about_start(&w->data, job->models->list.items->saved);
    tell_json(
        req->listener, TFVK_EVENT_START,
        json_pack("{s:o, s:o}", "runs", json_count(w->runs_expected), "out", json_text(w->folder)));
    TRY(study_search(w, err));
    TRY(choose_final_trials(c, err));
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
        return FAIL_INPUT(
            err, "compare takes no --model; to graft its blocks into one, give it as --weights");
    if (blocks < 2)
        return FAIL_INPUT(
            err, "compare needs --block twice or more: the baseline first, and then the others");
    c->equal = option_text(req, "weights") ? EQUAL_TOKENS : EQUAL_PARAMETERS;
    TRY(option_choice(req, "equal", EQUAL_NAMES, &c->equal, err));
    c->count = c->equal == EQUAL_PARAMETERS         ? all_parameters
               : c->equal == EQUAL_LAYER_PARAMETERS ? layer_parameters
                                                    : NULL;
    if (option_text(req, "weights") && c->count)
        return FAIL_INPUT(err, "--equal %s would resize the model of --weights",
                          option_text(req, "equal"));
    TRY(option_integer(req, "seeds", 1, MAX_SEEDS, &seeds, err));
    c->rules = (verdict_rules){.most_seeds = seeds, .margin = USUAL_MARGIN};
    return option_number(req, "margin", 0, 1e3, &c->rules.margin, err);
}

static tfvk_status compare(request *req, tfvk_error *err)
{
    comparing c = {
        .study = {.folder = option_text(req, "out") ? option_text(req, "out") : "compare",
                  .tunes = true}};
    TRY(parse_rules(req, &c, err));
    const label kept = study_kept_precision(&c.study);
    tfvk_status status = study_open(&c.study, req, err);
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
    {"out", "DIR",
     "gets compare.html, .tex and .json, figures/, and runs/, which are not made again (compare)"},
    {"equal", EQUAL_NAMES,
     "what each block gets as much of as the first (parameters; with --weights, tokens)"},
    SEARCH_OPTIONS,
    {"seeds", "N", "the most fresh seeds, if the answer is not clear sooner (8)"},
    {"score", "FILE", "multiple choice that the runs with fresh seeds are scored on too"},
    {"margin", "X", "a difference in loss within this is called the same (0.01)"},
    {0},
};

const command compare_command = {
    .name = "compare",
    .summary =
        "Says whether blocks are better than the first: checked, matched in size, tuned alike",
    .example = "tfvk compare --block standard --block mine.py --data input.txt",
    .groups = {{"Data", .places = IN_DATA | IN_PAIRS | IN_FORMAT},
               {"Comparison", compare_options},
               {"Pretraining", pretraining_options},
               {"Schedule", .places = IN_SCHEDULE},
               MODEL_OPTION_GROUPS,
               {"Optimizer", .places = IN_OPTIMIZER},
               {"Device", device_options}},
    .run = compare,
    .uses_mpi = true,
};
