// Parts of a tensor, for slices and joins.
#pragma once

#include "compiler/graph/graph.h"

typedef enum axis { ALONG_ROWS, ALONG_COLS } axis;

// Where a part lies in its whole.
typedef struct cut {
    axis along;
    uint32_t first;
} cut;

static inline uint32_t extent(const tensor *t, axis along)
{
    return along == ALONG_ROWS ? t->place.rows : t->place.cols;
}

static inline view cut_view(const tensor *whole, cut at, const tensor *part)
{
    return (at.along == ALONG_ROWS ? view_rows : view_cols)(whole->place, at.first,
                                                            extent(part, at.along));
}

static inline bool ends_rows(const tensor *whole, cut at, const tensor *part)
{
    return at.along == ALONG_ROWS || at.first + part->place.cols == whole->place.cols;
}

// Of a join, whose attribute is its axis.
static inline cut cut_of_input(const node *n, uint32_t index)
{
    cut at = {.along = *(const axis *)n->attributes, .first = 0};
    for (uint32_t i = 0; i < index; i++)
        at.first += extent(n->inputs[i], at.along);
    return at;
}
