// Rows of text, for a terminal, a sheet or a page.
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef enum page_format { AS_TEXT, AS_CSV, AS_MARKDOWN, AS_HTML, AS_LATEX, AS_SVG } page_format;
#define TABLE_FORMAT_NAMES "txt|csv|md|html|tex"
#define PAGE_FORMAT_NAMES TABLE_FORMAT_NAMES "|svg"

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

// This frees the table. Except in CSV, a column whose cells are all empty is left out.
tfvk_status table_write(table *t, page_format format, FILE *stream, tfvk_error *err);
