#include "commands/commands.h"
#include "job/data.h"
#include "job/predictions.h"
#include "job/saved_model.h"
#include "model/text.h"
#include "train/evaluate.h"
#include "train/grading.h"

#include <math.h>

// Zero is an empty one.
typedef struct scorer {
    dataset data;
    quiz quiz;
    model model;
    plan_cache plans;
} scorer;

static bool keeps_scoring(void *context, double share_done)
{
    return tell_progress(context, share_done, "scoring", &(tfvk_error){0}) == TFVK_OK;
}

static tfvk_status add_score(const request *req, device_job *job, scorer *own, const corpus *text,
                             json_t *result, tfvk_error *err)
{
    const model_spec *s = job->models->list.items;
    const bool fits_one_row =
        own->data.task == TFVK_TASK_CAUSAL && corpus_size(text) <= s->shape.length;
    const uint32_t window =
        fits_one_row && !own->data.has_pairs ? (uint32_t)corpus_size(text) : s->shape.length;
    score outcome;
    TRY(evaluate(&(evaluation){.plans = &own->plans,
                               .data = &own->data,
                               .rows = s->shape.rows,
                               .length = window,
                               .memory = &job->memory,
                               .progress = keeps_scoring,
                               .context = req->listener},
                 text, &outcome, err));
    TRY(check_cancelled(req->listener, err));
    if (outcome.predicted && text == &own->data.splits[SPLIT_TEST] &&
        option_text(req, "predictions"))
        TRY(write_predictions(option_text(req, "predictions"), &own->data, text, &outcome, err));
    if (outcome.targets == 0 && !outcome.predicted)
        return FAIL_INPUT(err, "%s is so short that no token of it was masked", text->name);
    if (!isfinite(outcome.loss_sum)) {
        error_set(err, TFVK_ERR_RESULT, "the loss on %s is not finite", text->name);
        advise_on_range(&own->model, err);
        return TFVK_ERR_RESULT;
    }
    json_object_set_new(result, "data", json_text(text->name));
    json_object_update_new(result, score_json(&outcome, text));
    json_t *by_position = own->data.has_pairs ? NULL : json_array();
    for (uint32_t t = 0; by_position && t < window; t++)
        json_array_append_new(by_position,
                              json_number(outcome.losses[t] / outcome.position_targets[t]));
    if (by_position)
        json_object_set_new(result, "loss_by_position", by_position);
    return TFVK_OK;
}

static batch_shape largest_batch(const model_spec *s, const dataset *d)
{
    const corpus *text = &d->splits[SPLIT_TEST];
    const size_t rows = d->has_pairs ? text->pairs.count : corpus_size(text) / s->shape.length;
    batch_shape shape = s->shape;
    if (d->has_pairs)
        shape = padded_shape(d, text, s->shape.length);
    else if (rows == 0 && d->task == TFVK_TASK_CAUSAL)
        shape.length = (uint32_t)MAX(corpus_size(text), 1);
    shape.rows = (uint32_t)MAX(MIN(rows, s->shape.rows), 1);
    return shape;
}

static bool warn_if_trained_on(const checkpoint *saved, const dataset *d, listener *warnings)
{
    json_t *marks = dataset_marks_json(d);
    const char *file = NULL;
    JSON_EACH (scored, marks)
        JSON_EACH (trained, saved->trained_on)
            file = !file && json_equal(scored, trained) ? d->marks.items[scored_index].file : file;
    json_decref(marks);
    if (file)
        tell_warning(warnings,
                     "the model was trained on %s, so this score does not show how it does on new "
                     "data; its run's validation loss does, or a file that it has not seen",
                     file);
    return file != NULL;
}

// Makes the model, and starts its result.
static tfvk_status start_scoring(device_job *job, scorer *own, const dataset *d, json_t **result,
                                 tfvk_error *err)
{
    const model_spec *s = job->models->list.items;
    const plan_options largest = {.shape = largest_batch(s, d), .scores = true};
    const model_desc desc = {.blueprint = s->blueprint,
                             .saved = s->saved,
                             .tokenizer = d->has_tokenizer ? &d->tokenizer : NULL,
                             .use = inference_on(&job->device->target),
                             .largest = &largest};
    TRY(model_create(&desc, job->device->gpu, &job->device->target, &own->model, err));
    own->plans.model = &own->model;
    json_array_append_new(job->results, *result = workload_json(s, &job->device->target));
    return TFVK_OK;
}

