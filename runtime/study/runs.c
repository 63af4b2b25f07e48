#include "base/folder.h"
#include "base/spelling.h"
#include "base/system.h"
#include "checkpoint/base.h"
#include "job/results.h"
#include "job/training_events.h"
#include "report/findings.h"
#include "study/study.h"
#include "train/log_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct run_job {
    wanted_run wanted;
    const struct run_job *pretraining; // Which it starts from; or NULL.
    training run;
    const char *folder;
    label title;
    size_t number;   // Among the study's runs, from 1.
    size_t original; // The first of these jobs with the same folder.
    uint32_t rank;   // Which makes it.
    json_t *result;
    tfvk_status status;
    tfvk_error err;
} run_job;

// As many as there are devices.
typedef struct run_group {
    const study *study;
    run_job **jobs;
    bool names_flags;
} run_group;

static _Thread_local bool is_callers_thread; // The only one that its listener is called on.

// Named by all that decides its outcome, so that a changed study never takes an old run for its
// own.
static path run_folder(const study *w, const training *run, uint64_t digest)
{
    json_t *identity = json_copy(run->recipe);
    forget_data_paths(identity);
    json_object_del(identity, "save-every");
    json_object_set_new(identity, "config", config_json(run->blueprint));
    json_object_set_new(identity, "start", json_text(text_format("%" PRIx64, w->start_hash).text));
    json_object_set_new(identity, "version", json_text(TFVK_VERSION));
    char *text = json_dumps(identity, JSON_SORT_KEYS);
    uint64_t hash = text ? hash_bytes(text, strlen(text)) : 0;
    free(text);
    json_decref(identity);

    const plugin *block = run->blueprint->block.plugin;
    hash = mix_hashes(hash, digest);
    for (const corpus *c = &run->data->splits[SPLIT_TEST]; c < run->data->splits + SPLIT_COUNT; c++)
        hash = 31 * hash + corpus_hash(c);
    return path_format("%s/runs/%s-lr%g-seed%" PRIu64 "-%08" PRIx32, w->folder, block->block.name,
                       run->optimizer.rate, run->seed, (uint32_t)(hash ^ hash >> 32));
}

// ---- Stopping early ----------------------------------------------------------------------------

// The rival's loss at its last validation within that share of its run.
static double loss_by(const json_t *run, double share)
{
    double loss = INFINITY;
    JSON_EACH (v, json_object_get(run, "validations"))
        if (json_number_at(v, "step") <= share * json_number_at(run, "steps") + 0.5)
            loss = json_number_at(v, "loss");
    return loss;
}

// A high rate starts badly and ends well, so being behind is not enough. The run must be far
// behind, or behind even where the rival was after half as many steps.
static bool is_hopeless(const void *context, double share_done, double loss)
{
    const trial *rival = context;
    const json_t *run = rival ? json_array_get(rival->runs, 0) : NULL;
    const double level = loss_by(run, share_done);
    return share_done < 1 &&
           (loss > 1.5 * level || (loss > 1.05 * level && loss > loss_by(run, share_done / 2)));
}

// ---- One run -----------------------------------------------------------------------------------

static bool is_sound(const json_t *result)
{
    const char *status = json_text_at(result, "status");
    return json_is_object(json_object_get(result, "recipe")) &&
           json_is_object(json_object_get(result, "device")) &&
           (!strcmp(status, "diverged")
                ? *json_text_at(result, "cause") != '\0'
                : is_choice(status, "ok|stopped") &&
                      isfinite(json_number_at(result, "valid_loss")) &&
                      json_array_size(json_object_get(result, "validations")));
}

static void take_kept_result(const study *w, run_job *job)
{
    const path name = path_format("%s/" RESULT_FILE, job->folder);
    if (!path_exists(name.text))
        return;
    json_read_file(name.text, &job->result, &(tfvk_error){0});
    const json_t *kept = job->result, *validations = json_object_get(kept, "validations");
    const json_t *last = json_array_get(validations, json_array_size(validations) - 1);
    if (!is_sound(kept))
        tell_warning(w->req->listener, "%s is damaged, so it is made again from its run",
                     name.text);
    else if (strcmp(json_text_at(kept, "status"), "stopped") != 0 ||
             is_hopeless(job->wanted.rival,
                         json_number_at(last, "step") / (double)job->run.optimizer.steps,
                         json_number_at(last, "loss")))
        return;
    json_decref(job->result);
    job->result = NULL;
}

static void add_last_layers(const char *folder, json_t *result)
{
    json_t *log;
    log_read(folder, &log, &(tfvk_error){0});
    const json_t *validations = json_object_get(log, "validations");
    json_object_set(
        result, "layers",
        json_object_get(json_array_get(validations, json_array_size(validations) - 1), "layers"));
    json_decref(log);
}

