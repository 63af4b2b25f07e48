#define _GNU_SOURCE // NOLINT: for vasprintf
#include "grid.h"

#include <stdlib.h>
#include <string.h>

enum { CELLS_AT_A_TIME = 1024 };

static void add_column(grid *g, const char *title, char kind)
{
    g->failed |= strlen(g->columns) == MAX_COLUMNS;
    if (!g->failed)
        g->columns[strlen(g->columns)] = kind;
    add_cell(g, "%s", title);
}

void text_column(grid *g, const char *title)
{
    add_column(g, title, 'l');
}

void number_column(grid *g, const char *title)
{
    add_column(g, title, 'r');
}

void add_cell(grid *g, const char *format, ...)
{
    if (!g->failed && g->count % CELLS_AT_A_TIME == 0) {
        char **grown = realloc(g->cells, (g->count + CELLS_AT_A_TIME) * sizeof *grown);
        g->failed = !grown;
        g->cells = grown ? grown : g->cells;
    }
    va_list values;
    va_start(values, format);
    g->failed = g->failed || vasprintf(&g->cells[g->count], format, values) < 0;
    va_end(values);
    g->count += !g->failed;
}

void skip_cell(grid *g)
{
    add_cell(g, "%s", "");
}

tfvk_status print_grid(grid *g, const char *format, tfvk_error *err)
{
    const tfvk_table table = {.struct_size = sizeof table,
                              .columns = g->columns,
                              .cells = (const char *const *)g->cells,
                              .cell_count = g->count};
    char *text = NULL;
    if (g->failed)
        *err = (tfvk_error){.status = TFVK_ERR_MEMORY, .message = "the table is too large"};
    const tfvk_status status =
        g->failed ? err->status : tfvk_format_table(&table, format, &text, err);
    if (text)
        fputs(text, stdout);
    tfvk_free(text);
    while (g->count)
        free(g->cells[--g->count]);
    free(g->cells);
    return status;
}
