// Collects a table's cells, for the library to lay out.
#pragma once

#include "terminal.h"

#include <tfvk/tfvk.h>

enum { MAX_COLUMNS = 127 };

// Zero is an empty one. Add the columns, then the cells row by row.
typedef struct grid {
    char columns[MAX_COLUMNS + 1];
    char **cells;
    size_t count;
    bool failed;
} grid;

void text_column(grid *g, const char *title);
void number_column(grid *g, const char *title);
PRINTF_LIKE(2) void add_cell(grid *g, const char *format, ...);
void skip_cell(grid *g);

// As "txt" or "csv". Frees the cells.
tfvk_status print_grid(grid *g, const char *format, tfvk_error *err);
