#include "report/table.h"

#include "base/numbers.h"
#include "report/escape.h"

void table_column(table *t, const char *title, alignment side)
{
    t->out_of_memory |= !LIST_PUSH(&t->memory, t->columns, side);
    table_cell(t, "%s", title);
}

void table_cell(table *t, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *text = arena_format_list(&t->memory, format, values);
    va_end(values);
    t->out_of_memory |= !text || !LIST_PUSH(&t->memory, t->cells, text);
}

// Gives the width of each column that stays.
static void drop_empty_columns(table *t, int *widths)
{
    const size_t columns = t->columns.count;
    for (size_t i = columns; i < t->cells.count; i++)
        widths[i % columns] = MAX(widths[i % columns], text_width(t->cells.items[i]));
    size_t kept = 0;
    for (size_t i = 0; i < t->cells.count; i++)
        if (widths[i % columns])
            t->cells.items[kept++] = t->cells.items[i];
    t->cells.count = kept;

    t->columns.count = 0;
    for (size_t i = 0; i < columns; i++) {
        if (!widths[i])
            continue;
        widths[t->columns.count] = MAX(widths[i], text_width(t->cells.items[t->columns.count]));
        t->columns.items[t->columns.count++] = t->columns.items[i];
    }
}

static void write_text_row(const table *t, const char *const *row, const int *widths, FILE *stream)
{
    int owed = 0; // Spaces wait for the next text, so that no line ends in them.
    for (size_t i = 0; i < t->columns.count; i++) {
        const int padding = widths[i] - text_width(row[i]);
        const bool right = t->columns.items[i] == RIGHT;
        owed += right ? padding : 0;
        if (*row[i]) {
            fprintf(stream, "%*s", owed, "");
            write_plain_text(stream, row[i]);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
    }
}

static void write_csv_row(const table *t, const char *const *row, FILE *stream)
{
    for (size_t i = 0; i < t->columns.count; i++) {
        fputs(i ? "," : "", stream);
        write_csv_cell(stream, row[i], t->columns.items[i] == RIGHT);
    }
}

static void write_markdown_row(const table *t, const char *const *row, FILE *stream)
{
    for (size_t i = 0; i < t->columns.count; i++) {
        fputs(i ? " | " : "| ", stream);
        write_markdown_text(stream, row[i]);
    }
    fputs(row == t->cells.items ? " |\n|" : " |", stream);
    for (size_t i = 0; row == t->cells.items && i < t->columns.count; i++)
        fputs(t->columns.items[i] == RIGHT ? "--:|" : "---|", stream);
}

static void write_html_row(const table *t, const char *const *row, FILE *stream)
{
    const char *tag = row == t->cells.items ? "th" : "td";
    fputs("<tr>", stream);
    for (size_t i = 0; i < t->columns.count; i++) {
        fprintf(stream, "<%s%s>", tag, t->columns.items[i] == RIGHT ? " class=\"number\"" : "");
        write_html_text(stream, row[i]);
        fprintf(stream, "</%s>", tag);
    }
    fputs("</tr>", stream);
}

static void write_latex_row(const table *t, const char *const *row, FILE *stream)
{
    if (row == t->cells.items) {
        fputs("\\begin{tabular}{", stream);
        LIST_EACH (side, t->columns)
            fputc(*side == RIGHT ? 'r' : 'l', stream);
        fputs("}\n\\hline\n", stream);
    }
    for (size_t i = 0; i < t->columns.count; i++) {
        fputs(i ? " & " : "", stream);
        write_latex_text(stream, row[i], t->columns.items[i] == RIGHT && row != t->cells.items);
    }
    const bool is_last = row + t->columns.count == t->cells.items + t->cells.count;
    fputs(is_last                 ? " \\\\ \\hline\n\\end{tabular}"
          : row == t->cells.items ? " \\\\ \\hline"
                                  : " \\\\",
          stream);
}

static void write_rows(table *t, page_format format, int *widths, FILE *stream)
{
    if (format != AS_CSV)
        drop_empty_columns(t, widths);
    fputs(format == AS_HTML ? "<div class=\"table\" tabindex=\"0\"><table>\n" : "", stream);
    for (size_t first = 0; first < t->cells.count; first += t->columns.count) {
        const char *const *row = t->cells.items + first;
        if (format == AS_TEXT)
            write_text_row(t, row, widths, stream);
        else if (format == AS_CSV)
            write_csv_row(t, row, stream);
        else if (format == AS_LATEX)
            write_latex_row(t, row, stream);
        else
            (format == AS_HTML ? write_html_row : write_markdown_row)(t, row, stream);
        fputc('\n', stream);
    }
    fputs(format == AS_HTML ? "</table></div>\n" : "", stream);
}

tfvk_status table_write(table *t, page_format format, FILE *stream, tfvk_error *err)
{
    int *widths = t->out_of_memory ? NULL : ARENA_NEW(&t->memory, int, t->columns.count);
    const tfvk_status status = widths ? TFVK_OK : FAIL_MEMORY(err);
    if (widths && format != AS_SVG)
        write_rows(t, format, widths, stream);
    arena_free(&t->memory);
    *t = (table){0};
    return status;
}
