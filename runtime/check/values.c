// Checks of a single batch's values.
#include "base/numbers.h"
#include "check/subject.h"

#include <math.h>

static tfvk_status measure_layers(subject *t, tfvk_error *err)
{
    batch_plan *p;
    TRY(plan_cache_submit(&t->plans, (plan_options){.watch = WATCH_LAYERS}, &t->tokens,
                          (step_options){0}, &p, err));
    LIST_EACH (layer, p->probes) {
        const size_t count = shape_elements(layer->tensor->shape);
        float *values = ARENA_NEW(&t->memory, float, count);
        TRY(values ? plan_read(&p->plan, layer->tensor, values, err) : FAIL_MEMORY(err));
        double squares = 0;
        for (size_t i = 0; i < count; i++)
            squares += (double)values[i] * values[i];
        if (!LIST_PUSH(t->job->memory, t->report->layers,
                       (activation_size){.rms = sqrt(squares / (double)count),
                                         .largest = largest_of(values, count)}))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status check_finite(subject *t, tfvk_error *err)
{
    sightings seen;
    TRY(measure_layers(t, err));
    TRY(observe(t, &t->tokens, true, 0, &seen, err));
    LIST_EACH (s, seen)
        for (size_t i = 0; i < shape_elements(s->shape); i++)
            if (!isfinite(s->values[i]))
                return FAIL(err, TFVK_ERR_RESULT, "%s: element %zu of %s is %g", s->title, i,
                            shape_text(s->shape).text, (double)s->values[i]);
    return TFVK_OK;
}

tfvk_status check_written(subject *t, tfvk_error *err)
{
    const float marker = -0x1.234568p-100F; // No kernel arrives at this, and it harms no sum.
    sightings seen;
    TRY(observe(t, &t->tokens, true, marker, &seen, err));
    LIST_EACH (s, seen)
        for (size_t i = 0; s->from_kernel && i < shape_elements(s->shape); i++)
            if (s->values[i] == marker)
                return FAIL(err, TFVK_ERR_RESULT, "%s: element %zu of %s is never written",
                            s->title, i, shape_text(s->shape).text);
    return TFVK_OK;
}

static tfvk_status compare_bits(const sightings *first, const sightings *again, tfvk_error *err)
{
    for (size_t i = 0; i < first->count; i++) {
        const sighting *a = &first->items[i], *b = &again->items[MIN(i, again->count - 1)];
        if (!shape_equal(a->shape, b->shape) ||
            memcmp(a->values, b->values, shape_elements(a->shape) * sizeof(float)) != 0)
            return FAIL(err, TFVK_ERR_RESULT,
                        "%s: another run gives other values; look for state in the block, or a "
                        "race in a kernel",
                        a->title);
    }
    return TFVK_OK;
}

tfvk_status check_repeatable(subject *t, tfvk_error *err)
{
    enum { RUNS = 3 };
    sightings first, again;
    TRY(observe(t, &t->tokens, true, 0, &first, err));
    for (int run = 1; run < RUNS; run++) {
        plan_cache_clear(&t->plans); // So that the block records again.
        TRY(observe(t, &t->tokens, true, 0, &again, err));
        TRY(compare_bits(&first, &again, err));
    }
    return TFVK_OK;
}
