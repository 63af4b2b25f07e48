#include "train/training.h"

#include "base/numbers.h"
#include "base/system.h"
#include "data/sampler.h"
#include "distributed/gathering.h"
#include "distributed/shared_tuning.h"
#include "model/create.h"
#include "model/text.h"
#include "train/diagnose.h"
#include "train/kept_best.h"
#include "train/layer_statistics.h"
#include "train/log_file.h"

#include <inttypes.h>
#include <math.h>

typedef struct run_context {
    const training *run;
    training_outcome *outcome;
    run_state *state;
    target target;          // A resumed run keeps its own variants.
    json_t *other_variants; // Of the ranks with other cards.
    model model;
    plan_cache plans;
    trainer trainer;
    sampler sampler;
    token_batch *parts;
    weight_samples before_step; // Of the last step before a validation.
    log_file log;
    split being_scored;
    uint64_t saved_step;
    size_t saved_validations;
    uint64_t steps_taken; // By this process.
    double step_seconds;  // Of those, but for the first.
    arena memory;
} run_context;

path resumable_folder(const char *run_folder)
{
    const path last = folder_current(path_format("%s/last", run_folder).text);
    return is_folder(last.text) ? last : (path){""};
}

void forget_data_paths(json_t *recipe)
{
    json_object_del(recipe, "data");
    json_object_del(recipe, MORE_DATA);
    json_object_del(recipe, "date");
}

static bool leads(const run_context *s)
{
    return rank_of(s->run->ranks) == 0;
}

static path in_folder(const run_context *s, const char *name)
{
    return path_format("%s/%s", s->run->folder, name);
}

// ---- Starting ----------------------------------------------------------------------------------

static tfvk_status agree(const run_context *s, tfvk_error *err)
{
    json_t *banks = json_array();
    LIST_EACH (each, s->model.layout.banks)
        json_array_append_new(banks, json_count(each->rows));
    json_t *facts = json_pack("{s:s, s:o, s:o}", "version", TFVK_VERSION, "step",
                              json_count(s->state->step), "layout of parameters", banks);
    json_object_update_new(facts, config_json(s->run->blueprint));
    json_object_update(facts, s->run->recipe);
    forget_data_paths(facts); // They may differ. The data's hash may not.
    const tfvk_status status = ranks_agree(s->run->ranks, facts, err);
    json_decref(facts);
    return status;
}

static tfvk_status load_model(run_context *s, const plan_options *largest, tfvk_error *err)
{
    const training *p = s->run;
    const model_desc desc = {.blueprint = p->blueprint,
                             .saved = p->start,
                             .tokenizer = p->data->has_tokenizer ? &p->data->tokenizer : NULL,
                             .class_names = p->data->class_names,
                             .use = training_with(p->optimizer.muon),
                             .seed = p->seed,
                             .largest = largest};
    s->target.rank = rank_of(p->ranks);
    s->target.ranks = rank_count(p->ranks);
    if (p->ranks)
        gpu_expect_transfers(p->device);
    gpu_set_peak(p->device, 0);
    TRY(model_create(&desc, p->device, &s->target, &s->model, err));
    s->plans.model = &s->model;
    s->model.framing = p->data->framing;
    json_decref(s->model.trained_on);
    s->model.trained_on = dataset_marks_json(p->data);
    if (p->pretrained && !p->resumes)
        TRY(parameters_read_pretrained(&s->model, p->pretrained, err));
    if (p->resumes)
        TRY(restore_run(resumable_folder(p->folder).text, &s->model, &s->target, &s->memory,
                        s->state, err));
    if (s->state->step > p->optimizer.steps)
        return FAIL_INPUT(
            err, "the run is at step %" PRIu64 " already, past the %" PRIu64 " that are asked for",
            s->state->step, p->optimizer.steps);
    TRY(agree(s, err));
    s->other_variants = json_array();
    TRY(ranks_share_tuning(p->ranks, &s->target, &s->memory, s->other_variants, err));
    return share_weights(p->ranks, &s->model, err);
}

batch_shape training_largest_batch(const training *p)
{
    batch_shape shape = {.length = p->length, .source_length = p->data->task == TFVK_TASK_SEQ2SEQ};
    if (p->data->has_pairs)
        shape = padded_shape(p->data, &p->data->splits[SPLIT_TRAIN], p->length);
    shape.rows = p->rows;
    return shape;
}

