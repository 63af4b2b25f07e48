#include "base/spelling.h"
#include "checkpoint/base.h"
#include "commands/commands.h"
#include "config/run_options.h"
#include "job/quick_tuning.h"
#include "job/resume.h"
#include "job/training_events.h"
#include "train/migration.h"

#include <inttypes.h>
#include <math.h>

#define FINE_TUNING_RATE 1e-4
#define LORA_RATE 5e-4

typedef struct training_job {
    training_data data; // First, since fit_to_data is given the job.
    path folder;
    json_t *saved_run; // NULL unless it resumes.
    safetensors *start_tensors;
} training_job;

static tfvk_status take_start(void *context, checkpoint *saved, tfvk_error *err)
{
    training_job *j = context;
    j->start_tensors = &saved->tensors;
    if (j->data.resumed)
        migrate_groups(j->data.resumed, &saved->blueprint);
    return fit_head_to_data(&j->data, saved, err);
}

static tfvk_status carry_out(const request *req, training_job *j, const model_spec *s,
                             training *run, json_t *results, tfvk_error *err)
{
    training_events events = {.run = run, .listener = req->listener, .title = ""};
    run->folder = j->folder.text;
    run->start_tensors = j->start_tensors;
    run->resumes = j->saved_run != NULL;
    run->hooks = training_events_hooks(&events);
    if (j->saved_run)
        TRY(continue_recipe(json_object_get(j->saved_run, "recipe"), run->recipe, err));
    else
        add_model_options(req, run->recipe);
    tell_about_start(&j->data, s->saved);
    tell_training_start(req->listener, s, run);
    TRY(tell_progress(req->listener, 0, "compiling kernels", err));

    training_outcome outcome;

    tfvk_status status = training_run(run, &outcome, err);
    if (status == TFVK_OK)
        status = ranks_wait(run->ranks, err); // For the first rank's saving.
    if (status == TFVK_OK && outcome.stopped)
        status =
            FAIL(err, TFVK_ERR_CANCELLED,
                 spells_as_flags() ? "interrupted at step %" PRIu64
                                     ", and saved; to go on, run `tfvk train --out %s --resume`"
                                   : "interrupted at step %" PRIu64
                                     ", and saved in %s; --resume goes on from there",
                 outcome.state.step, run->folder);
    if (status == TFVK_OK)
        json_array_append_new(results, outcome_json(s, run, &outcome));
    if (status == TFVK_OK && rank_of(run->ranks) == 0)
        status = json_write_file(path_format("%s/" RESULT_FILE, run->folder).text,
                                 json_array_get(results, 0), err);
    arena_free(&outcome.state.memory);
    return status;
}

// Also in place of an earlier plan.
static tfvk_status plan_run(const request *req, device_job *job, training *run, tfvk_error *err)
{
    training_job *j = job->context;
    json_decref(run->recipe);
    return plan_training(&j->data, j->data.options, job->device, job->models->list.items,
                         req->ranks, run, err);
}

// The steps are fixed before the first, so the schedule fits them and the run can be resumed.
static tfvk_status fit_into_seconds(const request *req, device_job *job, run_options *o,
                                    training *run, tfvk_error *err)
{
    double step_seconds;
    TRY(tell_progress(req->listener, 0, "timing the steps", err));
    TRY(training_time_steps(run, trial_seconds(o->seconds), &step_seconds, err));
    GIVE(o, steps, steps_in(o->seconds, step_seconds));
    return plan_run(req, job, run, err);
}

static tfvk_status widen_if_needed(const request *req, device_job *job, training *run,
                                   tfvk_error *err)
{
    bool overflows = false;
    if (may_widen(job->device))
        TRY(training_overflows(run, &overflows, err));
    if (!overflows)
        return TFVK_OK;
    TRY(device_widen(job->device, rank_of(req->ranks) ? NULL : req->listener, err));
    return plan_run(req, job, run, err);
}

// A resumed run has been through all this, and keeps the precision and the kernels that it had.
static tfvk_status prepare_new_run(const request *req, device_job *job, run_options *o,
                                   training *run, tfvk_error *err)
{
    TRY(widen_if_needed(req, job, run, err));
    TRY(refuse_leak(req, run->data, job->device, job->models->list.items, err));
    const double steps = o->seconds == 0 ? (double)run->optimizer.steps * run->accumulate
                         : o->seconds >= LEAST_TUNED_SECONDS ? INFINITY
                                                             : 0;
    TRY(tune_quickly(job->device,
                     &(planned_work){.blueprint = run->blueprint,
                                     .shape = training_largest_batch(run),
                                     .steps = steps,
                                     .ranks = req->ranks,
                                     .listener = req->listener},
                     NULL, err));
    return o->seconds > 0 ? fit_into_seconds(req, job, o, run, err) : TFVK_OK;
}

