#include "support/trial.h"

#include "generate/decoder.h"
#include "model/dump.h"
#include "support/parity.h"

void open_case(trial *s, fixture *fx, const char *name, double dropout)
{
    *s = (trial){0};
    ASSERT_OK(catalog_scan_usual_places(&s->catalog, &err));
    ASSERT_OK(
        checkpoint_open(parity_file(name, "").text, NULL, &s->catalog, NULL, &s->saved, &err));
    s->saved.blueprint.settings.dropout = dropout;
    ASSERT_OK(token_batch_read(parity_file(name, "tokens.safetensors").text,
                               &s->saved.blueprint.settings, &fx->memory, &s->tokens, &err));
    const model_desc desc = {
        .blueprint = &s->saved.blueprint, .saved = &s->saved, .use = FOR_ADAMW};
    ASSERT_OK(model_create(&desc, fx->device, &fx->target, &s->model, &err));
    s->plans.model = &s->model;
}

void close_case(trial *s)
{
    batch_plan_destroy(&s->batch_plan);
    trainer_destroy(&s->trainer);
    plan_cache_clear(&s->plans);
    model_destroy(&s->model);
    checkpoint_close(&s->saved);
    catalog_close(&s->catalog);
}

void train(trial *s, uint64_t seed)
{
    const optimizer_options options = optimizer_defaults();
    ASSERT_OK(trainer_create(&s->plans, (muon_options){0}, seed, &s->trainer, &err));
    ASSERT_OK(plan_cache_get(&s->plans, (plan_options){.shape = s->tokens.shape, .gradients = true},
                             &s->planned, &err));
    ASSERT_OK(plan_poison(&s->planned->plan, &err));
    for (size_t done = 0; done < COUNT_OF(s->losses); done++) {
        while (s->trainer.step < MIN(done + 2, COUNT_OF(s->losses)))
            ASSERT_OK(trainer_submit(&s->trainer, &s->tokens, &options, &err));
        step_result result;
        ASSERT_OK(trainer_collect(&s->trainer, &result, &err));
        s->losses[done] = result.loss;
    }
}

void assert_adamw_losses(const trial *s, const char *name)
{
    static const double tolerances[] = {
        [PRECISION_F32] = 1e-3, [PRECISION_F16] = 1e-2, [PRECISION_BF16] = 5e-2};
    safetensors expected;
    float want[COUNT_OF(s->losses)];
    ASSERT_OK(safetensors_open(parity_file(name, "expected.safetensors").text, &expected, &err));
    ASSERT_OK(stored_floats(safetensors_find(&expected, "adamw_losses"), want, &err));
    for (size_t i = 0; i < COUNT_OF(want); i++)
        assert_near(path_format("%s: the loss before step %zu", name, i).text, s->losses[i],
                    want[i], tolerances[s->model.target->precision]);
    safetensors_close(&expected);
}

void assert_pass_matches(trial *s, const char *name)
{
    batch_plan *p = &s->batch_plan;
    ASSERT_OK(batch_plan_create(
        &s->model, (plan_options){.shape = s->tokens.shape, .gradients = true, .logits = true}, p,
        &err));
    ASSERT_OK(plan_poison(&p->plan, &err));
    ASSERT_OK(dump_results(p, &s->tokens, (step_options){0}, scratch_file("dump").text, &err));
    assert_dump_matches(scratch_file("dump").text, name, s->model.target->precision, true);
    batch_plan_destroy(p);
}

void assert_decoding_matches(trial *s, fixture *fx, const char *name)
{
    enum { PROMPT = 5 };
    const token_batch *b = &s->tokens;
    const uint32_t vocab = s->saved.blueprint.settings.vocab;
    safetensors expected;
    ASSERT_OK(safetensors_open(parity_file(name, "expected.safetensors").text, &expected, &err));
    const stored_tensor *all = safetensors_find(&expected, "logits");
    float *logits = test_alloc(fx, all->count, sizeof *logits),
          *got = test_alloc(fx, vocab, sizeof *got);
    double *want = test_alloc(fx, vocab, sizeof *want);
    ASSERT_OK(stored_floats(all, logits, &err));
    safetensors_close(&expected);

    decoder d;
    ASSERT_OK(decoder_create(&s->model,
                             (batch_shape){.rows = 1,
                                           .length = b->shape.length,
                                           .source_length = b->shape.source_length},
                             &d, &err));
    batch_set_source(&d.seen, 0, b->source_ids, b->source_lengths[0]);
    for (uint32_t count = PROMPT; d.position < b->lengths[0]; count = 1) {
        ASSERT_OK(decoder_feed(&d, b->ids + d.position, count, got, &err));
        for (size_t id = 0; id < vocab; id++)
            want[id] = logits[(size_t)(d.position - 1) * vocab + id];
        assert_all_close(name, got, want, vocab, logit_tolerance(fx->target.precision));
    }
    decoder_destroy(&d);
}
