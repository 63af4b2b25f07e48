// Estimates from few, noisy samples.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A value and its 95% confidence interval. What the samples are too few for is NaN.
typedef struct estimate {
    double value, low, high;
} estimate;

// The fewest samples whose range holds the median with 95% confidence.
enum { MIN_MEDIAN_SAMPLES = 6 };

// The interval is two of the samples, so it assumes no distribution. Sorts the samples.
estimate estimate_median(double *samples, size_t count);

double student_t(size_t freedom, double chance_outside); // On both sides together.

// By Student's t. The second's interval misses the true mean with that chance.
estimate estimate_mean(const double *samples, size_t count);
estimate estimate_mean_missing(const double *samples, size_t count, double chance);

// The widest ratio that the two intervals allow, for samples that were not taken in pairs.
estimate estimate_ratio(estimate above, estimate below);

// Its interval is not clear of 1, and is too wide to show that there is no difference.
bool is_inconclusive(estimate speedup);

// That, or "faster" or "slower" if its whole interval is clear of 1, or else "no difference".
const char *speedup_conclusion(estimate speedup);
