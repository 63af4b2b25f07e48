// Repeatable random numbers (SplitMix64).
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct rng {
    uint64_t state;
} rng;

// Streams with different purposes are independent, so adding one never disturbs another.
rng rng_seeded(uint64_t seed, const char *purpose);

// The stream of the index-th item, which needs none of the items before it.
rng rng_fork(rng parent, uint64_t index);

uint64_t rng_next(rng *stream);
uint64_t rng_below(rng *stream, uint64_t bound);
double rng_uniform(rng *stream); // In [0, 1).
void rng_fill_normal(rng *stream, float *values, size_t count, double mean, double std);

// The item at `index` in a shuffle of `count` items, which needs no memory.
uint64_t rng_shuffled(rng stream, uint64_t count, uint64_t index);

// FNV-1a; not for anything that an adversary controls.
uint64_t hash_bytes(const void *data, size_t size);
uint64_t mix_hashes(uint64_t first, uint64_t second);
