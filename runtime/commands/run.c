#include "commands/commands.h"
#include "config/run_options.h"
#include "data/dataset.h"
#include "generate/decoder.h"
#include "generate/logits.h"
#include "job/quick_tuning.h"
#include "job/results.h"
#include "job/run_log.h"
#include "model/create.h"
#include "model/dump.h"
#include "train/trainer.h"

#include <math.h>

enum { USUAL_STEPS = 30 };

typedef struct short_run {
    uint32_t mode;
    optimizer_options optimizer;
    uint64_t seed;
    name_list data;
    tfvk_renderer renderer;
    const char *tokens, *dump;
    bool dry;
} short_run;

// Everything that one model's run holds. Zero is an empty one.
typedef struct model_run {
    const short_run *options;
    run_log log;
    dataset data; // Empty if the tokens were given.
    token_batch tokens;
    model model;
    plan_cache plans;
    trainer trainer;
    decoder decoder;
    arena memory;
} model_run;

static tfvk_status parse_options(request *req, short_run *r, tfvk_error *err)
{
    run_options o;
    TRY(run_options_parse(req, OF_MODEL, &req->memory, &o, err));
    *r = (short_run){.seed = o.seed,
                     .data = o.data,
                     .renderer = req->renderer,
                     .tokens = option_text(req, "tokens"),
                     .dump = option_text(req, "dump"),
                     .dry = option_text(req, "dry-run") != NULL};
    TRY(option_choice(req, "mode", MODE_NAMES, &r->mode, err));
    TRY(refuse_together(req, "tokens", "data", err));
    TRY(refuse_together(req, "tokens", "batch", err));
    TRY(refuse_together(req, "dump", "steps", err));
    TRY(refuse_together(req, "dump", "dry-run", err));
    if (r->dump && (!r->tokens || r->mode == MODE_DECODE))
        return FAIL_INPUT(err, "--dump needs --tokens FILE, and a mode of train or infer");
    o.steps = IS_GIVEN(&o, steps) ? o.steps : r->dump ? 1 : USUAL_STEPS;
    o.min_lr = IS_GIVEN(&o, min_lr) ? o.min_lr : o.lr;
    return optimizer_options_of(&o, &r->optimizer, err);
}

static tfvk_status load_data(model_run *m, tfvk_error *err)
{
    const short_run *r = m->options;
    const model_spec *s = m->log.spec;
    const tfvk_settings *settings = &s->blueprint->settings;
    m->log.data = r->tokens ? r->tokens : r->data.count ? *r->data.items : "the built-in text";
    if (r->tokens)
        return token_batch_read(r->tokens, settings, &m->memory, &m->tokens, err);
    TRY(dataset_for_trial(r->data, s->saved ? s->saved->folder.text : NULL, r->renderer, settings,
                          s->shape.length, &m->data, err));
    dataset_tell(&m->data, m->log.listener);
    m->tokens.shape = s->shape;
    return TFVK_OK;
}

static tfvk_status next_batch(model_run *m, uint64_t step, tfvk_error *err)
{
    const token_batch *b = &m->tokens;
    const rng stream = rng_fork(rng_seeded(m->options->seed, "batches"), step);
    for (uint32_t row = 0; !m->options->tokens && row < b->shape.rows; row++)
        TRY(put_random_window(&m->data, &m->data.splits[SPLIT_TRAIN], rng_fork(stream, row), b, row,
                              err));
    return TFVK_OK;
}

static tfvk_status train(model_run *m, tfvk_error *err)
{
    const optimizer_options *o = &m->options->optimizer;
    trainer *t = &m->trainer;
    while (m->log.done < o->steps) {
        while (t->step < MIN(m->log.done + 2, o->steps)) {
            TRY(next_batch(m, t->step, err));
            TRY(trainer_submit(t, &m->tokens, o, err));
        }
        step_result result;
        const tfvk_status status = trainer_collect(t, &result, err);
        if (status == TFVK_ERR_RESULT)
            error_append(err, "; try a lower --lr");
        TRY(status);
        TRY(run_log_step(&m->log, result.loss, result.aux_loss, result.skipped, err));
    }
    return TFVK_OK;
}

