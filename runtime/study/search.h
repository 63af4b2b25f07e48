// Choosing which of many settings to try next.
#pragma once

#include "base/random.h"

typedef enum search_method { SEARCH_GRID, SEARCH_RANDOM, SEARCH_BAYES } search_method;
#define SEARCH_NAMES "grid|random|bayes"

enum { MAX_DIMENSIONS = 16, MAX_SEARCH_TRIALS = 128 }; // For bayes.

typedef struct search_point {
    double place[MAX_DIMENSIONS]; // Each from 0 to 1.
    enum { UNTRIED, UNDER_WAY, TRIED } state;
    double loss; // NaN if it diverged.
} search_point;

// The index of an untried point, or `count` if there is none. One stream gives one order.
size_t search_next(search_method method, const search_point *points, size_t count, rng stream);
