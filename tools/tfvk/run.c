#include "base/numbers.h"
#include "base/system.h"
#include "commands.h"
#include "io/corpus.h"
#include "model/dump.h"
#include "output.h"
#include "run_log.h"

enum { BUILT_IN_TEXT_SIZE = 256 * 1024, MAX_STEPS = 10000000 };

typedef struct request {
    uint32_t mode;
    trainer_options trainer;
    const char *data, *tokens, *dump;
} request;

// Everything that one model's run holds. Zero is an empty one.
typedef struct job {
    const request *request;
    run_log log;
    corpus text;
    token_batch given;
    model model;
    trainer trainer;
    arena memory;
} job;

static tfvk_status parse_optimizer(const arguments *args, optimizer_options *o, tfvk_error *err)
{
    TRY(argument_number(args, "lr", 0, 1e3, &o->rate, err));
    o->min_rate = o->rate;
    TRY(argument_number(args, "min-lr", 0, o->rate, &o->min_rate, err));
    TRY(argument_integer(args, "warmup", 0, MAX_STEPS, &o->warmup, err));
    TRY(argument_number(args, "beta1", 0, 0.999999, &o->beta1, err));
    TRY(argument_number(args, "beta2", 0, 0.999999, &o->beta2, err));
    TRY(argument_number(args, "adam-eps", 1e-30, 1, &o->epsilon, err));
    TRY(argument_number(args, "weight-decay", 0, 1e3, &o->weight_decay, err));
    return argument_number(args, "clip", 0, 1e30, &o->clip, err);
}

static tfvk_status parse_request(const arguments *args, request *r, tfvk_error *err)
{
    *r = (request){.trainer.optimizer = optimizer_defaults(),
                   .data = argument_text(args, "data"),
                   .tokens = argument_text(args, "tokens"),
                   .dump = argument_text(args, "dump")};
    r->trainer.optimizer.steps = r->dump ? 1 : 30;
    TRY(argument_choice(args, "mode", MODE_NAMES, &r->mode, err));
    TRY(argument_integer(args, "steps", 1, MAX_STEPS, &r->trainer.optimizer.steps, err));
    TRY(argument_integer(args, "seed", 0, INT64_MAX, &r->trainer.seed, err));
    TRY(refuse_together(args, "tokens", "data", err));
    TRY(refuse_together(args, "tokens", "batch", err));
    TRY(refuse_together(args, "dump", "steps", err));
    if (r->dump && !r->tokens)
        return FAIL_INPUT(err, "--dump needs --tokens FILE");
    return parse_optimizer(args, &r->trainer.optimizer, err);
}

static tfvk_status load_data(job *j, tfvk_error *err)
{
    const request *r = j->request;
    const tfvk_settings *s = &j->log.subject->blueprint->settings;
    pass_options *shape = &j->log.shape;
    *shape =
        (pass_options){j->log.subject->batch, s->context, r->mode == MODE_TRAIN, r->dump != NULL};
    j->log.data = r->tokens ? r->tokens : r->data ? r->data : "the built-in text";
    if (r->tokens) {
        TRY(token_batch_read(r->tokens, s, &j->memory, &j->given, err));
        shape->batch = j->given.batch;
        shape->length = j->given.length;
        return TFVK_OK;
    }
    if (r->data) {
        TRY(corpus_open(r->data, &j->text, err));
    } else {
        TRY(corpus_generate(MAX(BUILT_IN_TEXT_SIZE, 2 * (size_t)s->context), s->vocab, &j->text,
                            err));
    }
    TRY_IN(corpus_check(&j->text, s->context + 1, s->vocab, err), err, "%s", j->log.data);
    return TFVK_OK;
}

static void fill_batch(void *context, rng stream, uint32_t batch, uint32_t length,
                       uint32_t *windows)
{
    const job *j = context;
    if (j->given.windows)
        memcpy(windows, j->given.windows, (size_t)batch * (length + 1) * sizeof *windows);
    else
        corpus_sample(&j->text, stream, batch, length + 1, windows);
}

static void report_step(void *context, const step_result *result)
{
    run_log_step(&((job *)context)->log, result);
}