static plan_options largest_plan(const training *p)
{
    return (plan_options){
        .shape = training_largest_batch(p), .gradients = true, .accumulates = p->accumulate > 1};
}

static tfvk_status restore_own_moments(run_context *s, tfvk_error *err)
{
    whole_model whole;
    tfvk_status status = whole_model_create(&s->model, &whole, err);
    if (status == TFVK_OK)
        status = restore_moments(resumable_folder(s->run->folder).text, &whole.model, err);
    if (status == TFVK_OK)
        status = take_own_moments(&whole, &s->model, err);
    whole_model_free(&whole);
    return status;
}

// The largest batch is planned first, so that the others find room in its memory.
static tfvk_status prepare_steps(run_context *s, plan_options largest, tfvk_error *err)
{
    const training *p = s->run;
    TRY(trainer_create(&s->plans, p->optimizer.muon, p->seed, &s->trainer, err));
    TRY(exchange_create(p->ranks, &s->model, &s->trainer.exchange, err));
    TRY(p->resumes ? restore_own_moments(s, err) : TFVK_OK);
    s->trainer.step = s->state->step;
    *s->model.steps = MAX(*s->model.steps, s->state->step);
    s->saved_step = p->resumes ? s->state->step : UINT64_MAX; // So a new run is saved at once.
    s->sampler = (sampler){.data = p->data,
                           .seed = p->seed,
                           .rows = p->batch * p->accumulate,
                           .length = p->length,
                           .by_epochs = p->by_epochs,
                           .padded_together = p->blueprint->settings.dropout > 0 ? p->batch : 0};

    batch_plan *planned;
    TRY(plan_cache_get(&s->plans, largest, &planned, err));
    if (!(s->parts = ARENA_NEW(&s->memory, token_batch, p->accumulate)))
        return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < p->accumulate; i++)
        TRY(batch_create(&s->memory, largest.shape, &s->parts[i], err));
    return TFVK_OK;
}

static tfvk_status claim_folder(run_context *s, tfvk_error *err)
{
    TRY(log_open(s->run->folder, &s->log, err));
    remove(in_folder(s, RESULT_FILE).text);
    if (!s->run->resumes)
        TRY(checkpoint_remove(in_folder(s, "last").text, err));
    s->saved_validations = s->state->validations.count;
    TRY(restore_best(s->run->folder, s->saved_validations, err));
    return log_cut(&s->log, s->state->log_bytes, err);
}

// ---- Steps -------------------------------------------------------------------------------------

static tfvk_status fill_parts(run_context *s, uint64_t step, step_work *out, tfvk_error *err)
{
    const training *p = s->run;
    double targets = 0;
    for (uint32_t i = 0; i < p->accumulate; i++) {
        TRY(sampler_fill(&s->sampler, step, i * p->batch + p->first_row, &s->parts[i], err));
        targets += (double)batch_target_count(&s->parts[i]);
    }
    *out = (step_work){.parts = s->parts,
                       .count = p->accumulate,
                       .targets = (uint64_t)targets,
                       .first_row = p->first_row};
    return TFVK_OK;
}

static bool validates_after(const training *p, uint64_t steps)
{
    return steps % p->eval_every == 0 || steps == p->optimizer.steps;
}

static tfvk_status gather_weights(run_context *s, tfvk_error *err)
{
    TRY(exchange_settle(&s->trainer.exchange, err));
    return gather_part(&s->trainer.exchange, WEIGHTS, err);
}

static tfvk_status queue_step(run_context *s, tfvk_error *err)
{
    const training *p = s->run;
    step_work work;
    TRY(fill_parts(s, s->trainer.step, &work, err));
    double shared[] = {(double)work.targets, p->hooks.should_stop(p->hooks.context)};
    TRY(ranks_sum(p->ranks, shared, COUNT_OF(shared), err));
    if ((s->outcome->stopped = shared[1] > 0))
        return TFVK_OK;
    work.targets = (uint64_t)shared[0];
    if (validates_after(p, s->trainer.step + 1)) {
        TRY(gather_weights(s, err));
        TRY(leads(s) ? sample_weights(&s->model, &s->before_step, err) : TFVK_OK);
    }
    TRY(trainer_submit_gradients(&s->trainer, work, err));
    return trainer_submit_update(&s->trainer, &p->optimizer, err);
}