static tfvk_status train_one(const request *req, device_job *job, tfvk_error *err)
{
    training_job *j = job->context;
    run_options *o = &j->data.options;
    if (job->models->list.count > 1)
        return FAIL_INPUT(err, "train takes one model, not %zu; `tfvk sweep` compares several",
                          job->models->list.count);
    const model_spec *s = job->models->list.items;
    if (s->saved && !IS_GIVEN(o, lr))
        o->lr = s->blueprint->block.adaptation.rank ? LORA_RATE : FINE_TUNING_RATE;
    TRY(refuse_replacing_base(s->saved, j->folder.text, err));

    training run = {0};
    tfvk_status status = plan_run(req, job, &run, err);
    if (status == TFVK_OK && !j->saved_run)
        status = prepare_new_run(req, job, o, &run, err);
    if (status == TFVK_OK)
        status = carry_out(req, j, s, &run, job->results, err);
    json_decref(run.recipe);
    return status;
}

static tfvk_status choose_folder(const request *req, path *out, tfvk_error *err)
{
    const char *given = option_text(req, "out");
    const bool asked = option_text(req, "resume") || option_text(req, "overwrite");
    TRY(refuse_together(req, "resume", "overwrite", err));
    if (!given && asked)
        return FAIL_INPUT(err, "--resume and --overwrite need --out DIR");
    *out = path_format("%s", given ? given : "runs/1");
    for (int number = 2; !given && path_exists(out->text); number++)
        *out = path_format("runs/%d", number);
    if (path_exists(out->text) && !is_folder(out->text))
        return FAIL_INPUT(err, "--out %s is a file, and a run needs a folder", out->text);
    if (!asked && folder_has_entries(out->text))
        return FAIL_INPUT(err,
                          "--out %s is not empty; add --resume to go on with it or --overwrite to "
                          "replace it, or name another",
                          out->text);
    return TFVK_OK;
}

static tfvk_status start_or_resume(request *req, training_job *j, tfvk_error *err)
{
    TRY(choose_folder(req, &j->folder, err));
    const path last = option_text(req, "resume") ? resumable_folder(j->folder.text) : (path){""};
    if (*last.text) {
        TRY(run_file_read(last.text, &j->saved_run, err));
        j->data.resumed = json_object_get(j->saved_run, "recipe");
    } else if (option_text(req, "resume") &&
               path_exists(path_format("%s/best", j->folder.text).text)) {
        return FAIL_INPUT(err,
                          "%s has a best checkpoint and no last one to resume; fine-tune it with "
                          "--model, or give --overwrite",
                          j->folder.text);
    } else if (option_text(req, "resume") && !option_text(req, "data")) {
        return FAIL_INPUT(
            err, "%s has no saved run to resume; give all its options again to start it afresh",
            j->folder.text);
    } else if (option_text(req, "resume") && rank_of(req->ranks) == 0) {
        tell_note(req->listener, "%s has no saved run yet, so it starts from the beginning",
                  j->folder.text);
    }
    run_options *o = &j->data.options;
    TRY(j->saved_run ? resumed_options(req, j->data.resumed, &req->memory, o, err)
                     : run_options_parse(req, OF_MODEL, &req->memory, o, err));
    const label kept = j->saved_run ? choice_name(PRECISION_NAMES, o->precision) : (label){""};
    const model_defaults defaults = {
        .resumed = j->saved_run ? last.text : NULL,
        .resumed_shape = {.rows = (uint32_t)o->batch, .length = (uint32_t)o->context},
        .adapt = fit_to_data,
        .adapt_saved = take_start,
        .context = j};
    return on_one_device(req,
                         &(device_task){.work = train_one,
                                        .wants_speed = true,
                                        .kept_precision = kept.text,
                                        .recompute = o->recompute,
                                        .context = j,
                                        .defaults = defaults},
                         err);
}

static tfvk_status train(request *req, tfvk_error *err)
{
    training_job j = {.data.req = req};
    const tfvk_status status = start_or_resume(req, &j, err);
    json_decref(j.saved_run);
    dataset_free(&j.data.set);
    return status;
}

static const option train_options[] = {
    {"out", "DIR", "gets last/, best/, the logs and result.json (the first free runs/N)"},
    {"resume", NULL, "go on from DIR/last; its options need not be given again"},
    {"overwrite", NULL, "replace the run in DIR"},
    {"lr", "X", "the peak rate (1e-3; from a trained model, 1e-4, or 5e-4 with --lora)"},
    {"seed", "N", "for the weights, the batches and dropout (0)"},
    {"shares", "X,X,...", "under mpirun, each rank's part of the batch (equal)"},
    {0},
};

const command train_command = {
    .name = "train",
    .summary = "Trains a model on text or pairs, or with --model fine-tunes one",
    .example =
        "tfvk train --block simplified --data input.txt --tokenizer char --steps 2000 --out run",
    .groups = {{"Data", .places = IN_DATA | IN_PAIRS | IN_FORMAT},
               {"Run", train_options},
               {"Schedule", .places = IN_SCHEDULE},
               MODEL_OPTION_GROUPS,
               {"Optimizer", .places = IN_OPTIMIZER},
               {"Device", device_options}},
    .run = train,
    .uses_mpi = true,
};
