#include "base/numbers.h"
#include "base/system.h"
#include "commands.h"
#include "model/dump.h"
#include "model/logits.h"
#include "optimizer_flags.h"
#include "output.h"
#include "run_log.h"
#include "train/dataset.h"

#include <math.h>

typedef struct request {
    uint32_t mode;
    optimizer_options optimizer;
    uint64_t seed;
    const char *data, *tokens, *dump;
    bool dry;
} request;

// Everything that one model's run holds. Zero is an empty one.
typedef struct job {
    const request *request;
    run_log log;
    dataset data; // Empty if the tokens were given.
    token_batch tokens;
    tfvk_model *model;
    decoder decoder;
    arena memory;
} job;

static tfvk_status parse_request(const arguments *args, request *r, tfvk_error *err)
{
    *r = (request){.optimizer = optimizer_defaults(),
                   .data = argument_text(args, "data"),
                   .tokens = argument_text(args, "tokens"),
                   .dump = argument_text(args, "dump"),
                   .dry = argument_text(args, "dry-run") != NULL};
    r->optimizer.steps = r->dump ? 1 : 30;
    TRY(argument_choice(args, "mode", MODE_NAMES, &r->mode, err));
    TRY(argument_integer(args, "steps", 1, MAX_STEPS, &r->optimizer.steps, err));
    TRY(argument_integer(args, "seed", 0, INT64_MAX, &r->seed, err));
    TRY(refuse_together(args, "tokens", "data", err));
    TRY(refuse_together(args, "tokens", "batch", err));
    TRY(refuse_together(args, "dump", "steps", err));
    TRY(refuse_together(args, "dump", "dry-run", err));
    if (r->dump && (!r->tokens || r->mode == MODE_DECODE))
        return FAIL_INPUT(err, "--dump needs --tokens FILE, and a mode of train or infer");
    TRY(argument_number(args, "lr", 0, MAX_RATE, &r->optimizer.rate, err));
    r->optimizer.min_rate = r->optimizer.rate;
    return parse_optimizer(args, &r->optimizer, err);
}

static tfvk_status load_data(job *j, tfvk_error *err)
{
    const request *r = j->request;
    const subject *s = j->log.subject;
    const tfvk_settings *settings = &s->blueprint->settings;
    j->log.data = r->tokens ? r->tokens : r->data ? r->data : "the built-in text";
    if (r->tokens)
        return token_batch_read(r->tokens, settings, &j->memory, &j->tokens, err);
    TRY(dataset_for_trial(r->data, s->saved ? s->saved->folder.text : NULL, settings,
                          s->shape.length, &j->data, err));
    j->tokens.shape = s->shape;
    return TFVK_OK;
}

static tfvk_batch next_batch(job *j, uint64_t step)
{
    token_batch *b = &j->tokens;
    const rng stream = rng_fork(rng_seeded(j->request->seed, "batches"), step);
    for (uint32_t row = 0; !j->request->tokens && row < b->shape.rows; row++)
        put_random_window(&j->data, &j->data.splits[SPLIT_TRAIN], rng_fork(stream, row), b, row);
    return (tfvk_batch){
        sizeof(tfvk_batch), b->shape.rows, b->shape.length, b->shape.source_length, b->ids,
        b->targets,         b->lengths,    b->source_ids,   b->source_lengths};
}

static tfvk_status train(job *j, tfvk_error *err)
{
    const optimizer_options *o = &j->request->optimizer;
    for (uint64_t queued = 0; j->log.done < o->steps;) {
        for (; queued < MIN(j->log.done + 2, o->steps); queued++) {
            const tfvk_batch batch = next_batch(j, queued);
            const tfvk_adamw adamw = {sizeof adamw, rate_at(o, queued), o->beta1, o->beta2,
                                      o->epsilon,   o->weight_decay,    o->clip};
            TRY(tfvk_model_step(j->model, &batch, &adamw, err));
        }
        tfvk_step_result result = {sizeof result};
        const tfvk_status status = tfvk_model_wait(j->model, &result, err);
        if (status == TFVK_ERR_RESULT)
            error_append(err, "; try a lower --lr");
        TRY(status);
        run_log_step(&j->log, result.loss, result.skipped);
    }
    return TFVK_OK;
}

static tfvk_status log_loss(job *j, double loss, tfvk_error *err)
{
    if (!isfinite(loss))
        return FAIL(err, TFVK_ERR_RESULT, "the loss is not finite; `tfvk check` finds where");
    run_log_step(&j->log, loss, false);
    return TFVK_OK;
}

static tfvk_status infer(job *j, tfvk_error *err)
{
    while (j->log.done < j->log.steps) {
        const tfvk_batch batch = next_batch(j, j->log.done);
        double loss;
        TRY(tfvk_model_evaluate(j->model, &batch, &loss, NULL, err));
        TRY(log_loss(j, loss, err));
    }
    return TFVK_OK;
}

