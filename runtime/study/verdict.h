// Whether a block's loss is below the baseline's, from pairs of runs that come a seed at a time.
#pragma once

#include "bench/statistics.h"

typedef enum verdict { INCONCLUSIVE, BETTER, WORSE, SAME } verdict;
#define VERDICT_NAMES "inconclusive|better|worse|same"

typedef struct verdict_rules {
    size_t most_seeds;
    size_t comparisons; // That share the 5% chance of a false verdict.
    double margin;      // A difference that is within this is none.
} verdict_rules;

// The seeds at which to look next, after so many; 0 after the last look. Looking at every seed
// would use up the chance of error sooner.
size_t next_look(const verdict_rules *rules, size_t seeds);

// For a count that next_look gave. The interval is wide enough to hold at all the looks and in all
// the comparisons at once.
verdict judge(const verdict_rules *rules, const double *differences, size_t count,
              estimate *difference);
