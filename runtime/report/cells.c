#include "report/cells.h"

#include "base/text.h"

#include <math.h>

void number_cell(table *t, const char *format, double value)
{
    table_cell(t, isfinite(value) ? format : "", value);
}

void count_cell(table *t, double count)
{
    if (count >= 100 && count < 1e18)
        table_cell(t, "%s", text_count((uint64_t)round(count)).text);
    else
        number_cell(t, "%.3g", count);
}

void share_cell(table *t, double share)
{
    number_cell(t, "%.1f%%", fabs(share) < 5e-4 ? 0 : 100 * share);
}

void interval_cell(table *t, int decimals, estimate e)
{
    table_cell(t, "%s",
               isfinite(e.low + e.high)
                   ? text_format("%.*f to %.*f", decimals, e.low, decimals, e.high).text
                   : "");
}

void estimate_cells(table *t, estimate e)
{
    number_cell(t, "%.10g", e.value);
    number_cell(t, "%.10g", e.low);
    number_cell(t, "%.10g", e.high);
}

void estimate_columns(table *t, const char *name)
{
    table_column(t, name, RIGHT);
    table_column(t, text_format("%s_low", name).text, RIGHT);
    table_column(t, text_format("%s_high", name).text, RIGHT);
}
