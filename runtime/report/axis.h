// A chart's scale, with round ends and ticks.
#pragma once

#include "base/text.h"

typedef struct scale {
    double least, most; // Of the data, until scale_fit rounds them.
    bool logarithmic;
    bool has_fractions; // Among the data. Otherwise the ticks have none.
    double step;        // Between ticks; in decades if logarithmic.
    double start, end;  // On the drawing.
} scale;

scale scale_empty(bool logarithmic, bool from_zero);
void scale_include(scale *s, double value); // Ignores NaN.
void scale_fit(scale *s, double start, double end);

double scale_place(const scale *s, double value);
int scale_tick_count(const scale *s);
double scale_tick(const scale *s, int index);

label brief_number(double value); // 12.5k, 3M, 0.025
