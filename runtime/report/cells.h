// Numbers in a table's cells. One that is not known leaves its cell empty.
#pragma once

#include "bench/statistics.h"
#include "report/table.h"

void number_cell(table *t, const char *format, double value); // The format takes one double.
void count_cell(table *t, double count);                      // 124,439,808
void share_cell(table *t, double share);                      // 12.5%
void interval_cell(table *t, int decimals, estimate e);       // 1.08 to 1.15

// Each at full precision, for a sheet: the value and both ends.
void estimate_cells(table *t, estimate e);
void estimate_columns(table *t, const char *name);