// "standard layers=2 beta2=0.99"
static path setting_of(const study *w, const trial *c)
{
    json_t *values = w->is_pretraining ? json_object() : varied_json(w->job->models, c->spec);
    json_object_update(values, c->values);
    const path list = settings_summary(values);
    json_decref(values);
    return path_format("%s%s%s",
                       json_object_size(c->values) ? c->spec->blueprint->block.plugin->block.name
                                                   : c->spec->title,
                       *list.text ? " " : "", list.text);
}

// A run that diverges is a result.
static tfvk_status train_and_keep(const study *w, run_job *job, tfvk_error *err)
{
    training *run = &job->run;
    const model_spec *s = job->wanted.trial->spec;
    const size_t workers = w->job->devices.count * rank_count(w->req->ranks);
    const label title = text_format("%s%.40s, lr %g: ", job->title.text,
                                    setting_of(w, job->wanted.trial).text, run->optimizer.rate);
    training_events events = {.run = run,
                              .listener = is_callers_thread ? w->req->listener : NULL,
                              .title = title.text,
                              .runs_before = (job->number - 1) / workers,
                              .runs_in_all = DIV_UP(MAX(w->runs_expected, job->number), workers),
                              .canceller = w->req->listener,
                              .is_hopeless = is_hopeless,
                              .rival = job->wanted.rival};
    run->resumes = *resumable_folder(run->folder).text;
    run->hooks = training_events_hooks(&events);
    training_outcome outcome;
    const tfvk_status status = training_run(run, &outcome, err);
    if (status == TFVK_OK && (!outcome.stopped || events.gave_up)) {
        job->result = outcome_json(s, run, &outcome);
        add_last_layers(run->folder, job->result);
        if (job->pretraining)
            json_object_set(job->result, "pretrain_perplexity",
                            json_object_get(job->pretraining->result, "valid_perplexity"));
    } else if (status == TFVK_ERR_RESULT) {
        job->result = workload_json(s, run->target);
        json_object_update_new(job->result, json_pack("{s:O, s:o}", "recipe", run->recipe, "cause",
                                                      json_text(err->message)));
    }
    arena_free(&outcome.state.memory);
    if (!job->result)
        return status == TFVK_OK
                   ? FAIL(err, TFVK_ERR_CANCELLED,
                          "interrupted, and saved; the same command goes on from here")
                   : status;
    json_object_update_new(job->result,
                           json_pack("{s:o, s:s}", "seed", json_count(run->seed), "status",
                                     status != TFVK_OK ? "diverged"
                                     : events.gave_up  ? "stopped"
                                                       : "ok"));
    // It is read back, so that it has the same digits now as on a later day.
    const path name = path_format("%s/" RESULT_FILE, run->folder);
    TRY(json_write_file(name.text, job->result, err));
    json_decref(job->result);
    return json_read_file(name.text, &job->result, err);
}

static void work_on_device(void *context, size_t index)
{
    const run_group *group = context;
    run_job *job = group->jobs[index];
    const tfvk_device *device = group->study->job->devices.items[index];
    void *locale = use_plain_locale();
    spell_as_flags(group->names_flags);
    job->run.device = device->gpu;
    job->run.target = &device->target;
    job->status = train_and_keep(group->study, job, &job->err);
    restore_locale(locale);
}

// ---- Many --------------------------------------------------------------------------------------

static void tell_result(const study *w, const run_job *job)
{
    const trial *c = job->wanted.trial;
    const json_t *result = job->result;
    if (rank_of(w->req->ranks) == 0)
        tell_note(
            w->req->listener, "%s%s at rate %g, seed %" PRIu64 ": %s%s", job->title.text,
            setting_of(w, c).text, c->options.lr, job->wanted.seed,
            json_object_get(result, "cause")
                ? json_text_at(result, "cause")
                : text_format("validation loss %.4f", json_number_at(result, "valid_loss")).text,
            strcmp(json_text_at(result, "status"), "stopped") ? "" : ", and stopped as hopeless");
}