// The step changed no weight, so its batch shows the fault again.
static void explain_divergence(run_context *s, uint64_t step, tfvk_error *err)
{
    step_work work;
    tfvk_error ignored;
    bool told = fill_parts(s, step, &work, &ignored) != TFVK_OK;
    for (uint32_t i = 0; !told && i < work.count; i++)
        told = diagnose(&s->plans, &work.parts[i],
                        (step_options){.seed = dropout_seed(s->run->seed, step, i),
                                       .first_row = work.first_row},
                        err);
    if (step)
        error_append(err,
                     "; try a lower --lr or a longer --warmup. With --resume, a lower --lr goes "
                     "on from the last save");
    advise_on_range(&s->model, err);
}

static tfvk_status collect_step(run_context *s, double *since, tfvk_error *err)
{
    step_result r;
    const tfvk_status status = trainer_collect(&s->trainer, &r, err);
    if (status == TFVK_ERR_RESULT)
        explain_divergence(s, r.step, err);
    TRY(status);
    s->state->step = r.step + 1;
    s->state->loss = r.loss;
    // The first step compiles kernels, so it counts as long as the second.
    const bool is_first = s->steps_taken++ == 0 && r.step + 1 < s->run->optimizer.steps;
    s->step_seconds += is_first ? 0 : r.finished - *since;
    s->trainer.exchange.idle_seconds *= !is_first;
    s->state->seconds += (is_first ? 0 : s->steps_taken == 2 ? 2 : 1) * (r.finished - *since);
    *since = r.finished;
    s->run->hooks.stepped(s->run->hooks.context, &r);
    json_t *line =
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:o}", "step", json_count(r.step + 1), "loss",
                  json_number(r.loss), "lr", json_number(r.rate), "gradient_norm",
                  json_number(r.gradient_norm), "tokens", json_count(r.targets), "skipped",
                  r.skipped, "seconds", json_number(s->state->seconds));
    if (!isnan(r.aux_loss))
        json_object_set_new(line, "aux_loss", json_number(r.aux_loss));
    return log_append(&s->log, line, &s->state->log_bytes, err);
}

static uint64_t next_multiple(uint64_t step, uint64_t every)
{
    return (step / every + 1) * every;
}

// Up to the next validation or save.
static tfvk_status take_steps(run_context *s, tfvk_error *err)
{
    const training *p = s->run;
    const uint64_t end = MIN(p->optimizer.steps, MIN(next_multiple(s->state->step, p->eval_every),
                                                     next_multiple(s->state->step, p->save_every)));
    for (double since = clock_seconds();;) {
        while (s->trainer.step < end && !s->outcome->stopped &&
               trainer_waiting(&s->trainer) < (p->ranks ? 1 : 2))
            TRY(queue_step(s, err));
        if (trainer_waiting(&s->trainer) == 0)
            return gather_weights(s, err);
        TRY(collect_step(s, &since, err));
    }
}

// ---- Scoring and saving ------------------------------------------------------------------------

static bool keeps_scoring(void *context, double share_done)
{
    const run_context *s = context;
    const training_hooks *hooks = &s->run->hooks;
    hooks->scoring(hooks->context, s->being_scored, share_done);
    return !(s->outcome->stopped = hooks->should_stop(hooks->context));
}

static tfvk_status score_split(run_context *s, split which, tfvk_error *err)
{
    const training *p = s->run;
    s->being_scored = which;
    const uint32_t rows =
        DIV_UP(p->batch, rank_count(p->ranks)); // Alike on all, to share batches out.
    const evaluation job = {.plans = &s->plans,
                            .data = p->data,
                            .rows = rows,
                            .length = p->length,
                            .ranks = p->ranks,
                            .memory = &s->state->memory,
                            .progress = keeps_scoring,
                            .context = s};
    TRY(evaluate(&job, &p->data->splits[which], &s->outcome->scores[which], err));
    double stopped = s->outcome->stopped;
    TRY(ranks_sum(p->ranks, &stopped, 1, err));
    s->outcome->stopped = stopped > 0;
    return TFVK_OK;
}

// A model that is fine-tuned is also scored before its first step.
static bool validation_is_due(const run_context *s)
{
    const run_state *state = s->state;
    const size_t count = state->validations.count;
    if (state->step == 0)
        return s->run->scores_start && count == 0;
    return (count == 0 || state->step > state->validations.items[count - 1].step) &&
           validates_after(s->run, state->step);
}

