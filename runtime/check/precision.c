// The check that 16-bit operands give what fp32 does, at the run's own length.
#include "bench/statistics.h"
#include "check/subject.h"
#include "model/create.h"

#include <math.h>
#include <stdlib.h>

// The standard block is about 1% off in bf16.
#define MOST_ERROR 0.05

static tfvk_status logits_in(subject *t, precision format, const token_batch *row, float *logits,
                             tfvk_error *err)
{
    const check_job *job = t->job;
    target own = *job->target;
    if (format != own.precision) { // The device's other kernels have not been checked in it.
        own.precision = format;
        own.record = NULL;
        target_force_core(&own);
    }
    const plan_options options = {.shape = row->shape, .output = TO_LOGITS};
    const model_desc desc = {.blueprint = job->blueprint,
                             .saved = job->saved,
                             .use = inference_on(&own),
                             .seed = job->seed,
                             .least_std = 1 / sqrt(t->settings->d_model),
                             .largest = &options};
    model m;
    batch_plan p = {0};
    tfvk_status status = model_create(&desc, job->device, &own, &m, err);
    if (status == TFVK_OK && (status = batch_plan_create(&m, options, &p, err)) == TFVK_OK &&
        (status = batch_plan_submit(&p, row, (step_options){0}, err)) == TFVK_OK)
        status = plan_read(&p.plan, p.logits, logits, err);
    batch_plan_destroy(&p);
    model_destroy(&m);
    return status;
}

static double relative_error(const float *got, const float *wanted, size_t count)
{
    double errors = 0, squares = 1e-30;
    for (size_t i = 0; i < count; i++) {
        errors += pow((double)got[i] - wanted[i], 2);
        squares += pow(wanted[i], 2);
    }
    return isfinite(errors) ? sqrt(errors / squares) : INFINITY;
}

// It takes the median over the tokens, since rounding may send a few to other experts.
tfvk_status check_precision(subject *t, tfvk_error *err)
{
    const check_job *job = t->job;
    const precision format =
        job->target->precision == PRECISION_F32 ? PRECISION_BF16 : job->target->precision;
    const uint32_t length = MAX(job->length, job->run_length);
    const size_t width = logit_count(t->settings);
    float *narrow = ARENA_NEW(&t->memory, float, length *width),
          *wide = ARENA_NEW(&t->memory, float, length *width);
    double *errors = ARENA_NEW(&t->memory, double, length);
    if (!narrow || !wide || !errors)
        return FAIL_MEMORY(err);
    TRY(draw_tokens(t, length, err));
    t->tokens.shape.rows = 1;
    TRY(logits_in(t, PRECISION_F32, &t->tokens, wide, err));
    TRY(logits_in(t, format, &t->tokens, narrow, err));
    for (size_t i = 0; i < length; i++)
        errors[i] = relative_error(narrow + i * width, wide + i * width, width);
    const double error = estimate_median(errors, length).value;
    if (error > MOST_ERROR)
        return FAIL(err, TFVK_ERR_RESULT,
                    "over %u tokens, its logits are %.0f%% off in %s. Products and attention round "
                    "their operands, so keep large sums out of those, or use --precision f32",
                    length, 100 * error, choice_name(PRECISION_NAMES, format).text);
    return TFVK_OK;
}
