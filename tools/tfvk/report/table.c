#include "report/table.h"

#include "base/numbers.h"
#include "output.h"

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

static tfvk_status finish(table *t, tfvk_error *err)
{
    const bool failed = t->out_of_memory;
    arena_free(&t->memory);
    *t = (table){0};
    return failed ? FAIL_MEMORY(err) : TFVK_OK;
}

static int width_of(const char *text)
{
    int characters = 0;
    for (; *text; text++)
        characters += (*text & 0xc0) != 0x80;
    return characters;
}

tfvk_status table_print(table *t, tfvk_error *err)
{
    const size_t columns = t->columns.count;
    int *widths = ARENA_NEW(&t->memory, int, columns);
    if (!widths || t->out_of_memory) {
        t->out_of_memory = true;
        return finish(t, err);
    }
    for (size_t i = 0; i < t->cells.count; i++)
        widths[i % columns] = MAX(widths[i % columns], width_of(t->cells.items[i]));

    int owed = 0; // Spaces wait for the next text, so that no line ends in them.
    for (size_t i = 0; i < t->cells.count; i++) {
        const char *text = t->cells.items[i];
        const int padding = widths[i % columns] - width_of(text);
        const bool right = t->columns.items[i % columns] == RIGHT;
        owed += right ? padding : 0;
        if (*text) {
            printf("%*s", owed, "");
            print_plain(stdout, text);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
        if ((i + 1) % columns == 0) {
            putchar('\n');
            owed = 0;
        }
    }
    return finish(t, err);
}

static void print_csv_cell(const char *text, bool is_number)
{
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted)
        putchar('"');
    if (!is_number && *text && strchr("=+-@\t\r", *text)) // A spreadsheet would run it.
        putchar('\'');
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    if (quoted)
        putchar('"');
}

tfvk_status table_print_csv(table *t, tfvk_error *err)
{
    for (size_t i = 0; !t->out_of_memory && i < t->cells.count; i++) {
        print_csv_cell(t->cells.items[i], t->columns.items[i % t->columns.count] == RIGHT);
        putchar((i + 1) % t->columns.count ? ',' : '\n');
    }
    return finish(t, err);
}
