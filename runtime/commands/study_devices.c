// Settling a study's precision and kernels before its first run, alike for all its models.
#include "commands/quick_tuning.h"
#include "commands/study.h"

#include <math.h>

static tfvk_status first_run_of(study *w, const entrant *e, training *out, tfvk_error *err)
{
    const tfvk_status status = study_plan(w, e->cells.items[0], 0, out, err);
    json_decref(out->recipe);
    out->recipe = NULL;
    return status;
}

tfvk_status study_settle_precision(study *w, tfvk_error *err)
{
    if (!may_widen(w->job->device))
        return TFVK_OK;
    bool overflows = false;
    for (size_t i = 0; i < w->entrants.count && !overflows; i++) {
        training run;
        TRY(first_run_of(w, &w->entrants.items[i], &run, err));
        TRY(training_overflows(&run, &overflows, err));
    }
    double ranks_that_overflow = overflows;
    TRY(ranks_sum(w->req->ranks, &ranks_that_overflow, 1, err));
    for (size_t i = 0; ranks_that_overflow > 0 && i < w->job->devices.count; i++)
        TRY(device_widen(w->job->devices.items[i],
                         i == 0 && rank_of(w->req->ranks) == 0 ? w->req->listener : NULL, err));
    return TFVK_OK;
}

static tfvk_status tune_entrants(study *w, double runs_each, bool *searched, tfvk_error *err)
{
    LIST_EACH (e, w->entrants) {
        training run;
        TRY(first_run_of(w, e, &run, err));
        LIST_EACH (device, w->job->devices)
            TRY(tune_quickly(
                *device,
                &(planned_work){.blueprint = run.blueprint,
                                .shape = training_largest_batch(&run),
                                .steps = runs_each * (double)run.optimizer.steps * run.accumulate,
                                .ranks = w->req->ranks,
                                .listener = w->req->listener},
                searched, err));
    }
    return TFVK_OK;
}

// Models are compared by their times too, so if one repays a search, all get one.
tfvk_status study_choose_kernels(study *w, tfvk_error *err)
{
    const double runs_each = (double)study_search_runs(w) / (double)w->entrants.count;
    double seconds = 0;
    TRY(option_number(w->req, "seconds", MIN_SECONDS, MAX_SECONDS, &seconds, err));
    bool repays = seconds * runs_each >= LEAST_TUNED_SECONDS;
    if (seconds == 0)
        TRY(tune_entrants(w, runs_each, &repays, err));
    return repays ? tune_entrants(w, INFINITY, NULL, err) : TFVK_OK;
}
