#include "bench/statistics.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

// Two copies of one model can differ by this much, steadily, through where their memory lies.
#define LEAST_DIFFERENCE 0.02

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The chance that exactly `below` of `count` samples lie under the true median.
static double chance_below(size_t below, size_t count)
{
    const double n = (double)count, k = (double)below;
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
}

estimate estimate_median(double *samples, size_t count)
{
    if (count == 0)
        return (estimate){.value = NAN, .low = NAN, .high = NAN};
    qsort(samples, count, sizeof *samples, rising);
    estimate median = {
        .value = (samples[(count - 1) / 2] + samples[count / 2]) / 2, .low = NAN, .high = NAN};
    double tail = 0;
    for (size_t rank = 0; (tail += chance_below(rank, count)) <= 0.025; rank++) {
        median.low = samples[rank];
        median.high = samples[count - 1 - rank];
    }
    return median;
}

// The chance that Student's t lies within sqrt(freedom) tan(angle) of 0, which is a finite series.
static double chance_within(double angle, size_t freedom)
{
    double sum = 0, term = freedom % 2 ? cos(angle) : 1;
    for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= pow(cos(angle), 2) * (double)(power + 1) / (double)(power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_t(size_t freedom, double chance_outside)
{
    double low = 0, high = M_PI_2;
    while (high - low > 1e-12)
        *(chance_within((low + high) / 2, freedom) < 1 - chance_outside ? &low : &high) =
            (low + high) / 2;
    return freedom ? sqrt((double)freedom) * tan(high) : NAN;
}

estimate estimate_mean(const double *samples, size_t count)
{
    return estimate_mean_missing(samples, count, 0.05);
}

estimate estimate_mean_missing(const double *samples, size_t count, double chance)
{
    if (count == 0)
        return (estimate){.value = NAN, .low = NAN, .high = NAN};
    const double n = (double)count;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += samples[i] / n;
    for (size_t i = 0; i < count; i++)
        squares += pow(samples[i] - mean, 2);
    const double margin = student_t(count - 1, chance) * sqrt(squares / fmax(n - 1, 1) / n);
    return (estimate){.value = mean, .low = mean - margin, .high = mean + margin};
}

estimate estimate_ratio(estimate above, estimate below)
{
    return (estimate){.value = above.value / below.value,
                      .low = above.low / below.high,
                      .high = above.high / below.low};
}

bool is_inconclusive(estimate speedup)
{
    const double low = 1 - LEAST_DIFFERENCE, high = 1 + LEAST_DIFFERENCE;
    return !(speedup.low > high || speedup.high < low ||
             (speedup.low >= low && speedup.high <= high));
}

const char *speedup_conclusion(estimate speedup)
{
    if (is_inconclusive(speedup))
        return "inconclusive";
    return speedup.low > 1 + LEAST_DIFFERENCE    ? "faster"
           : speedup.high < 1 - LEAST_DIFFERENCE ? "slower"
                                                 : "no difference";
}