static tfvk_status log_loss(model_run *m, double loss, tfvk_error *err)
{
    if (!isfinite(loss))
        return FAIL(err, TFVK_ERR_RESULT, "the loss is not finite; `tfvk check` finds where");
    return run_log_step(&m->log, loss, NAN, false, err);
}

static tfvk_status infer(model_run *m, batch_plan *p, tfvk_error *err)
{
    while (m->log.done < m->log.steps) {
        float loss;
        TRY(next_batch(m, m->log.done, err));
        TRY(batch_plan_submit(p, &m->tokens, (step_options){0}, err));
        TRY(batch_plan_read_loss(p, &loss, err));
        TRY(log_loss(m, loss, err));
    }
    return TFVK_OK;
}

// A step feeds each row its next token of the data, and scores the one that follows.
static tfvk_status decode(model_run *m, tfvk_error *err)
{
    const token_batch *b = &m->tokens;
    const size_t rows = b->shape.rows, length = b->shape.length;
    const uint32_t vocab = m->model.blueprint->settings.vocab;
    decoder *d = &m->decoder;
    uint32_t *ids = ARENA_NEW(&m->memory, uint32_t, rows);
    float *logits = ARENA_NEW(&m->memory, float, (rows * vocab));
    if (!ids || !logits)
        return FAIL_MEMORY(err);
    while (m->log.done < m->log.steps) {
        const size_t at = d->position %= (uint32_t)length;
        if (at == 0)
            TRY(next_batch(m, m->log.done, err));
        for (uint32_t row = 0; row < rows; row++) {
            ids[row] = b->ids[row * length + at];
            d->seen.types[row * length + at] = b->types[row * length + at];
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
        TRY(log_loss(m, sum / fmax(count, 1), err));
    }
    return TFVK_OK;
}

static tfvk_status dump(model_run *m, batch_plan *p, tfvk_error *err)
{
    float loss;
    TRY(dump_results(p, &m->tokens, (step_options){.seed = (uint32_t)m->options->seed},
                     m->options->dump, err));
    TRY(batch_plan_read_loss(p, &loss, err));
    return run_log_step(&m->log, loss, NAN, false, err);
}

static tfvk_status perform(model_run *m, tfvk_error *err)
{
    const short_run *r = m->options;
    const model_spec *s = m->log.spec;
    const model_use use = r->mode != MODE_TRAIN ? inference_on(&m->log.device->target)
                          : r->dump             ? FOR_GRADIENTS
                                                : training_with(r->optimizer.muon);
    if (!(m->log.losses = ARENA_NEW(&m->memory, double, m->log.steps)))
        return FAIL_MEMORY(err);
    TRY(load_data(m, err));
    const batch_shape shape = m->log.shape = m->tokens.shape;
    const plan_options options = {
        .shape = shape, .gradients = r->mode == MODE_TRAIN, .logits = r->dump != NULL};
    const model_desc desc = {.blueprint = s->blueprint,
                             .saved = s->saved,
                             .use = use,
                             .seed = r->seed,
                             .largest = r->mode == MODE_DECODE ? NULL : &options};
    gpu_set_peak(m->log.device->gpu, 0);
    TRY(model_create(&desc, m->log.device->gpu, &m->log.device->target, &m->model, err));
    m->plans.model = &m->model;
    if (use >= FOR_ADAMW)
        TRY(trainer_create(&m->plans, r->optimizer.muon, r->seed, &m->trainer, err));

    batch_plan *p = NULL;
    TRY(r->mode == MODE_DECODE ? decoder_create(&m->model, shape, &m->decoder, err)
                               : plan_cache_get(&m->plans, options, &p, err));
    if (!r->tokens)
        TRY(batch_create(&m->memory, shape, &m->tokens, err));
    TRY(run_log_begin(&m->log, err));
    if (r->dump)
        return dump(m, p, err);
    return r->mode == MODE_TRAIN   ? train(m, err)
           : r->mode == MODE_INFER ? infer(m, p, err)
                                   : decode(m, err);
}

static tfvk_status plan_only(model_run *m, json_t **result, tfvk_error *err)
{
    TRY(load_data(m, err));
    m->log.shape = m->tokens.shape;
    step_outline step;
    const tfvk_status status =
        step_outline_create(m->log.spec->blueprint, &m->log.device->target, m->log.mode,
                            m->options->optimizer.muon, m->log.shape, &step, err);
    if (status == TFVK_OK)
        *result = run_log_cost(&m->log, step_outline_cost(&step));
    step_outline_destroy(&step);
    return status;
}

// `overflowed` is set if it failed on numbers that are not finite, before any step had counted.
static tfvk_status run_one(const request *req, device_job *job, const model_spec *s,
                           bool *overflowed, tfvk_error *err)
{
    const short_run *r = job->context;
    if (!r->dry && !r->tokens)
        TRY(tune_quickly(job->device,
                         &(planned_work){.blueprint = s->blueprint,
                                         .shape = s->shape,
                                         .mode = r->mode,
                                         .steps = (double)r->optimizer.steps,
                                         .listener = req->listener},
                         NULL, err));
    model_run m = {.options = r,
                   .log = {.spec = s,
                           .device = job->device,
                           .listener = req->listener,
                           .mode = r->mode,
                           .steps = r->optimizer.steps}};
    json_t *cost = NULL;
    const tfvk_status status = r->dry ? plan_only(&m, &cost, err) : perform(&m, err);
    if (status == TFVK_OK)
        add_result(req, job->results, r->dry ? cost : run_log_end(&m.log));
    *overflowed = status == TFVK_ERR_RESULT && m.log.done == m.log.skipped;
    decoder_destroy(&m.decoder);
    trainer_destroy(&m.trainer);
    plan_cache_clear(&m.plans);
    model_destroy(&m.model);
    dataset_free(&m.data);
    arena_free(&m.memory);
    return status;
}

static tfvk_status run_all(const request *req, device_job *job, tfvk_error *err)
{
    const short_run *r = job->context;
    if (r->dump && job->models->list.count > 1)
        return FAIL_INPUT(err, "--dump takes one model, not %zu", job->models->list.count);
    LIST_EACH (s, job->models->list) {
        TRY(check_cancelled(req->listener, err));
        bool overflowed = false;
        tfvk_status status = run_one(req, job, s, &overflowed, err);
        if (overflowed && may_widen(job->device)) {
            TRY(device_widen(job->device, req->listener, err));
            status = run_one(req, job, s, &overflowed, err);
        }
        TRY(status);
    }
    return TFVK_OK;
}

static tfvk_status run(request *req, tfvk_error *err)
{
    short_run r;
    TRY(parse_options(req, &r, err));
    return on_one_device(req,
                         &(device_task){.work = run_all,
                                        .context = &r,
                                        .wants_speed = true,
                                        .kept_precision = r.dump ? "f32" : NULL},
                         err);
}

static const option own_options[] = {
    {"mode", MODE_NAMES, "infer runs forward only, and decode a token at a time (train)"},
    {"steps", "N", "(30)"},
    {"lr", "X", "the peak rate (1e-3)"},
    {"min-lr", "X", "where the rate's cosine ends (--lr, so that it is constant)"},
    {"warmup", "N", "steps over which the rate rises (0)"},
    {"seed", "N", "for the weights, the batches and dropout (0)"},
    {"data", "FILE", "text, in bytes or by the tokenizer of --model (a built-in text); may repeat",
     true},
    {"tokens", "FILE", "safetensors with `tokens` [batch, length + 1], used for every step"},
    {"dump", "FILE", "run --tokens once; write logits, loss and gradients"},
    {"dry-run", NULL, "only plan a step; show its launches, arithmetic, traffic and memory"},
    {0},
};

const command run_command = {
    .name = "run",
    .summary = "Trains a block briefly, and shows its parameters, loss, speed and memory",
    .example = "tfvk run --block simplified --data input.txt --steps 300",
    .groups = {{"Run", own_options},
               MODEL_OPTION_GROUPS,
               {"Optimizer", .places = IN_OPTIMIZER},
               {"Device", device_options}},
    .run = run,
};
