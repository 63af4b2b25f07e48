#include "job/results.h"
#include "base/numbers.h"
#include "study/study.h"

#include <math.h>

#define COGS_STRUCTURAL_CASES "cp_recursion,pp_recursion,obj_pp_to_subj_pp"

typedef double (*run_measure)(const json_t *run, const char *detail);

static estimate over_seeds(const json_t *runs, run_measure measure, const char *detail)
{
    double values[MAX_SEEDS];
    const size_t count = MIN(json_array_size(runs), MAX_SEEDS);
    for (size_t i = 0; i < count; i++)
        values[i] = measure(json_array_get(runs, i), detail);
    return estimate_mean(values, count);
}

static double accuracy(const json_t *run, const char *split_name)
{
    return json_number_at(json_object_get(run, split_name), "accuracy");
}

static double exact_match(const json_t *run, const char *split_name)
{
    return json_number_at(json_object_get(run, split_name), "exact_match");
}

static double valid_metric(const json_t *run, const char *key)
{
    return json_number_at(json_object_get(run, "valid"), key);
}

static double case_match(const json_t *run, const char *name)
{
    return json_number_at(json_object_get(json_at_path(run, "gen.cases"), name), "exact_match");
}

static json_t *cases_json(const json_t *runs)
{
    json_t *cases = json_object(), *each;
    const char *name;
    json_object_foreach (json_at_path(json_array_get(runs, 0), "gen.cases"), name, each) {
        json_t *own = json_object();
        set_estimate(own, "exact_match", over_seeds(runs, case_match, name));
        json_object_set_new(cases, name, own);
    }
    return cases;
}

static double gen_match_where(const json_t *run, const char *cases, bool listed)
{
    double pairs = 0, exact = 0;
    const char *name;
    json_t *each;
    json_object_foreach (json_object_get(json_object_get(run, "gen"), "cases"), name, each) {
        bool found = false;
        for (size_t i = 0; i < list_length(cases); i++)
            found |= !strcmp(list_item(cases, i).text, name);
        pairs += found == listed ? json_number_at(each, "pairs") : 0;
        exact += found == listed
                     ? json_number_at(each, "pairs") * json_number_at(each, "exact_match")
                     : 0;
    }
    return exact / pairs;
}

static double structural_match(const json_t *run, const char *cases)
{
    return gen_match_where(run, cases, true);
}

static double lexical_match(const json_t *run, const char *cases)
{
    return isnan(structural_match(run, cases)) ? NAN : gen_match_where(run, cases, false);
}

static json_t *loss_json(const trial *c)
{
    const estimate loss = trial_loss(c);
    return json_pack("{s:o, s:O, s:o, s:[oo], s:O}", "lr", json_number(c->options.lr), "values",
                     c->values, "mean", json_number(loss.value), "interval", json_number(loss.low),
                     json_number(loss.high), "runs", c->runs);
}

json_t *candidate_json(const study *w, const candidate *e, const trial *best, timing time)
{
    const char *given = option_text(w->req, "structural"),
               *structural_cases = given ? given : COGS_STRUCTURAL_CASES;
    json_t *rates = json_array();
    LIST_EACH (c, e->trials)
        if (json_array_size((*c)->runs))
            json_array_append_new(rates, loss_json(*c));
    const json_t *run = json_array_get(best->runs, 0);
    json_t *result = model_json(best->spec);
    static const char *const shared[] = {"device", "precision", "recompute",
                                         "batch",  "length",    "recipe"};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        json_object_set(result, shared[i], json_object_get(run, shared[i]));
    json_object_set_new(result, "fine_tuned", json_boolean(best->spec->saved || w->pretraining));
    json_object_set_new(result, "varied", varied_json(w->job->models, best->spec));
    json_object_update_new(result, loss_json(best));
    set_estimate(result, "mean_step_seconds", time.step_seconds);
    set_estimate(result, "bits_per_byte", over_seeds(best->runs, json_number_at, "bits_per_byte"));
    set_estimate(result, "test_perplexity",
                 over_seeds(best->runs, json_number_at, "test_perplexity"));
    set_estimate(result, "test_accuracy", over_seeds(best->runs, accuracy, "test"));
    set_estimate(result, "gen_accuracy", over_seeds(best->runs, accuracy, "gen"));
    set_estimate(result, "test_exact_match", over_seeds(best->runs, exact_match, "test"));
    set_estimate(result, "gen_exact_match", over_seeds(best->runs, exact_match, "gen"));
    set_estimate(result, "lexical_exact_match",
                 over_seeds(best->runs, lexical_match, structural_cases));
    set_estimate(result, "structural_exact_match",
                 over_seeds(best->runs, structural_match, structural_cases));
    set_estimate(result, "pretrain_perplexity",
                 over_seeds(best->runs, json_number_at, "pretrain_perplexity"));
    static const char *const metric_keys[] = {"accuracy", "f1", "matthews", "spearman"};
    ARRAY_EACH (key, metric_keys, COUNT_OF(metric_keys))
        set_estimate(result, text_format("valid_%s", *key).text,
                     over_seeds(best->runs, valid_metric, *key));
    json_object_set_new(result, "gen_cases", cases_json(best->runs));
    json_object_set_new(result, "rates", rates);
    return result;
}

tfvk_status study_write(const study *w, const char *name, tfvk_error *err)
{
    if (rank_of(w->req->ranks) != 0)
        return TFVK_OK;
    json_t *all = results_json(w->req, w->req->results);
    const tfvk_status status =
        json_write_file(path_format("%s/%s", w->folder, name).text, all, err);
    json_decref(all);
    return status;
}

tfvk_status study_check_folder(const study *w, tfvk_error *err)
{
    return folder_has_entries(w->folder) && !is_folder(path_format("%s/runs", w->folder).text)
               ? FAIL_INPUT(err,
                            "--out %s is not empty, and holds no sweep or comparison; name another",
                            w->folder)
               : TFVK_OK;
}

label study_kept_precision(const study *w)
{
    arena memory = {0};
    name_list runs = {0};
    label kept = {""};
    folder_list(&memory, path_format("%s/runs", w->folder).text, "", &runs, &(tfvk_error){0});
    for (size_t i = 0; i < runs.count && !is_choice(kept.text, PRECISION_NAMES); i++) {
        json_t *saved = NULL;
        if (run_file_read(resumable_folder(runs.items[i]).text, &saved, &(tfvk_error){0}) ==
            TFVK_OK)
            kept = text_format("%s", json_text_at(json_object_get(saved, "recipe"), "precision"));
        json_decref(saved);
    }
    arena_free(&memory);
    return is_choice(kept.text, PRECISION_NAMES) ? kept : (label){""};
}
