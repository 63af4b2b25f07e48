#include "base/numbers.h"
#include "commands/results.h"
#include "commands/sweep_grid.h"

#include <math.h>

enum { MOST_RUNS = 100 };

typedef double (*run_measure)(const json_t *run, const char *detail);

// One run that diverged spoils the mean: leaving it out would flatter the rate.
static estimate over_seeds(const json_t *runs, run_measure measure, const char *detail)
{
    double values[MOST_RUNS];
    const size_t count = MIN(json_array_size(runs), MOST_RUNS);
    for (size_t i = 0; i < count; i++)
        values[i] = measure(json_array_get(runs, i), detail);
    return estimate_mean(values, count);
}

static double exact_match(const json_t *run, const char *split_name)
{
    return json_number_at(json_object_get(run, split_name), "exact_match");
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

static json_t *loss_json(const cell *c)
{
    const estimate loss = over_seeds(c->runs, json_number_at, "valid_loss");
    return json_pack("{s:o, s:o, s:[oo], s:O}", "lr", json_number(c->rate), "mean",
                     json_number(loss.value), "interval", json_number(loss.low),
                     json_number(loss.high), "runs", c->runs);
}

static json_t *model_result(const model_specs *set, const cell *first, const cell *end,
                            const char *structural_cases)
{
    const cell *best = first;
    json_t *rates = json_array();
    for (const cell *c = first; c < end; c++) {
        const double least = over_seeds(best->runs, json_number_at, "valid_loss").value;
        best = isnan(least) || over_seeds(c->runs, json_number_at, "valid_loss").value < least
                   ? c
                   : best;
        json_array_append_new(rates, loss_json(c));
    }
    const json_t *run = json_array_get(best->runs, 0);
    json_t *result = model_json(best->spec);
    static const char *const shared[] = {"device", "precision", "recompute",
                                         "batch",  "length",    "recipe"};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        json_object_set(result, shared[i], json_object_get(run, shared[i]));
    json_object_set_new(result, "fine_tuned", json_boolean(best->spec->saved));
    json_object_set_new(result, "varied", varied_json(set, best->spec));
    json_object_update_new(result, loss_json(best));
    set_estimate(result, "mean_step_seconds",
                 over_seeds(best->runs, json_number_at, "mean_step_seconds"));
    set_estimate(result, "test_perplexity",
                 over_seeds(best->runs, json_number_at, "test_perplexity"));
    set_estimate(result, "test_exact_match", over_seeds(best->runs, exact_match, "test"));
    set_estimate(result, "gen_exact_match", over_seeds(best->runs, exact_match, "gen"));
    set_estimate(result, "lexical_exact_match",
                 over_seeds(best->runs, lexical_match, structural_cases));
    set_estimate(result, "structural_exact_match",
                 over_seeds(best->runs, structural_match, structural_cases));
    json_object_set_new(result, "rates", rates);
    return result;
}

void grid_rank(const grid *g, const model_specs *set, const char *structural_cases, json_t *results)
{
    const cell *all_end = g->cells.items + g->cells.count;
    for (const cell *first = g->cells.items, *end; first < all_end; first = end) {
        for (end = first; end < all_end && end->spec == first->spec;)
            end++;
        json_t *result = model_result(set, first, end, structural_cases);
        const double mean = json_number_at(result, "mean");
        size_t place = 0;
        while (place < json_array_size(results) &&
               (isnan(mean) || json_number_at(json_array_get(results, place), "mean") <= mean))
            place++;
        json_array_insert_new(results, place, result);
    }
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result)
        json_object_set_new(result, "rank",
                            isnan(json_number_at(result, "mean")) ? json_null()
                                                                  : json_count(i + 1));
}
