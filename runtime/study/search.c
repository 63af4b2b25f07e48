// Bayes fits a Gaussian process to the losses so far, and takes the point that is expected to
// improve most on the best (Jones et al., 1998).
#include "study/search.h"

#include "base/numbers.h"

#include <math.h>
#include <stdbool.h>

enum { RANDOM_STARTS = 4 };
#define NOISE 1e-3 // Of the losses' variance.

typedef struct process {
    const search_point *known[MAX_SEARCH_TRIALS];
    double values[MAX_SEARCH_TRIALS]; // The losses, standardized.
    size_t count;
    double length;
    double factor[MAX_SEARCH_TRIALS * (MAX_SEARCH_TRIALS + 1) / 2]; // Cholesky's, row by row.
    double whitened[MAX_SEARCH_TRIALS];                             // The values, divided by that.
} process;

static size_t random_point(const search_point *points, size_t count, rng stream)
{
    size_t chosen = count;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        rng own = rng_fork(stream, i);
        const uint64_t ticket = rng_next(&own);
        if (points[i].state == UNTRIED && ticket <= least) {
            least = ticket;
            chosen = i;
        }
    }
    return chosen;
}

// Matern's, of order 5/2.
static double covariance(const process *p, const search_point *a, const search_point *b)
{
    double squares = 0;
    for (size_t i = 0; i < MAX_DIMENSIONS; i++)
        squares += (a->place[i] - b->place[i]) * (a->place[i] - b->place[i]);
    const double r = sqrt(5 * squares) / p->length;
    return (1 + r + r * r / 3) * exp(-r);
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

// A point's covariances with the first `count` known ones, divided by the factor. Gives the
// variance that they leave it.
static double project(const process *p, const search_point *point, size_t count, double *out)
{
    const double *row = p->factor;
    for (size_t i = 0; i < count; row += ++i)
        out[i] = (covariance(p, point, p->known[i]) - dot(row, out, i)) / row[i];
    return fmax(1 + NOISE - dot(out, out, count), 1e-12);
}

// Gives the log-likelihood.
static double fit(process *p, double length)
{
    double likelihood = 0, *row = p->factor;
    p->length = length;
    for (size_t i = 0; i < p->count; row += ++i) {
        row[i] = sqrt(project(p, p->known[i], i, row));
        p->whitened[i] = (p->values[i] - dot(row, p->whitened, i)) / row[i];
        likelihood -= p->whitened[i] * p->whitened[i] / 2 + log(row[i]);
    }
    return likelihood;
}

// A few terrible losses would hide the shape of the rest, so large ones are pressed together.
static void standardize(process *p)
{
    double least = INFINITY, most = -INFINITY, typical = INFINITY, mean = 0, squares = 0;
    for (size_t i = 0; i < p->count; i++) {
        least = fmin(least, p->known[i]->loss);
        most = fmax(most, p->known[i]->loss);
        size_t below = 0;
        for (size_t j = 0; j < p->count; j++)
            below += p->known[j]->loss < p->known[i]->loss;
        typical = 2 * below >= p->count ? fmin(typical, p->known[i]->loss) : typical;
    }
    const double unit = fmax(fmin(typical, most) - least, 1e-9);
    for (size_t i = 0; i < p->count; i++) {
        const double loss = p->known[i]->loss;
        p->values[i] = log1p(((isnan(loss) ? most + unit : loss) - least) / unit);
        mean += p->values[i] / (double)p->count;
    }
    for (size_t i = 0; i < p->count; i++)
        squares += pow(p->values[i] - mean, 2) / (double)p->count;
    for (size_t i = 0; i < p->count; i++)
        p->values[i] = (p->values[i] - mean) / fmax(sqrt(squares), 1e-9);
}

static double expected_improvement(const process *p, const search_point *point, double best)
{
    double weights[MAX_SEARCH_TRIALS];
    const double spread = sqrt(project(p, point, p->count, weights)),
                 z = (best - dot(weights, p->whitened, p->count)) / spread;
    return spread * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}

static size_t most_promising(process *p, const search_point *points, size_t count, size_t otherwise)
{
    static const double lengths[] = {0.15, 0.25, 0.4, 0.6, 1, 1.6};
    double likeliest = *lengths, best = INFINITY, most = 0;
    standardize(p);
    for (size_t i = 1; i < COUNT_OF(lengths); i++)
        likeliest = fit(p, lengths[i]) > fit(p, likeliest) ? lengths[i] : likeliest;
    fit(p, likeliest);
    for (size_t i = 0; i < p->count; i++)
        best = fmin(best, p->values[i]);
    for (size_t i = 0; i < count; i++) {
        const double gain =
            points[i].state == UNTRIED ? expected_improvement(p, &points[i], best) : 0;
        otherwise = gain > most ? i : otherwise;
        most = fmax(most, gain);
    }
    return otherwise;
}

size_t search_next(search_method method, const search_point *points, size_t count, rng stream)
{
    size_t first = 0;
    while (first < count && points[first].state != UNTRIED)
        first++;
    if (method == SEARCH_GRID || first == count)
        return first;
    process p = {0};
    bool has_loss = false;
    for (size_t i = 0; i < count && p.count < MAX_SEARCH_TRIALS; i++) {
        if (points[i].state == TRIED)
            p.known[p.count++] = &points[i];
        has_loss |= points[i].state == TRIED && !isnan(points[i].loss);
    }
    const size_t drawn = random_point(points, count, stream);
    return method == SEARCH_BAYES && has_loss && p.count >= RANDOM_STARTS
               ? most_promising(&p, points, count, drawn)
               : drawn;
}
