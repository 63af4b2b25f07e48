#include "base/numbers.h"
#include "check/subject.h"
#include "model/create.h"

#include <math.h>

typedef struct check {
    const char *name, *claim;
    tfvk_status (*run)(subject *t, tfvk_error *err);
    bool needs_order; // It does not apply to a model that sees both ways.
} check;

// The first looks at the saved weights or the block's initial ones, and the rest at random ones.
static const check checks[] = {
    {.name = "finite", .claim = "all is finite at the start", .run = check_finite},
    {.name = "written", .claim = "every output is written", .run = check_written},
    {.name = "repeatable", .claim = "one seed gives one result", .run = check_repeatable},
    {.name = "causal",
     .claim = "no token sees a later one",
     .run = check_causal,
     .needs_order = true},
    {.name = "rows", .claim = "rows of a batch do not mix", .run = check_rows},
    {.name = "padding", .claim = "a padded row gives what it gives alone", .run = check_padding},
    {.name = "decoding",
     .claim = "decoding gives what a full pass does",
     .run = check_decoding,
     .needs_order = true},
    {.name = "gradients", .claim = "gradients match finite differences", .run = check_gradients},
    {.name = "used", .claim = "no parameter is unused", .run = check_used},
    {.name = "precision", .claim = "16 bits give what fp32 does", .run = check_precision},
};

static tfvk_status run_check(subject *t, const check *which, tfvk_error *err)
{
    const check_job *job = t->job;
    TRY(draw_tokens(t, job->length, err));
    check_result result = {.name = which->name, .claim = which->claim};
    const tfvk_status status = which->run(t, err);
    arena_free(&t->memory);
    result.passed = status == TFVK_OK;
    if (status == TFVK_ERR_RESULT || status == TFVK_ERR_INPUT)
        result.fault = arena_format(job->memory, "%s", err->message);
    else
        TRY(status);
    return (result.passed || result.fault) && LIST_PUSH(job->memory, t->report->checks, result)
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static tfvk_status run_checks(subject *t, tfvk_error *err)
{
    const check_job *job = t->job;
    const plan_options step = {.shape =
                                   full_batch(t->settings->task, MAX(job->batch, 2), job->length),
                               .gradients = !job->only};
    const model_desc desc = {.blueprint = job->blueprint,
                             .saved = job->saved,
                             .use = FOR_GRADIENTS,
                             .seed = job->seed,
                             .largest = &step};
    TRY(model_create(&desc, job->device, job->target, &t->model, err));
    const size_t count = COUNT_OF(checks);
    for (size_t i = 0; i < count; i++) {
        TRY(tell_progress(job->listener, (double)i / (double)count, checks[i].name, err));
        // Tensors that start at zero would hide faults, and small ones would drown them in
        // rounding.
        if (i == 1)
            TRY(model_initialize(&t->model, job->seed, 1 / sqrt(t->settings->d_model), err));
        if ((!job->only || is_choice(checks[i].name, job->only)) &&
            (!checks[i].needs_order || !is_encoder(t->settings)))
            TRY(run_check(t, &checks[i], err));
    }
    return TFVK_OK;
}

static tfvk_status check_as_it_is(const check_job *job, check_report *out, tfvk_error *err)
{
    subject t = {.job = job,
                 .settings = &job->blueprint->settings,
                 .plans = {.model = &t.model},
                 .held = {.device = job->device},
                 .report = out};
    const tfvk_status status = run_checks(&t, err);
    plan_cache_clear(&t.plans);
    kv_cache_free(&t.held);
    model_destroy(&t.model);
    arena_free(&t.memory);
    return status;
}

tfvk_status check_block(const check_job *job, check_report *out, tfvk_error *err)
{
    *out = (check_report){.length = job->length};
    tfvk_settings settings = job->blueprint->settings;
    settings.context = MAX(settings.context, job->length);
    blueprint long_enough;
    check_job own = *job;
    own.blueprint = &long_enough;
    tfvk_status status =
        blueprint_make(&job->blueprint->block, &settings, false, &long_enough, err);
    if (status == TFVK_OK)
        status = check_as_it_is(&own, out, err);
    blueprint_free(&long_enough);
    return status;
}