static tfvk_status dump_one_pass(job *j, tfvk_error *err)
{
    pass *p = &j->trainer.pass;
    float loss;
    TRY(pass_submit(p, j->given.windows, (uint32_t)j->request->trainer.seed, err));
    TRY(pass_read_loss(p, &loss, err));
    run_log_step(&j->log, &(step_result){.loss = loss, .finished = clock_seconds()});
    return dump_pass(p, j->request->dump, err);
}

static tfvk_status perform(job *j, tfvk_error *err)
{
    const request *r = j->request;
    const subject *s = j->log.subject;
    const hardware *h = j->log.hardware;
    const model_use use = r->mode == MODE_INFER ? FOR_INFERENCE
                          : r->dump             ? FOR_GRADIENTS
                                                : FOR_TRAINING;
    if (!(j->log.losses = ARENA_NEW(&j->memory, double, j->log.steps)))
        return FAIL_MEMORY(err);
    TRY(load_data(j, err));
    gpu_reset_peak(h->device);
    TRY(model_create(s->blueprint, h->device, &h->target, use, &j->model, err));

    trainer_options options = r->trainer;
    options.pass = j->log.shape;
    TRY(r->dump ? pass_create(&j->model, options.pass, &j->trainer.pass, err)
                : trainer_create(&j->model, &options, &j->trainer, err));
    TRY(s->saved ? checkpoint_load(s->saved, &j->model, err)
                 : model_initialize(&j->model, options.seed, 0, err));
    run_log_begin(&j->log);
    return r->dump ? dump_one_pass(j, err)
                   : trainer_run(&j->trainer, j->log.steps,
                                 &(trainer_hooks){fill_batch, report_step, j}, err);
}

static tfvk_status run_all(const arguments *args, hardware *h, const subjects *set, json_t *results,
                           tfvk_error *err)
{
    request r;
    TRY(parse_request(args, &r, err));
    if (r.dump && set->list.count > 1)
        return FAIL_INPUT(err, "--dump takes one model, not %zu", set->list.count);
    LIST_EACH (s, set->list) {
        job j = {&r, {s, h, .steps = r.trainer.optimizer.steps, .quiet = wants_json(args)}};
        if (s != set->list.items && !j.log.quiet)
            putchar('\n');
        const tfvk_status status = perform(&j, err);
        if (status == TFVK_OK)
            json_array_append_new(results, run_log_end(&j.log));
        trainer_destroy(&j.trainer);
        model_destroy(&j.model);
        corpus_close(&j.text);
        arena_free(&j.memory);
        TRY(status);
    }
    return TFVK_OK;
}

static tfvk_status run(const arguments *args, tfvk_error *err)
{
    request checked_before_the_device;
    TRY(parse_request(args, &checked_before_the_device, err));
    return with_hardware(args, &(hardware_request){run_all}, err);
}

static const flag run_flags[] = {
    {"mode", MODE_NAMES, "infer runs the forward pass alone (train)"},
    {"steps", "N", "(30)"},
    {"seed", "N", "for the weights, the batches and dropout (0)"},
    {"data", "FILE", "text, one token to a byte (a built-in text)"},
    {"tokens", "FILE", "safetensors with `tokens` [batch, length + 1], used for every step"},
    {"dump", "FILE", "make one pass over --tokens; write logits, loss and gradients"},
    {0},
};

static const flag optimizer_flags[] = {
    {"lr", "X", "the peak rate (1e-3)"},
    {"min-lr", "X", "where the rate's cosine ends (--lr, so that it is constant)"},
    {"warmup", "N", "steps over which the rate rises (0)"},
    {"beta1", "X", "(0.9)"},
    {"beta2", "X", "(0.95)"},
    {"adam-eps", "X", "(1e-8)"},
    {"weight-decay", "X", "on tensors of two dimensions (0.1)"},
    {"clip", "X", "the most that the gradients' norm may be; 0 for no limit (1)"},
    {0},
};

const command run_command = {
    "run",
    "Trains a block briefly, and shows its parameters, loss, speed and memory",
    "tfvk run --block simplified --data input.txt --steps 300",
    {{"Run", run_flags}, MODEL_FLAG_GROUPS, {"AdamW", optimizer_flags}, {"Device", device_flags}},
    run,
};
