#include "compiler/codegen/sample_rules.h"

#include "base/numbers.h"

// A GPU's kernel is made for whole tiles or for ragged ones, so the remainder is kept. A software
// driver has one kernel for all sizes, which a ragged size tests best.
uint32_t small_size(const target *t, uint32_t size, uint32_t least)
{
    enum { LARGEST_TILE = 256, RAGGED = 77 };
    if (t->device.type == GPU_SOFTWARE)
        return MIN(size, least + RAGGED);
    return MIN(size, ROUND_UP(least, LARGEST_TILE) + LARGEST_TILE + size % LARGEST_TILE);
}
