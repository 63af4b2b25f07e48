// With --pretrain, each model first learns a text, in a study of its own that shares the folder.
#include "config/run_options.h"
#include "job/data.h"
#include "study/study.h"

const option pretraining_options[] = {
    {"pretrain", "PATH",
     "a text that each model learns first, with each seed; --data then fine-tunes it"},
    {"pretrain-steps", "N", "(1000)"},
    {"pretrain-lr", "X", "the peak rate (1e-3)"},
    {"pretrain-batch", "N", "(--batch)"},
    {"pretrain-context", "N", "tokens in a window (--context, or the preset's)"},
    {0},
};

// The text has its own files, rate and schedule. It shares the tokenizer and the optimizer.
static run_options for_pretraining(run_options o)
{
    for (run_option_id id = 0; id < RUN_OPTION_COUNT; id++) {
        const bool is_shared = id == OPTION_tokenizer || id == OPTION_accumulate ||
                               run_option_table[id].place == IN_OPTIMIZER;
        if (!is_shared || id == OPTION_muon_lr)
            run_option_reset(&o, id);
    }
    return o;
}

tfvk_status study_add_pretraining(study *w, const request *req, tfvk_error *err)
{
    const char *text = option_text(req, "pretrain");
    for (const option *o = pretraining_options; !text && o->name; o++)
        if (option_text(req, o->name))
            return FAIL_INPUT(err, "--%s needs --pretrain", o->name);
    if (!text)
        return TFVK_OK;
    TRY(refuse_together(req, "pretrain", "model", err));
    TRY(refuse_together(req, "pretrain", "weights", err));
    study *first = w->pretraining = ARENA_NEW(&w->memory, study, 1);
    if (!first)
        return FAIL_MEMORY(err);
    *first = (study){.data = {.req = req, .options = for_pretraining(w->data.options)},
                     .req = req,
                     .folder = w->folder,
                     .is_pretraining = true};
    w->data.pretraining = &first->data;
    run_options *o = &first->data.options;
    TRY(option_integer(req, "pretrain-steps", 1, MAX_STEPS, &o->steps, err));
    TRY(option_number(req, "pretrain-lr", 0, MAX_RATE, &o->lr, err));
    return run_option_parse(o, OPTION_data, text, &w->memory, err);
}

// A classifier starts from a masked model.
static tfvk_status make_masked(study *w, model_spec *s, tfvk_error *err)
{
    const blueprint *classifier = s->blueprint;
    tfvk_settings settings = classifier->settings;
    settings.task = TFVK_TASK_MASKED;
    settings.classes = 0;
    settings.tie_embeddings = s->given.tie_embeddings;
    blueprint *masked = ARENA_NEW(&w->memory, blueprint, 1);
    if (!masked || !LIST_PUSH(&w->memory, w->owned, masked))
        return FAIL_MEMORY(err);
    s->blueprint = masked;
    return blueprint_make(&classifier->block, &settings, false, masked, err);
}

tfvk_status pretraining_trial(study *w, const trial *c, trial **out, tfvk_error *err)
{
    study *first = w->pretraining;
    model_spec *s = arena_copy(&first->memory, c->spec, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    const tfvk_settings *settings = &s->blueprint->settings;
    const bool has_pairs = first->data.set.has_pairs;
    uint64_t rows = s->shape.rows,
             length = has_pairs ? settings->context : MIN(s->given.context, settings->context);
    trial own = {.spec = s, .options = for_pretraining(c->options)};
    own.options.data = first->data.options.data;
    own.options.steps = first->data.options.steps;
    own.options.lr = first->data.options.lr;
    TRY(option_integer(w->req, "pretrain-batch", 1, MAX_BATCH, &rows, err));
    TRY(option_integer(w->req, "pretrain-context", 1, settings->context, &length, err));
    s->shape = full_batch(settings->task, (uint32_t)rows, (uint32_t)length);
    TRY(settings->classes ? make_masked(first, s, err) : TFVK_OK);

    first->job = w->job;
    first->lists_optimizers = w->lists_optimizers;
    return study_copy_trial(first, &own, out, err);
}
