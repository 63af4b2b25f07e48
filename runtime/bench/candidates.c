#include "bench/candidates.h"

#include "base/numbers.h"

#define PRODUCT(variant, tiles) CHOICE_MATMUL, variant, tiles
#define ATTENTION(variant, tiles) CHOICE_ATTENTION, variant, tiles

static const candidate quick[] = {
    {PRODUCT("tensor", "rows=128,cols=256")},
    {ATTENTION("tensor", "rows=64")},
    {PRODUCT("cooperative", "rows=128,cols=256")},
    {ATTENTION("cooperative", "turn=1,registers=1")},
    {PRODUCT("cooperative", "rows=256,cols=128")},
    {PRODUCT("tensor", "rows=128,cols=128")},
    {PRODUCT("cooperative", "")},
    {PRODUCT(NULL, "turn=1")},
    {ATTENTION("cooperative", "")},
    {ATTENTION(NULL, "registers=1")},
    {PRODUCT(NULL, "splits=1")},
    {PRODUCT(NULL, "splits=2")},
    {PRODUCT(NULL, "splits=4")},
    {PRODUCT(NULL, "splits=8")},
    {ATTENTION(NULL, "rows=128")},
    {PRODUCT(NULL, "stages=2")},
    {PRODUCT("tensor", "rows=256,cols=128")},
    {PRODUCT("cooperative", "rows=128,cols=128,threads=256")},
    {ATTENTION(NULL, "cols=64")},
    {ATTENTION(NULL, "cols=32")},
    {PRODUCT(NULL, "depth=64")},
    {PRODUCT(NULL, "band=4")},
    {PRODUCT(NULL, "band=16")},
    {PRODUCT("tiled-128", "")},
    {PRODUCT("tiled-64", "")},
    {ATTENTION("tiled", "rows=32")},
    {CHOICE_RECURRENCE, "cooperative", ""},
    {CHOICE_RECURRENCE, "tiled", ""},
};

// Whole methods first, and then each number of the best in turn.
static const candidate others[] = {
    {PRODUCT("shuffle", "")},
    {PRODUCT("packed", "")},
    {PRODUCT("vector", "")},
    {PRODUCT("tiled-32", "")},
    {PRODUCT("cooperative", "rows=64,cols=64")},
    {PRODUCT("cooperative", "rows=64,cols=128")},
    {PRODUCT("cooperative", "rows=128,cols=64")},
    {PRODUCT("cooperative", "rows=128,cols=128,turn=1")},
    {PRODUCT("cooperative", "rows=128,cols=256,turn=1")},
    {PRODUCT("cooperative", "rows=256,cols=128,turn=1")},
    {PRODUCT("cooperative", "rows=128,cols=256,depth=16,stages=2")},
    {PRODUCT("cooperative", "rows=256,cols=128,depth=16,stages=2")},
    {PRODUCT("cooperative", "rows=128,cols=256,threads=512")},
    {PRODUCT("cooperative", "rows=256,cols=128,threads=512")},
    {PRODUCT("tensor", "rows=64,cols=64")},
    {PRODUCT("tensor", "rows=64,cols=128")},
    {PRODUCT("tensor", "rows=128,cols=64")},
    {PRODUCT("tensor", "rows=128,cols=128,threads=128")},
    {PRODUCT(NULL, "depth=16")},
    {PRODUCT(NULL, "depth=32")},
    {PRODUCT(NULL, "depth=64")},
    {PRODUCT(NULL, "turn=1")},
    {PRODUCT(NULL, "stages=2")},
    {PRODUCT(NULL, "splits=1")},
    {PRODUCT(NULL, "splits=2")},
    {PRODUCT(NULL, "splits=3")},
    {PRODUCT(NULL, "splits=4")},
    {PRODUCT(NULL, "splits=6")},
    {PRODUCT(NULL, "splits=8")},
    {PRODUCT(NULL, "splits=16")},
    {PRODUCT(NULL, "band=1")},
    {PRODUCT(NULL, "band=4")},
    {PRODUCT(NULL, "band=16")},
    {PRODUCT(NULL, "band=32")},
    {ATTENTION("shuffle", "")},
    {ATTENTION("tiled", "")},
    {ATTENTION("tiled", "rows=16")},
    {ATTENTION("tiled", "rows=64")},
    {ATTENTION("cooperative", "rows=64")},
    {ATTENTION("cooperative", "rows=128,threads=128")},
    {ATTENTION("cooperative", "rows=64,turn=1,registers=1")},
    {ATTENTION("cooperative", "rows=128,threads=128,turn=1,registers=1")},
    {ATTENTION("tensor", "rows=32")},
    {ATTENTION("tensor", "rows=128")},
    {ATTENTION("tensor", "rows=128,threads=128")},
    {ATTENTION(NULL, "cols=32")},
    {ATTENTION(NULL, "cols=64")},
    {ATTENTION(NULL, "cols=128")},
    {ATTENTION(NULL, "splits=1")},
    {ATTENTION(NULL, "splits=2")},
    {CHOICE_ROWS, "team", ""},
    {CHOICE_ROWS, "subgroup", ""},
    {CHOICE_ROWS, "serial", ""},
    {CHOICE_ROWS, "streamed", ""},
    {CHOICE_LOADS, "storage", ""},
    {CHOICE_LOADS, "texel", ""},
};

size_t candidate_count(bool thorough)
{
    return COUNT_OF(quick) + (thorough ? COUNT_OF(others) : 0);
}

candidate candidate_at(size_t index)
{
    return index < COUNT_OF(quick) ? quick[index] : others[index - COUNT_OF(quick)];
}

bool candidate_apply(candidate c, method best, method *out)
{
    *out = c.variant ? (method){c.kind, variant_named(c.kind, c.variant)} : best;
    const char *numbers = out->variant->numbers;
    return c.kind == best.kind &&
           tiling_parse(c.tiles, numbers ? numbers : "", &out->tiles, &(tfvk_error){0}) == TFVK_OK;
}
