#include "commands/commands.h"
#include "job/data.h"
#include "job/predictions.h"
#include "job/saved_model.h"
#include "model/text.h"
#include "train/evaluate.h"

#include <math.h>

// Zero is an empty one.
typedef struct scorer {
    dataset data;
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
    const plan_options largest = {.shape = largest_batch(s, &own->data), .scores = true};
    const model_desc desc = {.blueprint = s->blueprint,
                             .saved = s->saved,
                             .tokenizer = own->data.has_tokenizer ? &own->data.tokenizer : NULL,
                             .use = inference_on(&job->device->target),
                             .largest = &largest};
    TRY(model_create(&desc, job->device->gpu, &job->device->target, &own->model, err));
    own->plans.model = &own->model;

    json_t *result = workload_json(s, &job->device->target);
    json_array_append_new(job->results, result);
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
    const tfvk_status status = score_file(req, job, &own, err);
    plan_cache_clear(&own.plans);
    model_destroy(&own.model);
    dataset_free(&own.data);
    return status;
}

static tfvk_status eval(request *req, tfvk_error *err)
{
    TRY(require_model(req, err));
    TRY(require_option(req, "data", err));
    TRY(check_predictions_file(req, err));
    return on_one_device(req, &(device_task){.work = eval_model}, err);
}

static const option eval_options[] = {
    {"data", "PATH", "a file, a folder with a test file, or probe:NAME; may repeat", true},
    {"eval-tokens", "N", "score only the first N (all)"},
    {"predictions", "FILE", "gets what a classifier says of each row: .tsv, .csv or .jsonl"},
    {"batch", "N", "rows at a time (8)"},
    {"context", "N", "tokens in a window (the model's context; of a current family, at most 1024)"},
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
