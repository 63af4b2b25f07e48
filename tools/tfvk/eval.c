#include "commands.h"
#include "output.h"
#include "train_log.h"

#include <math.h>

static bool show_progress(void *context, double share_done)
{
    (void)context;
    progress_estimate(share_done, "scoring");
    return true;
}

static tfvk_status score_file(const arguments *args, hardware *h, const subject *s, dataset *data,
                              tfvk_model **loaded, json_t *results, tfvk_error *err)
{
    const tfvk_settings *settings = &s->blueprint->settings;
    dataset_spec spec = {argument_text(args, "data"), .task = settings->task,
                         argument_text(args, "pairs") != NULL, .for_eval = true};
    TRY(choose_tokenizer(args, s->saved, &spec.tokenizer, err));
    TRY(dataset_open(&spec, data, err));
    TRY(dataset_check(data, s->shape.length, settings->vocab, err));
    TRY(model_adopt(h->device, s->blueprint, s->saved, FOR_INFERENCE, 0, loaded, err));

    const corpus *text = &data->splits[SPLIT_TEST];
    score outcome;
    TRY(evaluate(&(evaluation){&(*loaded)->trainer.plans, data, s->shape.rows, s->shape.length,
                               .memory = &h->memory, show_progress},
                 text, &outcome, err));
    progress_clear();
    if (outcome.targets == 0)
        return FAIL_INPUT(err, "%s is so short that no token of it was masked", text->name);
    if (!isfinite(outcome.loss_sum))
        return FAIL(err, TFVK_ERR_RESULT, "the loss on %s is not finite", text->name);
    json_t *result = workload_json(s, &h->device->target);
    json_object_set_new(result, "data", json_text(text->name));
    json_object_update_new(result, score_json(&outcome, text));
    json_array_append_new(results, result);
    if (wants_json(args))
        return TFVK_OK;
    print_model(s, &h->device->target);
    print_line("data", text->name);
    return print_score("score", result, err);
}

static tfvk_status eval_model(const arguments *args, hardware *h, const subjects *set,
                              json_t *results, tfvk_error *err)
{
    dataset data = {0};
    tfvk_model *loaded = NULL;
    const tfvk_status status = score_file(args, h, set->list.items, &data, &loaded, results, err);
    tfvk_model_destroy(loaded);
    dataset_free(&data);
    return status;
}

static tfvk_status eval(const arguments *args, tfvk_error *err)
{
    TRY(require_flag(args, "model", err));
    TRY(require_flag(args, "data", err));
    return with_hardware(args, &(hardware_request){eval_model}, err);
}

static const flag eval_flags[] = {
    {"data", "PATH", "a file, or a folder with a test file"},
    {"pairs", NULL, "rows are a source, a tab and a target, as they are in any .tsv file"},
    {"batch", "N", "rows at a time (8)"},
    {"context", "N", "tokens in a window (the model's context)"},
    {0},
};

const command eval_command = {
    "eval",
    "Scores a model: loss and perplexity, and for pairs exact match",
    "tfvk eval --model run/best --data test.txt",
    {{"Data", eval_flags}, {"Model", checkpoint_flags}, {"Device", device_flags}},
    eval,
};
