#include "model/width.h"

#include "base/numbers.h"

#include <math.h>

#define TOLERANCE 0.01
enum { MOST_CHANGE = 4, MOST_REFUSALS = 8 };

uint64_t all_parameters(const blueprint *b)
{
    return b->total;
}

uint64_t layer_parameters(const blueprint *b)
{
    uint64_t total = 0;
    LIST_EACH (p, b->parameters)
        total += p->layer && !p->is_looked_up ? shape_elements(p->shape) : 0;
    return total;
}

typedef struct solver {
    const blueprint *from;
    parameter_count count;
    double wanted;
    tfvk_settings best;
    double best_error;
} solver;

// As a share of what is wanted. NaN if the block refuses that shape.
static double error_of(solver *s, const tfvk_settings *settings)
{
    blueprint trial;
    const bool is_made =
        blueprint_make(&s->from->block, settings, true, &trial, &(tfvk_error){0}) == TFVK_OK;
    const double error = is_made ? (double)s->count(&trial) / s->wanted - 1 : NAN;
    blueprint_free(&trial);
    if (fabs(error) < s->best_error) {
        s->best = *settings;
        s->best_error = fabs(error);
    }
    return error;
}

typedef tfvk_settings (*widener)(tfvk_settings settings, uint32_t width);

static tfvk_settings with_d_ff(tfvk_settings settings, uint32_t width)
{
    settings.d_ff = width;
    return settings;
}

// Heads stay as many, and even in width for rotary positions.
static uint32_t d_model_unit(const tfvk_settings *settings)
{
    return 2 * settings->heads;
}

static tfvk_settings with_d_model(tfvk_settings settings, uint32_t units)
{
    const uint32_t d_model = units * d_model_unit(&settings);
    if (settings.d_head * settings.heads == settings.d_model)
        settings.d_head = d_model / settings.heads;
    settings.d_ff = (uint32_t)MAX((uint64_t)settings.d_ff * d_model / settings.d_model, 1);
    settings.d_model = d_model;
    return settings;
}

// By bisection. A width that the block refuses gives way to the next.
static void solve(solver *s, tfvk_settings start, widener widen, uint32_t low, uint32_t high)
{
    while (low <= high) {
        const uint32_t middle = low + (high - low) / 2;
        double error = NAN;
        for (uint32_t more = 0; isnan(error) && more < MOST_REFUSALS; more++) {
            const tfvk_settings tried = widen(start, middle + more);
            error = error_of(s, &tried);
        }
        if (error < 0)
            low = middle + 1;
        else
            high = middle - 1;
    }
}

static void solve_d_ff(solver *s, tfvk_settings start)
{
    solve(s, start, with_d_ff, DIV_UP(start.d_ff, MOST_CHANGE), MOST_CHANGE * start.d_ff);
}

tfvk_status blueprint_of_size(const blueprint *from, parameter_count count, uint64_t parameters,
                              blueprint *out, tfvk_error *err)
{
    *out = (blueprint){0};
    const tfvk_settings asked = from->requested;
    solver s = {.from = from, .count = count, .wanted = (double)parameters, .best_error = INFINITY};
    if (!(fabs(error_of(&s, &asked)) <= TOLERANCE))
        solve_d_ff(&s, asked);
    if (s.best_error > TOLERANCE) {
        s.best_error = INFINITY;
        solve(&s, asked, with_d_model, 1,
              DIV_UP(MOST_CHANGE * asked.d_model, d_model_unit(&asked)));
        solve_d_ff(&s, isinf(s.best_error) ? asked : s.best);
    }
    if (s.best_error > TOLERANCE)
        return FAIL_INPUT(
            err,
            "no d_ff or d_model gives block %s %s parameters to within 1%%; change its "
            "other settings, or give --equal tokens",
            from->block.plugin->block.name, text_count(parameters).text);
    return blueprint_make(&from->block, &s.best, true, out, err);
}