// A step feeds each row its next token of the data, and scores the one that follows.
static tfvk_status decode(job *j, tfvk_error *err)
{
    const token_batch *b = &j->tokens;
    const size_t rows = b->shape.rows, length = b->shape.length;
    const uint32_t vocab = tfvk_model_settings(j->model)->vocab;
    decoder *d = &j->decoder;
    uint32_t *ids = ARENA_NEW(&j->memory, uint32_t, rows);
    float *logits = ARENA_NEW(&j->memory, float, (rows * vocab));
    if (!ids || !logits)
        return FAIL_MEMORY(err);
    while (j->log.done < j->log.steps) {
        const size_t at = d->position %= (uint32_t)length;
        if (at == 0)
            next_batch(j, j->log.done);
        for (uint32_t row = 0; row < rows; row++) {
            ids[row] = b->ids[row * length + at];
            batch_set_source(&d->seen, row, b->source_ids + (size_t)row * b->shape.source_length,
                             b->source_lengths[row]);
        }
        TRY(decoder_feed(d, ids, 1, logits, err));
        double sum = 0, count = 0;
        for (size_t row = 0; row < rows; row++) {
            const uint32_t wanted = b->targets[row * length + at];
            sum += wanted < vocab ? logits_loss(logits + row * vocab, vocab, wanted) : 0;
            count += wanted < vocab;
        }
        TRY(log_loss(j, sum / fmax(count, 1), err));
    }
    return TFVK_OK;
}

static tfvk_status dump_one_pass(job *j, batch_plan *p, tfvk_error *err)
{
    float loss;
    TRY(batch_plan_submit(p, &j->tokens, (step_options){(uint32_t)j->request->seed}, err));
    TRY(batch_plan_read_loss(p, &loss, err));
    run_log_step(&j->log, loss, false);
    return dump_results(p, j->request->dump, err);
}

static tfvk_status perform(job *j, tfvk_error *err)
{
    const request *r = j->request;
    const subject *s = j->log.subject;
    const model_use use = r->mode != MODE_TRAIN ? FOR_INFERENCE
                          : r->dump             ? FOR_GRADIENTS
                                                : FOR_TRAINING;
    if (!(j->log.losses = ARENA_NEW(&j->memory, double, j->log.steps)))
        return FAIL_MEMORY(err);
    TRY(load_data(j, err));
    const batch_shape shape = j->log.shape = j->tokens.shape;
    const plan_options options = {shape, r->mode == MODE_TRAIN, .logits = r->dump != NULL};
    if (r->mode != MODE_DECODE)
        TRY(batch_plan_foresee(s->blueprint, j->log.device->gpu, &j->log.device->target, use,
                               options, err));
    gpu_set_peak(j->log.device->gpu, 0);
    TRY(model_adopt(j->log.device, s->blueprint, s->saved, use, r->seed, &j->model, err));

    batch_plan *p = NULL;
    TRY(r->mode == MODE_DECODE ? decoder_create(&j->model->model, shape, &j->decoder, err)
                               : plan_cache_get(&j->model->trainer.plans, options, &p, err));
    if (!r->tokens)
        TRY(batch_create(&j->memory, shape, &j->tokens, err));
    run_log_begin(&j->log);
    if (r->dump)
        return dump_one_pass(j, p, err);
    return (r->mode == MODE_TRAIN ? train : r->mode == MODE_INFER ? infer : decode)(j, err);
}

static tfvk_status plan_only(job *j, json_t *results, tfvk_error *err)
{
    TRY(load_data(j, err));
    j->log.shape = j->tokens.shape;
    step_outline step;
    const tfvk_status status = step_outline_create(
        j->log.subject->blueprint, &j->log.device->target, j->log.mode, j->log.shape, &step, err);
    if (status == TFVK_OK)
        json_array_append_new(results, run_log_cost(&j->log, step_outline_cost(&step)));
    step_outline_destroy(&step);
    return status;
}

static tfvk_status run_all(const arguments *args, hardware *h, const subjects *set, json_t *results,
                           tfvk_error *err)
{
    const request *r = h->context;
    if (r->dump && set->list.count > 1)
        return FAIL_INPUT(err, "--dump takes one model, not %zu", set->list.count);
    LIST_EACH (s, set->list) {
        job j = {r,
                 {s, h->device, r->mode, .steps = r->optimizer.steps, .quiet = wants_json(args)}};
        if (s != set->list.items && !j.log.quiet)
            putchar('\n');
        const tfvk_status status = r->dry ? plan_only(&j, results, err) : perform(&j, err);
        if (status == TFVK_OK && !r->dry)
            json_array_append_new(results, run_log_end(&j.log));
        decoder_destroy(&j.decoder);
        tfvk_model_destroy(j.model);
        dataset_free(&j.data);
        arena_free(&j.memory);
        TRY(status);
    }
    return TFVK_OK;
}

static tfvk_status run(const arguments *args, tfvk_error *err)
{
    request r;
    TRY(parse_request(args, &r, err));
    return with_hardware(args, &(hardware_request){run_all, &r}, err);
}

static const flag run_flags[] = {
    {"mode", MODE_NAMES, "infer runs forward only, and decode a token at a time (train)"},
    {"steps", "N", "(30)"},
    {"lr", "X", "the peak rate (1e-3)"},
    {"min-lr", "X", "where the rate's cosine ends (--lr, so that it is constant)"},
    {"warmup", "N", "steps over which the rate rises (0)"},
    {"seed", "N", "for the weights, the batches and dropout (0)"},
    {"data", "FILE", "text, in bytes or by the tokenizer of --model (a built-in text)"},
    {"tokens", "FILE", "safetensors with `tokens` [batch, length + 1], used for every step"},
    {"dump", "FILE", "make one pass over --tokens; write logits, loss and gradients"},
    {"dry-run", NULL, "only plan a step; show its launches, arithmetic, traffic and memory"},
    {0},
};

const command run_command = {
    "run",
    "Trains a block briefly, and shows its parameters, loss, speed and memory",
    "tfvk run --block simplified --data input.txt --steps 300",
    {{"Run", run_flags}, MODEL_FLAG_GROUPS, {"AdamW", optimizer_flags}, {"Device", device_flags}},
    run,
};
