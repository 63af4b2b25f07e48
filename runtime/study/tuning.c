#include "config/run_options.h"
#include "study/study.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_EXTENSIONS = 4, MAX_RATE_STEP = 4 };

typedef LIST(wanted_run) wanted_list;

// One run that diverged spoils the mean: leaving it out would flatter the trial.
estimate trial_loss(const trial *c)
{
    double losses[MAX_SEEDS];
    const size_t count = MIN(json_array_size(c->runs), MAX_SEEDS);
    for (size_t i = 0; i < count; i++)
        losses[i] = json_number_at(json_array_get(c->runs, i), "valid_loss");
    return estimate_mean(losses, count);
}

const trial *best_trial(const candidate *e)
{
    const trial *best = NULL;
    double least = NAN;
    LIST_EACH (c, e->trials) {
        const double loss = trial_loss(*c).value;
        if (json_array_size((*c)->runs) &&
            (!best || loss < least ||
             (isnan(least) && (!isnan(loss) || (*c)->options.lr < best->options.lr)))) {
            best = *c;
            least = loss;
        }
    }
    return best;
}

size_t study_search_runs(const study *w)
{
    size_t count = 0;
    LIST_EACH (e, w->candidates)
        count += MIN(e->trials.count, w->most_trials) * w->seeds.count;
    return count;
}

static bool comes_before(const json_t *a, const json_t *b)
{
    return json_is_number(a) && json_is_number(b)
               ? json_number_value(a) < json_number_value(b)
               : strcmp(json_brief(a).text, json_brief(b).text) < 0;
}

// A value's place is its rank among those that the key has. With no key, it is the rate's.
static void place_along(const candidate *e, const char *key, size_t dimension, search_point *points)
{
    json_t *distinct = json_object(), *values = json_array(), *other;
    const char *name;
    LIST_EACH (c, e->trials) {
        json_t *value =
            key ? json_incref(json_object_get((*c)->values, key)) : json_real((*c)->options.lr);
        json_object_set(distinct, json_brief(value).text, value);
        json_array_append_new(values, value);
    }
    JSON_EACH (value, values)
        json_object_foreach (distinct, name, other)
            points[value_index].place[dimension] +=
                comes_before(other, value) / (double)MAX(json_object_size(distinct) - 1, 1);
    json_decref(distinct);
    json_decref(values);
}

static void place_trials(const candidate *e, search_point *points)
{
    size_t dimension = 0;
    const char *key;
    json_t *value;
    place_along(e, NULL, dimension++, points);
    json_object_foreach (e->trials.items[0]->values, key, value)
        place_along(e, key, dimension++, points);
}

static tfvk_status want(study *w, const candidate *e, trial *c, wanted_list *wanted,
                        tfvk_error *err)
{
    const trial *rival = w->tunes ? best_trial(e) : NULL;
    LIST_EACH (seed, w->seeds)
        if (!LIST_PUSH(&w->memory, *wanted,
                       (wanted_run){.trial = c, .seed = *seed, .rival = rival}))
            return FAIL_MEMORY(err);
    return TFVK_OK;
}

// If the best rate is the lowest or the highest, the next beyond it is tried, as far from it as its
// neighbour is.
static tfvk_status extend(study *w, candidate *e, wanted_list *wanted, tfvk_error *err)
{
    const trial *best = best_trial(e);
    double below = 0, above = INFINITY;
    LIST_EACH (c, e->trials) {
        below = (*c)->options.lr < best->options.lr ? fmax(below, (*c)->options.lr) : below;
        above = (*c)->options.lr > best->options.lr ? fmin(above, (*c)->options.lr) : above;
    }
    if (e->extensions == MAX_EXTENSIONS || (below > 0) == isfinite(above) || best->options.lr == 0)
        return TFVK_OK;
    trial beyond = *best, *added;
    const double rate = below > 0
                            ? best->options.lr * fmin(best->options.lr / below, MAX_RATE_STEP)
                            : best->options.lr / fmin(above / best->options.lr, MAX_RATE_STEP);
    beyond.options.lr = strtod(text_format("%.4g", rate).text, NULL);
    training run;
    const bool is_allowed = beyond.options.lr <= MAX_RATE &&
                            study_plan(w, &beyond, 0, &run, &(tfvk_error){0}) == TFVK_OK;
    if (!is_allowed) // As below a --min-lr.
        return TFVK_OK;
    json_decref(run.recipe);
    TRY(study_copy_trial(w, &beyond, &added, err));
    e->extensions++;
    w->runs_expected += w->seeds.count;
    return LIST_PUSH(&w->memory, e->trials, added) ? want(w, e, added, wanted, err)
                                                   : FAIL_MEMORY(err);
}

// Up to `most` trials of one candidate.
static tfvk_status choose(study *w, candidate *e, size_t most, search_point *points,
                          wanted_list *wanted, tfvk_error *err)
{
    size_t done = 0, chosen = 0;
    for (size_t i = 0; i < e->trials.count; i++) {
        const trial *c = e->trials.items[i];
        points[i].state = json_array_size(c->runs) ? TRIED : UNTRIED;
        points[i].loss = trial_loss(c).value;
        done += points[i].state == TRIED;
    }
    if (w->method == SEARCH_BAYES)
        place_trials(e, points);
    for (; chosen < most && done + chosen < MIN(w->most_trials, e->trials.count); chosen++) {
        const size_t next =
            search_next(w->method, points, e->trials.count, rng_seeded(0, "search"));
        points[next].state = UNDER_WAY;
        TRY(want(w, e, e->trials.items[next], wanted, err));
    }
    return chosen || !w->tunes ? TFVK_OK : extend(w, e, wanted, err);
}

// In rounds, each just large enough to keep all the devices busy, so that later choices can learn
// from earlier ones.
tfvk_status study_search(study *w, tfvk_error *err)
{
    const size_t workers = w->job->devices.count * rank_count(w->req->ranks);
    const size_t each = w->tunes ? DIV_UP(workers, w->candidates.count * w->seeds.count) : SIZE_MAX;
    for (wanted_list wanted = {0};; wanted.count = 0) {
        LIST_EACH (e, w->candidates) {
            search_point *points = calloc(e->trials.count, sizeof *points);
            const tfvk_status status =
                points ? choose(w, e, each, points, &wanted, err) : FAIL_MEMORY(err);
            free(points);
            TRY(status);
        }
        if (!wanted.count)
            return TFVK_OK;
        TRY(study_take(w, wanted.items, wanted.count, err));
    }
}
