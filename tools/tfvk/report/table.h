// Rows of text, printed aligned for people or as CSV.
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef enum alignment { LEFT, RIGHT } alignment; // RIGHT is for numbers.

// Zero is an empty table. Add the columns, then the cells row by row.
typedef struct table {
    LIST(alignment) columns;
    LIST(const char *) cells;
    bool out_of_memory;
    arena memory;
} table;

void table_column(table *t, const char *title, alignment side);
PRINTF_LIKE(2) void table_cell(table *t, const char *format, ...);

// These free the table.
tfvk_status table_print(table *t, tfvk_error *err);
tfvk_status table_print_csv(table *t, tfvk_error *err);