static tfvk_status start_from(study *w, const run_job *first, training *run, tfvk_error *err)
{
    if (json_object_get(first->result, "cause"))
        return FAIL(err, TFVK_ERR_RESULT, "%s diverged in pretraining; try a lower --pretrain-lr",
                    first->wanted.trial->spec->title);
    json_object_set_new(run->recipe, "pretrained", json_text(own_name(first->folder)));
    run->pretrained = arena_format(&w->memory, "%s/best/model.safetensors", first->folder);
    return run->pretrained ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status prepare_job(study *w, size_t number, run_job *job, tfvk_error *err)
{
    job->title = w->is_pretraining
                     ? text_format("pretraining: ")
                     : text_format("run %zu of %zu: ", number, MAX(w->runs_expected, number));
    TRY(study_plan(w, job->wanted.trial, job->wanted.seed, &job->run, err));
    TRY(job->pretraining ? start_from(w, job->pretraining, &job->run, err) : TFVK_OK);
    uint64_t digest;
    TRY(study_digest(w, job->wanted.trial->spec, &digest, err));
    job->number = number;
    job->run.folder = job->folder =
        arena_format(&w->memory, "%s", run_folder(w, &job->run, digest).text);
    return job->folder ? TFVK_OK : FAIL_MEMORY(err);
}

// Two trials may be the same run. It is made once, and the runs that remain are dealt to the ranks.
static tfvk_status deal(study *w, run_job *jobs, size_t count, tfvk_error *err)
{
    for (size_t i = 0, dealt = 0; i < count; i++) {
        TRY(prepare_job(w, w->runs_done + i + 1, &jobs[i], err));
        while (strcmp(jobs[jobs[i].original].folder, jobs[i].folder) != 0)
            jobs[i].original++;
        jobs[i].rank = jobs[i].original < i ? jobs[jobs[i].original].rank
                                            : (uint32_t)(dealt++ % rank_count(w->req->ranks));
    }
    return TFVK_OK;
}

static tfvk_status make_group(const study *w, run_job **group, size_t count, tfvk_error *err)
{
    is_callers_thread = true;
    for_each_in_parallel(count, work_on_device,
                         &(run_group){.study = w, .jobs = group, .names_flags = spells_as_flags()});
    for (size_t i = 0; i < count; i++) {
        if (group[i]->status != TFVK_OK)
            *err = group[i]->err;
        TRY(group[i]->status);
        tell_result(w, group[i]);
    }
    return TFVK_OK;
}

// In groups that give each device a run.
static tfvk_status make_own(const study *w, run_job *jobs, size_t count, tfvk_error *err)
{
    run_job *group[MAX_CORES];
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].original < i || jobs[i].rank != rank_of(w->req->ranks))
            continue;
        take_kept_result(w, &jobs[i]);
        if (jobs[i].result)
            tell_result(w, &jobs[i]);
        else
            group[held++] = &jobs[i];
        if (held == MIN(w->job->devices.count, MAX_CORES)) {
            TRY(make_group(w, group, held, err));
            held = 0;
        }
    }
    return make_group(w, group, held, err);
}

static tfvk_status take_all(study *w, run_job *jobs, size_t count, tfvk_error *err)
{
    TRY(deal(w, jobs, count, err));
    TRY(make_own(w, jobs, count, err));
    ARRAY_EACH (job, jobs, count)
        if (job->result && job->wanted.is_graded)
            TRY(study_grade(w, &job->run, job->result, err));
    ARRAY_EACH (job, jobs, count) {
        json_t *heard;
        TRY(ranks_share_json(w->req->ranks, jobs[job->original].result, job->rank, &heard, err));
        json_decref(job->result);
        json_array_append(job->wanted.trial->runs, job->result = heard);
    }
    w->runs_done += count;
    return TFVK_OK;
}

// The jobs that these start from follow them in their array.
static tfvk_status pretrain_all(study *w, run_job *jobs, size_t count, tfvk_error *err)
{
    run_job *first = jobs + count;
    for (size_t i = 0; i < count; i++) {
        first[i].wanted.seed = jobs[i].wanted.seed;
        jobs[i].pretraining = &first[i];
        TRY(pretraining_trial(w, jobs[i].wanted.trial, &first[i].wanted.trial, err));
    }
    w->pretraining->runs_expected = w->pretraining->runs_done + count;
    return take_all(w->pretraining, first, count, err);
}

tfvk_status study_take(study *w, const wanted_run *runs, size_t count, tfvk_error *err)
{
    arena memory = {0};
    const size_t job_count = w->pretraining ? 2 * count : count;
    run_job *jobs = ARENA_NEW(&memory, run_job, job_count);
    if (!jobs)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        jobs[i].wanted = runs[i];
    tfvk_status status = w->pretraining ? pretrain_all(w, jobs, count, err) : TFVK_OK;
    if (status == TFVK_OK)
        status = take_all(w, jobs, count, err);
    ARRAY_EACH (job, jobs, job_count) {
        json_decref(job->run.recipe);
        json_decref(job->result);
    }
    arena_free(&memory);
    return status;
}

tfvk_status study_check(study *w, tfvk_error *err)
{
    enum { MOST_PLANNED = 256 }; // Each hashes the data.
    const checkpoint *start = w->job->models->list.items->saved;
    for (size_t i = 0; i < w->all_trials.count; i += w->all_trials.count / MOST_PLANNED + 1) {
        training run;
        const tfvk_status status = study_plan(w, w->all_trials.items[i], 0, &run, err);
        json_decref(run.recipe);
        TRY(status);
    }
    w->start_hash = checkpoint_hash(start);
    json_t *facts = json_pack("{s:s, s:o, s:s}", "version", TFVK_VERSION, "number of runs",
                              json_count(w->all_trials.count), "data_hash",
                              text_format("%016" PRIx64, dataset_hash(&w->data.set)).text);
    json_object_update_new(facts, options_json(w->req, "device|data|out|variant|block"));
    const tfvk_status agreed = ranks_agree(w->req->ranks, facts, err);
    json_decref(facts);
    return agreed;
}
