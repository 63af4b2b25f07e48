#include "bench/bench_case.h"

#include "base/numbers.h"
#include "base/system.h"
#include "generate/logits.h"

#include <math.h>

// Low, so that no block diverges on random tokens, however many steps a fast device takes.
#define RATE 1e-5

static uint32_t decoded_position(const bench_case *c)
{
    return (c->tokens.shape.length - 1) / 2;
}

static tfvk_status plan_steps(bench_case *c, plan_options step, tfvk_error *err)
{
    c->plans.model = &c->model;
    if (c->mode == MODE_TRAIN)
        TRY(trainer_create(&c->plans, c->muon, 0, &c->trainer, err));
    if (c->mode != MODE_DECODE)
        return plan_cache_get(&c->plans, step, &c->batch_plan, err);
    TRY(decoder_create(&c->model, c->shape, &c->decoder, err));
    c->logits =
        arena_alloc(&c->memory, c->shape.rows, c->blueprint->settings.vocab * sizeof(float));
    return c->logits ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status bench_case_load(bench_case *c, gpu *device, const target *t, tfvk_error *err)
{
    const uint64_t before = gpu_used_bytes(device);
    const plan_options step = {.shape = c->shape, .gradients = c->mode == MODE_TRAIN};
    const model_desc desc = {
        .blueprint = c->blueprint,
        .saved = c->saved,
        .use = use_in(c->mode, c->muon, t),
        .least_std = 0.02, // Tensors that start at zero would hide a wrong kernel.
        .largest = c->mode == MODE_DECODE ? NULL : &step,
        .decoded = c->mode == MODE_DECODE ? &c->shape : NULL,
    };
    TRY(model_create(&desc, device, t, &c->model, err));
    TRY(plan_steps(c, step, err));
    TRY(batch_create(&c->memory, c->shape, &c->tokens, err));
    c->device_bytes = gpu_used_bytes(device) - before;
    return TFVK_OK;
}

void bench_case_unload(bench_case *c)
{
    decoder_destroy(&c->decoder);
    trainer_destroy(&c->trainer);
    plan_cache_clear(&c->plans);
    model_destroy(&c->model);
    arena_free(&c->memory);
}

static tfvk_status loss_of_plan(batch_plan *p, const token_batch *tokens, float *loss,
                                tfvk_error *err)
{
    TRY(plan_poison(&p->plan, err));
    TRY(batch_plan_submit(p, tokens, (step_options){0}, err));
    return batch_plan_read_loss(p, loss, err);
}

// Leaves the one target that it scored, so that a forward pass over all gives the same loss.
static tfvk_status loss_of_decoding(bench_case *c, float *loss, tfvk_error *err)
{
    const token_batch *b = &c->tokens;
    const uint32_t count = decoded_position(c) + 1, target_id = b->targets[count - 1];
    uint32_t *prompts = arena_alloc(&c->memory, b->shape.rows, count * sizeof *prompts);
    if (!prompts)
        return FAIL_MEMORY(err);
    for (size_t row = 0; row < b->shape.rows; row++) {
        memcpy(prompts + row * count, b->ids, count * sizeof *prompts);
        batch_set_source(&c->decoder.seen, (uint32_t)row, b->source_ids, b->shape.source_length);
    }
    TRY(decoder_feed(&c->decoder, prompts, count, c->logits, err));
    *loss = (float)logits_loss(c->logits, c->blueprint->settings.vocab, target_id);
    for (uint32_t t = 0; t < b->shape.length; t++)
        b->targets[t] = t + 1 == count ? target_id : IGNORED_TARGET;
    return decoder_step_plan(&c->decoder, &c->batch_plan, err);
}

static tfvk_status reference_loss(const bench_case *c, float *loss, tfvk_error *err)
{
    target core = *c->model.target;
    target_force_core(&core);
    model same_weights = c->model;
    same_weights.target = &core;
    token_batch first_row = c->tokens;
    first_row.shape.rows = 1;
    batch_plan p;
    tfvk_status status =
        batch_plan_create(&same_weights, (plan_options){.shape = first_row.shape}, &p, err);
    if (status == TFVK_OK)
        status = loss_of_plan(&p, &first_row, loss, err);
    batch_plan_destroy(&p);
    return status;
}

tfvk_status bench_case_check(bench_case *c, tfvk_error *err)
{
    // With every row the same, one row is enough for the slow reference.
    for (uint32_t row = 0; row < c->shape.rows; row++)
        batch_randomize_row(&c->tokens, row, rng_seeded(0, "check"), &c->blueprint->settings);
    float loss, wanted;
    TRY(c->mode == MODE_DECODE ? loss_of_decoding(c, &loss, err)
                               : loss_of_plan(c->batch_plan, &c->tokens, &loss, err));
    if ((c->overflowed = !isfinite(loss)))
        return FAIL(err, TFVK_ERR_RESULT, "its first loss is not finite");
    if (c->mode == MODE_TRAIN && c->blueprint->settings.dropout > 0)
        return TFVK_OK; // Each row drops other elements.
    TRY(reference_loss(c, &wanted, err));
    static const float tolerances[] = {
        [PRECISION_F32] = 1e-4F, [PRECISION_F16] = 2e-3F, [PRECISION_BF16] = 1e-2F};
    const float tolerance = tolerances[c->model.target->precision];
    if (!(fabsf(loss - wanted) <= tolerance * wanted))
        return FAIL(err, TFVK_ERR_RESULT,
                    "its first loss is %g, and %g with one row on the core kernels", (double)loss,
                    (double)wanted);
    return TFVK_OK;
}

static tfvk_status take_step(bench_case *c, bool last, tfvk_error *err)
{
    if (c->mode == MODE_DECODE) {
        c->decoder.position = decoded_position(c);
        return decoder_feed(&c->decoder, c->tokens.ids, 1, c->logits, err);
    }
    for (uint32_t row = 0; row < c->shape.rows; row++)
        batch_randomize_row(&c->tokens, row, rng_fork(rng_seeded(c->steps, "tokens"), row),
                            &c->blueprint->settings);
    c->steps++;
    if (c->mode == MODE_INFER) {
        float loss = 0;
        TRY(batch_plan_submit(c->batch_plan, &c->tokens, (step_options){0}, err));
        TRY(last ? batch_plan_read_loss(c->batch_plan, &loss, err) : TFVK_OK);
        return isfinite(loss) ? TFVK_OK : FAIL(err, TFVK_ERR_RESULT, "its loss is not finite");
    }
    optimizer_options options = optimizer_defaults();
    options.rate = options.min_rate = RATE;
    TRY(trainer_submit(&c->trainer, &c->tokens, &options, err));
    for (step_result result; trainer_waiting(&c->trainer) > !last;)
        TRY(trainer_collect(&c->trainer, &result, err));
    return TFVK_OK;
}

tfvk_status bench_case_time(bench_case *c, uint64_t steps, double *seconds, tfvk_error *err)
{
    const double start = clock_seconds();
    for (uint64_t step = 1; step <= steps; step++)
        TRY(take_step(c, step == steps, err));
    *seconds = (clock_seconds() - start) / (double)steps;
    return TFVK_OK;
}

// A backward pass counts as twice the forward one, whatever it computes again.
static tfvk_status count_model_flops(bench_case *c, tfvk_error *err)
{
    const bool trains = c->mode == MODE_TRAIN;
    step_outline forward;
    const tfvk_status status =
        step_outline_create(c->blueprint, c->model.target, trains ? MODE_INFER : c->mode, c->muon,
                            c->shape, &forward, err);
    if (status == TFVK_OK)
        c->model_flops = (trains ? 3 : 1) * step_outline_cost(&forward).flops;
    step_outline_destroy(&forward);
    return status;
}

tfvk_status bench_case_profile(bench_case *c, arena *memory, tfvk_error *err)
{
    TRY(count_model_flops(c, err));
    TRY(breakdown_measure(&c->batch_plan->plan, c->model.device, memory, &c->launches, err));
    if (c->mode == MODE_TRAIN)
        TRY(breakdown_measure(&c->trainer.optimizer.plan, c->model.device, memory, &c->launches,
                              err));
    return TFVK_OK;
}

uint64_t bench_case_step_tokens(const bench_case *c)
{
    return (uint64_t)c->shape.rows * (c->mode == MODE_DECODE ? 1 : c->shape.length);
}