static tfvk_status score_questions(const request *req, device_job *job, scorer *own,
                                   tfvk_error *err)
{
    const model_spec *s = job->models->list.items;
    const char *file = option_text(req, "data"), *name;
    LIST_EACH (a, req->given)
        if (is_choice(a->name, "data|eval-tokens|data-tokens|predictions|pairs|header") &&
            a->value != file)
            return FAIL_INPUT(
                err, "%s holds multiple choice, which is scored alone and whole; leave --%s %s out",
                file, a->name, a->value);
    TRY(tokenizer_for(s->saved, option_text(req, "tokenizer"), req->listener, &name, err));
    TRY(open_known_tokenizer(name, &own->data.tokenizer, err));
    TRY(quiz_open(file, &own->data.tokenizer, &s->blueprint->settings, s->shape.length, &own->quiz,
                  err));
    json_t *result;
    TRY(start_scoring(job, own, &own->quiz.rows, &result, err));
    json_object_set_new(result, "data", json_text(file));
    TRY(grade((evaluation){.plans = &own->plans,
                           .rows = s->shape.rows,
                           .memory = &job->memory,
                           .progress = keeps_scoring,
                           .context = req->listener},
              &own->quiz, result, err));
    return check_cancelled(req->listener, err);
}

static tfvk_status score_file(const request *req, device_job *job, scorer *own, tfvk_error *err)
{
    const model_spec *s = job->models->list.items;
    const tfvk_settings *settings = &s->blueprint->settings;
    const char *predictions = option_text(req, "predictions");
    dataset_spec spec = spec_for_saved(s->saved);
    spec.for_eval = true;
    if (predictions && settings->task != TFVK_TASK_CLASSIFY)
        return FAIL_INPUT(err, "--predictions is for a model of task classify");
    run_options options;
    TRY(run_options_parse(req, OF_MODEL, &job->memory, &options, err));
    TRY(open_data((data_request){.options = &options, .saved = s->saved, .req = req}, spec,
                  &own->data, err));
    TRY(dataset_check(&own->data, s->shape.length, settings, err));
    if (is_unlabelled(&own->data.splits[SPLIT_TEST]) && !predictions)
        return FAIL_INPUT(
            err, "%s has no labels; give --predictions FILE, or as --data a file that has them",
            own->data.splits[SPLIT_TEST].name);
    dataset_tell(&own->data, req->listener);
    json_t *result;
    TRY(start_scoring(job, own, &own->data, &result, err));
    json_object_set_new(result, "trained_on",
                        json_boolean(warn_if_trained_on(s->saved, &own->data, req->listener)));
    if (own->data.has_chats)
        json_object_set_new(result, "rows_too_long", json_count(own->data.rows_too_long));
    TRY(add_score(req, job, own, &own->data.splits[SPLIT_TEST], result, err));
    if (!own->data.splits[SPLIT_GEN].name)
        return TFVK_OK;
    json_object_set_new(result, "gen", json_object());
    return add_score(req, job, own, &own->data.splits[SPLIT_GEN], json_object_get(result, "gen"),
                     err);
}

static tfvk_status eval_model(const request *req, device_job *job, tfvk_error *err)
{
    scorer own = {0};
    const bool is_quiz = !option_text(req, "columns") && holds_questions(option_text(req, "data"));
    const tfvk_status status = (is_quiz ? score_questions : score_file)(req, job, &own, err);
    plan_cache_clear(&own.plans);
    model_destroy(&own.model);
    dataset_free(&own.data);
    dataset_free(&own.quiz.rows);
    return status;
}

static tfvk_status eval(request *req, tfvk_error *err)
{
    TRY(require_model(req, err));
    TRY(require_option(req, "data", err));
    TRY(check_predictions_file(req, err));
    return on_one_device(req, &(device_task){.work = eval_model, .defaults.may_lengthen = true},
                         err);
}

static const option eval_options[] = {
    {"data", "PATH",
     "a file, a folder with a test file, multiple choice, or probe:NAME; may repeat", true},
    {"eval-tokens", "N", "score only the first N (all)"},
    {"predictions", "FILE", "gets what a classifier says of each row: .tsv, .csv or .jsonl"},
    {"batch", "N", "rows at a time (8)"},
    {"context", "N",
     "tokens in a window; beyond training's too, unless positions are learned (the model's; of a "
     "current family, at most 1024)"},
    {0},
};

const command eval_command = {
    .name = "eval",
    .summary = "Scores a model: loss, perplexity, accuracy, exact match, or a classifier's metrics",
    .example = "tfvk eval --model run/best --data test.txt",
    .groups = {{"Data", eval_options, IN_PAIRS | IN_FORMAT},
               {"Model", checkpoint_options},
               {"Device", device_options}},
    .run = eval,
};
