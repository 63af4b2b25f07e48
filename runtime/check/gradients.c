// Checks of the backward pass. A parameter's gradient is held against central differences of the
// loss along two directions: its own, where a wrong size shows best, and a random one, where a
// missing part shows. Values that have no gradient, such as the choice of experts, stay as they
// were.
#include "base/numbers.h"
#include "check/subject.h"

#include <math.h>

// Of the gradient's norm.
#define TOLERANCE 0.02

typedef struct specimen {
    size_t index, count;
    float *weights, *gradient, *direction, *moved;
    double norm; // Of the gradient.
} specimen;

// Summed on the host in float64, which keeps the digits that a difference needs.
static tfvk_status measure_loss(subject *t, bool replays, double *loss, tfvk_error *err)
{
    batch_plan *p;
    const plan_options options = {.gradients = true,
                                  .scores = true,
                                  .held = &t->held,
                                  .replays = replays && t->held.buffers.count};
    TRY(plan_cache_submit(&t->plans, options, &t->tokens, (step_options){0}, &p, err));
    float *losses = ARENA_NEW(&t->memory, float, p->targets);
    TRY(losses ? plan_read(&p->plan, p->token_losses, losses, err) : FAIL_MEMORY(err));
    float aux_loss;
    TRY(batch_plan_read_aux_loss(p, &aux_loss, err));
    *loss = aux_loss;
    for (size_t i = 0; i < p->targets; i++)
        *loss += losses[i] / (double)p->targets;
    return TFVK_OK;
}

static tfvk_status take_specimens(subject *t, specimen **out, double *loss, tfvk_error *err)
{
    const parameter_list *parameters = &t->job->blueprint->parameters;
    TRY(measure_loss(t, false, loss, err));
    if (!(*out = ARENA_NEW(&t->memory, specimen, parameters->count)))
        return FAIL_MEMORY(err);
    for (size_t index = 0; index < parameters->count; index++) {
        const size_t count = shape_elements(parameters->items[index].shape);
        float *arrays = ARENA_NEW(&t->memory, float, (4 * count));
        if (!arrays)
            return FAIL_MEMORY(err);
        specimen *s = &(*out)[index];
        *s = (specimen){.index = index,
                        .count = count,
                        .weights = arrays,
                        .gradient = arrays + count,
                        .direction = arrays + 2 * count,
                        .moved = arrays + 3 * count};
        TRY(model_read(&t->model, index, WEIGHTS, s->weights, err));
        TRY(model_read(&t->model, index, GRADIENTS, s->gradient, err));
        for (size_t i = 0; i < count; i++) {
            s->gradient[i] /= (float)model_initial_loss_scale(&t->model);
            s->norm = hypot(s->norm, s->gradient[i]);
        }
    }
    return TFVK_OK;
}

static void point_at_random(const specimen *s, uint64_t seed)
{
    rng stream = rng_fork(rng_seeded(seed, "direction"), s->index);
    for (size_t i = 0; i < s->count; i++)
        s->direction[i] = rng_next(&stream) & 1 ? 1 : -1;
}

static tfvk_status loss_moved_by(subject *t, const specimen *s, double step, bool replays,
                                 double *loss, tfvk_error *err)
{
    for (size_t i = 0; i < s->count; i++)
        s->moved[i] = (float)(s->weights[i] + step * s->direction[i]);
    TRY(model_write(&t->model, s->index, WEIGHTS, s->moved, err));
    TRY(measure_loss(t, replays, loss, err));
    return model_write(&t->model, s->index, WEIGHTS, s->weights, err);
}

// A short step drowns in rounding and a long one bends or meets a kink, so any of several may
// agree.
static tfvk_status compare_along(subject *t, const specimen *s, double loss, tfvk_error *err)
{
    static const double steps[] = {4e-3, 1e-3, 2.5e-4, 1.6e-2, 4e-5};
    static const double roundings[] = {
        [PRECISION_F32] = 1e-7, [PRECISION_F16] = 1e-4, [PRECISION_BF16] = 8e-4};
    const double rounding = loss * roundings[t->job->target->precision];
    double claimed = 0, nearest = NAN;
    for (size_t i = 0; i < s->count; i++)
        claimed += (double)s->gradient[i] * s->direction[i];
    for (const double *step = steps; step < steps + COUNT_OF(steps); step++) {
        double above, below;
        TRY(loss_moved_by(t, s, *step, true, &above, err));
        TRY(loss_moved_by(t, s, -*step, true, &below, err));
        const double measured = (above - below) / (2 * *step);
        if (fabs(measured - claimed) <= TOLERANCE * s->norm + rounding / steps[0])
            return TFVK_OK;
        nearest = fabs(nearest - claimed) < fabs(measured - claimed) ? nearest : measured;
    }
    return FAIL(err, TFVK_ERR_RESULT,
                "%s: its gradient gives a slope of %.4g, and the loss has %.4g",
                t->job->blueprint->parameters.items[s->index].name, claimed, nearest);
}

static tfvk_status compare_specimen(subject *t, const specimen *s, double loss, tfvk_error *err)
{
    point_at_random(s, t->job->seed);
    TRY(compare_along(t, s, loss, err));
    for (size_t i = 0; i < s->count; i++)
        s->direction[i] = s->norm > 0 ? (float)(s->gradient[i] / s->norm) : 0;
    return compare_along(t, s, loss, err);
}

// The gradient reached the parameter through the first custom operation that follows it.
static void name_suspect(subject *t, size_t index, tfvk_error *err)
{
    const batch_plan *p = watched_plan(t);
    if (!p)
        return;
    LIST_EACH (each, p->probes) {
        if (each->scope.custom && each->tensor->id > p->parameters.items[index]->id) {
            error_append(err, "; it comes through the backward of %s",
                         scope_text(each->scope).text);
            return;
        }
    }
}

tfvk_status check_gradients(subject *t, tfvk_error *err)
{
    specimen *all;
    double loss;
    TRY(take_specimens(t, &all, &loss, err));
    // Last to first: a wrong backward spoils every gradient before it.
    for (size_t i = t->job->blueprint->parameters.count; i-- > 0;) {
        const bool trains = model_has(&t->model, i, GRADIENTS);
        const tfvk_status status = trains ? compare_specimen(t, &all[i], loss, err) : TFVK_OK;
        if (status == TFVK_ERR_RESULT)
            name_suspect(t, i, err);
        TRY(status);
    }
    return TFVK_OK;
}

tfvk_status check_used(subject *t, tfvk_error *err)
{
    specimen *all;
    double loss;
    TRY(take_specimens(t, &all, &loss, err));
    for (size_t i = 0; i < t->job->blueprint->parameters.count; i++) {
        if (all[i].norm != 0)
            continue;
        double moved;
        point_at_random(&all[i], t->job->seed);
        TRY(loss_moved_by(t, &all[i], 0.1, false, &moved, err));
        if (moved == loss)
            return FAIL(err, TFVK_ERR_RESULT, "%s has no effect on the loss",
                        t->job->blueprint->parameters.items[i].name);
    }
    return TFVK_OK;
}
