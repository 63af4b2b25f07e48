#include "report/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t index_of(chart *c, name_list *names, const char *name)
{
    LIST_EACH (known, *names)
        if (strcmp(*known, name) == 0)
            return (size_t)(known - names->items);
    const char *copy = arena_format(&c->memory, "%s", name);
    c->out_of_memory |= !copy || !LIST_PUSH(&c->memory, *names, copy);
    return names->count - 1;
}

size_t chart_series(chart *c, const char *name)
{
    return index_of(c, &c->series, name);
}

// The bounds keep every sum and scale finite, whatever a file claims.
static bool can_draw(const chart *c, double value)
{
    return value >= (c->logarithmic || c->logarithmic_x ? 1e-30 : 0) && value < 1e30;
}

static void add_mark(chart *c, mark m)
{
    if (!(fabs(m.y.low) < 1e30 && can_draw(c, m.y.high)))
        m.y = exactly(m.y.value);
    c->out_of_memory |= !LIST_PUSH(&c->memory, c->marks, m);
}

void chart_add_bar(chart *c, const char *row, const char *series, estimate value)
{
    if (!can_draw(c, value.value))
        return;
    const mark bar = {
        .series = chart_series(c, series), .row = index_of(c, &c->rows, row), .y = value};
    LIST_EACH (m, c->marks) {
        if (c->kind == STACKS && m->series == bar.series && m->row == bar.row) {
            m->y.value += value.value;
            return;
        }
    }
    add_mark(c, bar);
}

void chart_add_point(chart *c, const char *series, double x, estimate y)
{
    if (can_draw(c, x) && can_draw(c, y.value))
        add_mark(c, (mark){.series = chart_series(c, series), .x = x, .y = y});
}

void chart_add_guide(chart *c, double x, double y)
{
    if (can_draw(c, x) && can_draw(c, y))
        c->out_of_memory |= !LIST_PUSH(&c->memory, c->guide, (mark){.x = x, .y = exactly(y)});
}

estimate exactly(double value)
{
    return (estimate){.value = value, .low = NAN, .high = NAN};
}

static int by_x(const void *a, const void *b)
{
    return (((const mark *)a)->x > ((const mark *)b)->x) -
           (((const mark *)a)->x < ((const mark *)b)->x);
}

void sort_marks(chart *c)
{
    if (c->marks.count)
        qsort(c->marks.items, c->marks.count, sizeof(mark), by_x);
}