static tfvk_status validate(run_context *s, tfvk_error *err)
{
    run_state *state = s->state;
    TRY(score_split(s, SPLIT_VALID, err));
    if (s->outcome->stopped)
        return TFVK_OK;
    const score *result = &s->outcome->scores[SPLIT_VALID];
    const validation v = {.step = state->step,
                          .seconds = state->seconds,
                          .loss = result->loss_sum / fmax(result->targets, 1),
                          .bits_per_byte = bits_per_byte(result)};
    if (!isfinite(v.loss)) {
        error_set(err, TFVK_ERR_RESULT,
                  "the model diverged at step %" PRIu64 ": its validation loss is not finite",
                  v.step);
        explain_divergence(s, v.step, err);
        return TFVK_ERR_RESULT;
    }
    if (!LIST_PUSH(&state->memory, state->validations, v))
        return FAIL_MEMORY(err);
    if (leads(s) && best_validation(state)->step == v.step) {
        TRY(keep_best(s->run->folder, s->saved_validations, err));
        TRY(checkpoint_save(&s->model, in_folder(s, "best").text, err));
    }
    s->run->hooks.validated(s->run->hooks.context, state);
    s->saved_step = UINT64_MAX;
    const statistics_job measured = {.plans = &s->plans,
                                     .data = s->run->data,
                                     .length = s->run->length,
                                     .before = &s->before_step};
    json_t *layers = NULL;
    TRY(gather_part(&s->trainer.exchange, GRADIENTS, err));
    TRY(leads(s) ? layer_statistics(&measured, &layers, err) : TFVK_OK);
    arena_free(&s->before_step.memory);
    s->before_step.values = NULL;
    return log_append(&s->log,
                      json_pack("{s:o, s:o, s:o, s:o, s:o, s:o?}", "step", json_count(v.step),
                                "valid_loss", json_number(v.loss), "valid_perplexity",
                                json_number(s->run->data->texts ? NAN : exp(v.loss)),
                                "valid_bits_per_byte", json_number(v.bits_per_byte), "seconds",
                                json_number(v.seconds), "layers", layers),
                      &state->log_bytes, err);
}

static tfvk_status save_if_due(run_context *s, tfvk_error *err)
{
    const training *p = s->run;
    const uint64_t step = s->state->step;
    const bool due = s->outcome->stopped || step % p->save_every == 0 || step == p->optimizer.steps;
    if (!due || step == s->saved_step)
        return TFVK_OK;
    s->saved_step = step;
    whole_model whole;
    tfvk_status status = gather_moments(&s->trainer.exchange, &whole, err);
    if (status == TFVK_OK && leads(s))
        status = save_run(&whole.model, s->state, p->recipe, s->other_variants,
                          in_folder(s, "last").text, err);
    whole_model_free(&whole);
    if (status != TFVK_OK || !leads(s))
        return status;
    s->saved_validations = s->state->validations.count;
    forget_kept_best(p->folder);
    return TFVK_OK;
}

static tfvk_status test_the_best(run_context *s, tfvk_error *err)
{
    if (leads(s))
        TRY(weights_read(&s->model, best_weights(s->run->folder).text, err));
    TRY(share_weights(s->run->ranks, &s->model, err));
    *s->model.steps -= s->state->step - best_validation(s->state)->step;
    // A classifier's test often has no labels, so its metrics are those of validation.
    for (split which = s->run->data->texts ? SPLIT_VALID : SPLIT_TEST;
         which < SPLIT_COUNT && !s->outcome->stopped; which++) {
        const corpus *c = &s->run->data->splits[which];
        TRY(c->name ? score_split(s, which, err) : TFVK_OK);
        if (c->name && !s->outcome->stopped)
            TRY(log_scores(&s->log, best_validation(s->state)->step,
                           which == SPLIT_VALID ? "best" : choice_name(SPLIT_NAMES, which).text,
                           score_json(&s->outcome->scores[which], c), err));
    }
    return TFVK_OK;
}

static tfvk_status take_stock(run_context *s, tfvk_error *err)
{
    const mpi_world *ranks = s->run->ranks;
    double *peaks = ARENA_NEW(&s->memory, double, rank_count(ranks));
    double times[] = {s->trainer.exchange.idle_seconds, s->step_seconds};
    if (!peaks)
        return FAIL_MEMORY(err);
    peaks[rank_of(ranks)] = (double)gpu_peak_bytes(s->run->device);
    TRY(ranks_sum(ranks, peaks, rank_count(ranks), err));
    TRY(ranks_sum(ranks, times, COUNT_OF(times), err));
    ARRAY_EACH (peak, peaks, rank_count(ranks))
        s->outcome->peak_bytes = MAX(s->outcome->peak_bytes, (uint64_t)*peak);
    s->outcome->waiting_share = times[1] > 0 ? fmin(times[0] / times[1], 1) : 0;
    return TFVK_OK;
}

