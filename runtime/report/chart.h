// Charts as data, and drawing them as SVG.
#pragma once

#include "base/file.h"
#include "bench/statistics.h"

typedef enum chart_kind {
    BARS,   // For each row, a bar with its interval for each series.
    STACKS, // For each row, one bar in which the series follow each other.
    POINTS,
    LINES,
} chart_kind;

typedef struct mark {
    size_t series, row; // Indices of the chart's names.
    double x;
    estimate y;
} mark;

// Fill in the first fields, and leave the rest zero.
typedef struct chart {
    chart_kind kind;
    const char *title;
    const char *x_title, *y_title; // Bars measure y, though they lie on their sides.
    bool logarithmic;              // Both axes.
    bool logarithmic_x;            // That axis alone.
    bool from_zero;                // Both axes; bars always are.

    bool has_bands; // In place of a bar for each interval.
    name_list series, rows;
    LIST(mark) marks;
    LIST(mark) guide; // A dashed line through these, such as a roof.
    bool out_of_memory;
    arena memory;
} chart;

// A value that cannot be drawn is left out. One for a bar that is there already adds to it.
void chart_add_bar(chart *c, const char *row, const char *series, estimate value);
void chart_add_point(chart *c, const char *series, double x, estimate y);
void chart_add_guide(chart *c, double x, double y);

// Fixes a series' place, and so its colour, whether or not it gets a mark.
size_t chart_series(chart *c, const char *name);

void sort_marks(chart *c); // From left to right.
estimate exactly(double value);

// A whole <svg> element with its own styles, which follow the reader's light or dark scheme.
void chart_draw(const chart *c, FILE *stream);
