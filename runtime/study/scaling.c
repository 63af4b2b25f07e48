#include "study/scaling.h"

#include "bench/statistics.h"
#include "job/results.h"

#include <math.h>
#include <string.h>

// A line of least squares through the logarithms.
typedef struct line {
    double count, mean_x, mean_y, spread_x, slope, squared_errors, largest_x;
    json_t *last;
} line;

static line line_of(const json_t *results, const char *block)
{
    line l = {.largest_x = -INFINITY};
    double spread_y = 0, together = 0;
    JSON_EACH (each, results) {
        const double x = log(json_number_at(each, "flops")), y = log(json_number_at(each, "mean")),
                     dx = x - l.mean_x, dy = y - l.mean_y;
        const bool is_own = !strcmp(json_text_at(each, "typed"), block);
        l.last = is_own ? each : l.last;
        if (!is_own || !isfinite(x + y))
            continue;
        l.mean_x += dx / ++l.count;
        l.mean_y += dy / l.count;
        l.spread_x += dx * (x - l.mean_x);
        spread_y += dy * (y - l.mean_y);
        together += dx * (y - l.mean_y);
        l.largest_x = fmax(l.largest_x, x);
    }
    l.slope = together / l.spread_x;
    l.squared_errors = fmax(spread_y - l.slope * together, 0);
    return l;
}

// By Fieller's theorem, whose interval has no ends unless the baseline's loss clearly falls.
static estimate compute_ratio(line own, line base)
{
    const double freedom = own.count + base.count - 4, reach = own.largest_x - own.mean_x;
    const double noise = pow(student_t((size_t)freedom, 0.05), 2) *
                         (own.squared_errors + base.squared_errors) / freedom;
    const double gap = own.mean_y + own.slope * reach - base.mean_y;
    const double gap_noise =
        noise * (1 / own.count + reach * reach / own.spread_x + 1 / base.count);
    const double a = base.slope * base.slope - noise / base.spread_x, b = gap * base.slope;
    const double root = a > 0 && base.slope < 0 ? sqrt(b * b - a * (gap * gap - gap_noise)) : NAN,
                 shift = base.mean_x - own.largest_x;
    return (estimate){.value = base.slope < 0 ? exp(shift + gap / base.slope) : NAN,
                      .low = exp(shift + (b - root) / a),
                      .high = exp(shift + (b + root) / a)};
}

void fit_scaling(json_t *results)
{
    const line base = line_of(results, json_text_at(json_array_get(results, 0), "typed"));
    JSON_EACH (each, results) {
        const line own = line_of(results, json_text_at(each, "typed"));
        if (each != own.last || !(json_number_at(each, "size") > 0))
            continue;
        json_t *fit = json_pack("{s:o}", "sizes", json_count((uint64_t)own.count));
        json_object_set_new(each, "fit", fit);
        if (own.count >= FEWEST_FITTED_SIZES)
            json_object_set_new(fit, "exponent", json_number(own.slope));
        if (fmin(own.count, base.count) >= FEWEST_FITTED_SIZES && own.last != base.last)
            set_estimate(fit, "compute_ratio", compute_ratio(own, base));
    }
}