static tfvk_status run_to_the_end(run_context *s, tfvk_error *err)
{
    const plan_options largest = largest_plan(s->run);
    TRY(load_model(s, &largest, err));
    if (s->run->start_tensors)
        safetensors_close(s->run->start_tensors);
    TRY(prepare_steps(s, largest, err));
    if (leads(s))
        TRY(claim_folder(s, err));
    for (;;) {
        // A run that was stopped while it validated does that first.
        if (validation_is_due(s) && !s->outcome->stopped)
            TRY(validate(s, err));
        TRY(save_if_due(s, err));
        if (s->outcome->stopped)
            return TFVK_OK;
        if (s->state->step == s->run->optimizer.steps) {
            TRY(test_the_best(s, err));
            return take_stock(s, err);
        }
        TRY(take_steps(s, err));
    }
}

static void end_run(run_context *s)
{
    log_close(&s->log);
    json_decref(s->other_variants);
    arena_free(&s->before_step.memory);
    sampler_free(&s->sampler);
    trainer_destroy(&s->trainer);
    plan_cache_clear(&s->plans);
    model_destroy(&s->model);
    arena_free(&s->memory);
}

tfvk_status training_run(const training *run, training_outcome *out, tfvk_error *err)
{
    *out = (training_outcome){0};
    run_context s = {.run = run, .outcome = out, .state = &out->state, .target = *run->target};
    const tfvk_status status = run_to_the_end(&s, err);
    end_run(&s);
    return status;
}

// ---- Trials, which change and keep nothing -----------------------------------------------------

static tfvk_status take_trial_steps(run_context *s, tfvk_error *err)
{
    const plan_options largest = largest_plan(s->run);
    TRY(load_model(s, &largest, err));
    TRY(prepare_steps(s, largest, err));
    return take_steps(s, err);
}

static tfvk_status run_trial(const training *run, training_hooks hooks, tfvk_error *err)
{
    training trial = *run;
    trial.optimizer.rate = trial.optimizer.min_rate = 0;
    trial.optimizer.steps = trial.eval_every = trial.save_every = INT32_MAX;
    trial.hooks = hooks;
    training_outcome outcome = {0};
    run_context s = {
        .run = &trial, .outcome = &outcome, .state = &outcome.state, .target = *run->target};
    const tfvk_status status = take_trial_steps(&s, err);
    end_run(&s);
    return status;
}

static void note_update(void *updated, const step_result *r)
{
    *(bool *)updated |= !r->skipped;
}

static bool has_updated(void *updated)
{
    return *(bool *)updated;
}

tfvk_status training_overflows(const training *run, bool *overflows, tfvk_error *err)
{
    bool updated = false;
    const tfvk_status status = run_trial(
        run,
        (training_hooks){.stepped = note_update, .should_stop = has_updated, .context = &updated},
        err);
    *overflows = status == TFVK_ERR_RESULT;
    return *overflows ? TFVK_OK : status;
}

enum { UNTIMED_STEPS = 2 };

typedef struct stopwatch {
    double seconds, started, latest;
    uint64_t steps;
} stopwatch;

static void time_step(void *context, const step_result *r)
{
    stopwatch *w = context;
    w->latest = r->finished;
    w->started = ++w->steps == UNTIMED_STEPS ? r->finished : w->started;
}

static bool is_timed(void *context)
{
    const stopwatch *w = context;
    return w->steps > UNTIMED_STEPS && w->latest - w->started >= w->seconds;
}

tfvk_status training_time_steps(const training *run, double seconds, double *step_seconds,
                                tfvk_error *err)
{
    stopwatch w = {.seconds = seconds};
    TRY(run_trial(
        run, (training_hooks){.stepped = time_step, .should_stop = is_timed, .context = &w}, err));
    *step_seconds = (w.latest - w.started) / (double)(w.steps - UNTIMED_STEPS);
    return ranks_share(run->ranks, step_seconds, sizeof *step_seconds, 0, err);
}
