// Settling a study's precision and kernels before its first run, alike for all its models.
#include "job/quick_tuning.h"
#include "study/study.h"

#include <math.h>

static tfvk_status first_run_of(study *w, const candidate *e, training *out, tfvk_error *err)
{
    const tfvk_status status = study_plan(w, e->trials.items[0], 0, out, err);
    json_decref(out->recipe);
    out->recipe = NULL;
    return status;
}

tfvk_status study_settle_precision(study *w, tfvk_error *err)
{
    if (!may_widen(w->job->device))
        return TFVK_OK;
    bool overflows = false;
    for (size_t i = 0; i < w->candidates.count && !overflows; i++) {
        training run;
        TRY(first_run_of(w, &w->candidates.items[i], &run, err));
        TRY(training_overflows(&run, &overflows, err));
    }
    double ranks_that_overflow = overflows;
    TRY(ranks_sum(w->req->ranks, &ranks_that_overflow, 1, err));
    for (size_t i = 0; ranks_that_overflow > 0 && i < w->job->devices.count; i++)
        TRY(device_widen(w->job->devices.items[i],
                         i == 0 && rank_of(w->req->ranks) == 0 ? w->req->listener : NULL, err));
    return TFVK_OK;
}

static tfvk_status tune_candidates(study *w, double runs_each, bool *searched, tfvk_error *err)
{
    LIST_EACH (e, w->candidates) {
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
    const double runs_each = (double)study_search_runs(w) / (double)w->candidates.count;
    const double seconds = w->data.options.seconds;
    bool repays = seconds * runs_each >= LEAST_TUNED_SECONDS;
    if (seconds == 0)
        TRY(tune_candidates(w, runs_each, &repays, err));
    return repays ? tune_candidates(w, INFINITY, NULL, err) : TFVK_OK;
}
