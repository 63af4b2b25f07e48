#include "study/verdict.h"

#include "base/numbers.h"

#include <math.h>

#define ERROR_RATE 0.05
enum { FIRST_LOOK = 3 };

size_t next_look(const verdict_rules *rules, size_t seeds)
{
    return seeds >= rules->most_seeds
               ? 0
               : MIN(MAX(seeds + (seeds + 1) / 2, FIRST_LOOK), rules->most_seeds);
}

// The last look gets half of the chance, and the earlier ones share the rest.
static double share_of_look(const verdict_rules *rules, size_t count)
{
    double earlier = 0;
    for (size_t seeds = next_look(rules, 0); seeds < rules->most_seeds;
         seeds = next_look(rules, seeds))
        earlier++;
    return earlier == 0 ? 1 : count >= rules->most_seeds ? 0.5 : 0.5 / earlier;
}

verdict judge(const verdict_rules *rules, const double *differences, size_t count,
              estimate *difference)
{
    const double chance = ERROR_RATE * share_of_look(rules, count) / (double)rules->comparisons;
    const estimate d = *difference = estimate_mean_missing(differences, count, chance);
    return d.low >= -rules->margin && d.high <= rules->margin ? SAME
           : d.high < 0                                       ? BETTER
           : d.low > 0                                        ? WORSE
                                                              : INCONCLUSIVE;
}
