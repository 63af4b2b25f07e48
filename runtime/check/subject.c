#include "check/subject.h"

#include <math.h>

// Leaves the values to be read.
static sighting *add_sighting(subject *t, sightings *all, const char *title, tfvk_shape shape)
{
    const sighting fresh = {.title = arena_format(&t->memory, "%s", title),
                            .shape = shape,
                            .values = ARENA_NEW(&t->memory, float, shape_elements(shape))};
    return fresh.title && fresh.values && LIST_PUSH(&t->memory, *all, fresh)
               ? &all->items[all->count - 1]
               : NULL;
}

static tfvk_status read_probe(subject *t, const batch_plan *p, const probe *which, sightings *all,
                              tfvk_error *err)
{
    sighting *seen = add_sighting(t, all, which->title, which->tensor->shape);
    if (!seen)
        return FAIL_MEMORY(err);
    seen->from_kernel = which->tensor->dense;
    seen->on_source = which->scope.on_source;
    return plan_read(&p->plan, which->tensor, seen->values, err);
}

static tfvk_status read_gradients(subject *t, sightings *all, tfvk_error *err)
{
    const parameter_list *parameters = &t->job->blueprint->parameters;
    for (size_t i = parameters->count; i-- > 0;) {
        const sighting *seen =
            add_sighting(t, all, path_format("the gradient of %s", parameters->items[i].name).text,
                         parameters->items[i].shape);
        TRY(seen ? model_read(&t->model, i, GRADIENTS, seen->values, err) : FAIL_MEMORY(err));
    }
    return TFVK_OK;
}

tfvk_status draw_tokens(subject *t, uint32_t length, tfvk_error *err)
{
    const uint32_t source_length =
        t->settings->task == TFVK_TASK_SEQ2SEQ ? MAX(2 * length / 3, 1) : 0;
    TRY(batch_create(&t->memory,
                     (batch_shape){.rows = MAX(t->job->batch, 2),
                                   .length = length,
                                   .source_length = source_length},
                     &t->tokens, err));
    for (uint32_t row = 0; row < t->tokens.shape.rows; row++)
        batch_randomize_row(&t->tokens, row, rng_fork(rng_seeded(t->job->seed, "check"), row),
                            t->settings);
    return TFVK_OK;
}

tfvk_status observe(subject *t, const token_batch *tokens, bool gradients, float filler,
                    sightings *out, tfvk_error *err)
{
    *out = (sightings){0};
    batch_plan *p;
    TRY(plan_cache_get(&t->plans,
                       (plan_options){.shape = tokens->shape,
                                      .gradients = gradients,
                                      .logits = true,
                                      .watch = t->sees_only_logits ? WATCH_NOTHING : WATCH_ALL},
                       &p, err));
    TRY(plan_fill(&p->plan, filler, err));
    TRY(batch_plan_submit(p, tokens, (step_options){0}, err));
    LIST_EACH (each, p->probes)
        TRY(each->scope.backward ? TFVK_OK : read_probe(t, p, each, out, err));
    TRY(read_probe(t, p, &(probe){.tensor = p->logits, .title = "the logits"}, out, err));
    LIST_EACH (each, p->probes)
        TRY(each->scope.backward ? read_probe(t, p, each, out, err) : TFVK_OK);
    return gradients ? read_gradients(t, out, err) : TFVK_OK;
}

const batch_plan *watched_plan(subject *t)
{
    const plan_options options = {.shape = t->tokens.shape, .logits = true, .watch = WATCH_ALL};
    batch_plan *p;
    tfvk_error ignored;
    return plan_cache_get(&t->plans, options, &p, &ignored) == TFVK_OK ? p : NULL;
}

bool is_close(const subject *t, float got, float wanted, double scale)
{
    static const double tolerances[] = {
        [PRECISION_F32] = 1e-4, [PRECISION_F16] = 1e-2, [PRECISION_BF16] = 5e-2};
    return fabsf(got - wanted) <= tolerances[t->job->target->precision] * scale;
}

double largest_of(const float *values, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(values[i]));
    return largest;
}
