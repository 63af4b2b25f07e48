#include "report/axis.h"

#include <math.h>

enum { MOST_INTERVALS = 5 };

scale scale_empty(bool logarithmic, bool from_zero)
{
    return (scale){.least = from_zero && !logarithmic ? 0 : INFINITY,
                   .most = -INFINITY,
                   .logarithmic = logarithmic};
}

static double level(const scale *s, double value)
{
    return s->logarithmic ? log10(value) : value;
}

void scale_include(scale *s, double value)
{
    s->least = fmin(s->least, level(s, value));
    s->most = fmax(s->most, level(s, value));
    s->has_fractions |= value > floor(value);
}

void scale_fit(scale *s, double start, double end)
{
    if (!(s->most - s->least > 1e-6 * fabs(s->most) + 1e-30))
        s->most = s->least + fmax(0.1 * fabs(s->least), 1e-3);
    const double even = (s->most - s->least) / MOST_INTERVALS;
    const double decade = pow(10, floor(log10(even)));
    s->step = s->logarithmic ? ceil(even)
                             : decade * (even <= decade       ? 1
                                         : even <= 2 * decade ? 2
                                         : even <= 5 * decade ? 5
                                                              : 10);
    s->step = s->has_fractions ? s->step : fmax(s->step, 1);
    s->least = floor(s->least / s->step) * s->step;
    s->most = ceil(s->most / s->step) * s->step;
    s->start = start;
    s->end = end;
}

double scale_place(const scale *s, double value)
{
    return s->start + (s->end - s->start) * (level(s, value) - s->least) / (s->most - s->least);
}

int scale_tick_count(const scale *s)
{
    return (int)round((s->most - s->least) / s->step) + 1;
}

double scale_tick(const scale *s, int index)
{
    const double tick = (round(s->least / s->step) + index) * s->step;
    return s->logarithmic ? pow(10, tick) : tick;
}

label brief_number(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    int thousands = 0;
    for (; fabs(value) >= (thousands ? 999.95 : 9999.5) && thousands < 4; thousands++)
        value /= 1000;
    return text_format("%.4g%s", value, suffixes[thousands]);
}
