#include "base/random.h"

#include <math.h>
#include <string.h>

// A Feistel network permutes the numbers of so many bits. It is repeated until it gives an item.
uint64_t rng_shuffled(rng stream, uint64_t count, uint64_t index)
{
    enum { ROUNDS = 6 };
    uint32_t half = 1;
    while (half < 32 && count > UINT64_C(1) << 2 * half)
        half++;
    const uint64_t mask = (UINT64_C(1) << half) - 1;
    do {
        for (uint64_t round = 0; round < ROUNDS; round++) {
            rng key = rng_fork(rng_fork(stream, round), index & mask);
            index = (index & mask) << half | ((index >> half ^ rng_next(&key)) & mask);
        }
    } while (index >= count);
    return index;
}

uint64_t hash_bytes(const void *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char *byte = data; size--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3;
    return hash;
}

uint64_t mix_hashes(uint64_t first, uint64_t second)
{
    return hash_bytes((const uint64_t[]){first, second}, 2 * sizeof first);
}

uint64_t rng_next(rng *stream)
{
    uint64_t z = stream->state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

rng rng_fork(rng parent, uint64_t index)
{
    rng mixed = {rng_next(&parent) ^ index};
    return (rng){rng_next(&mixed)};
}

rng rng_seeded(uint64_t seed, const char *purpose)
{
    return rng_fork((rng){seed}, hash_bytes(purpose, strlen(purpose)));
}

uint64_t rng_below(rng *stream, uint64_t bound)
{
    return rng_next(stream) % bound;
}

double rng_uniform(rng *stream)
{
    return (double)(rng_next(stream) >> 11) * 0x1p-53;
}

void rng_fill_normal(rng *stream, float *values, size_t count, double mean, double std)
{
    // Marsaglia's polar method, which gives two values at a time.
    for (size_t i = 0; i < count;) {
        const double x = 2 * rng_uniform(stream) - 1;
        const double y = 2 * rng_uniform(stream) - 1;
        const double square = x * x + y * y;
        if (square >= 1 || square == 0)
            continue;
        const double scale = std * sqrt(-2 * log(square) / square);
        values[i++] = (float)(mean + x * scale);
        if (i < count)
            values[i++] = (float)(mean + y * scale);
    }
}
