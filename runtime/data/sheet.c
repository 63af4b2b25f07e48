#include "data/sheet.h"

#include "base/text.h"
#include "io/encoding.h"

#include <csv.h>

typedef struct builder {
    sheet *sheet;
    bytes cells[MAX_COLUMNS];
    sheet_row row;
    uint32_t line;
    tfvk_status status;
    tfvk_error *err;
} builder;

static void add_cell(builder *b, bytes cell)
{
    if (b->status != TFVK_OK)
        return;
    if (!cell.data)
        b->status = FAIL_MEMORY(b->err);
    else if (b->row.width == MAX_COLUMNS || cell.size > MAX_CELL_BYTES)
        b->status = FAIL_INPUT(b->err, "line %u has more than %d cells, or one of more than %s",
                               b->line, MAX_COLUMNS, text_bytes(MAX_CELL_BYTES).text);
    else
        b->cells[b->row.width++] = cell;
    b->row.line = b->row.line ? b->row.line : b->line - (uint32_t)count_lines(cell);
    b->row.count = cell.size ? b->row.width : b->row.count;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    builder *b = context;
    arena *memory = &b->sheet->memory;
    if (b->status == TFVK_OK && b->row.count &&
        !((b->row.cells = arena_copy(memory, b->cells, b->row.count * sizeof(bytes))) &&
          LIST_PUSH(memory, b->sheet->rows, b->row)))
        b->status = FAIL_MEMORY(b->err);
    b->row = (sheet_row){0};
}

static void copy_cell(void *text, size_t size, void *context)
{
    builder *b = context;
    add_cell(b, (bytes){arena_copy(&b->sheet->memory, text, size), size});
}

static void restart(sheet *t, char delimiter)
{
    arena_free(&t->memory);
    *t = (sheet){.delimiter = delimiter};
}

// It is fed a line at a time, so that rows know theirs. A quote that is never closed always fails.
static tfvk_status parse_quoted(bytes text, uint32_t lines_before, bool strictly, sheet *out,
                                tfvk_error *err)
{
    builder b = {.sheet = out, .line = lines_before, .err = err};
    struct csv_parser parser;
    csv_init(&parser, strictly ? CSV_STRICT : 0);
    csv_set_delim(&parser, (unsigned char)out->delimiter);
    csv_set_blk_size(&parser, 1 << 20);
    bool is_sound = true;
    while (text.size && is_sound && b.status == TFVK_OK) {
        const bytes before = text;
        take_until(&text, '\n');
        const size_t size = before.size - text.size;
        b.line++;
        is_sound = csv_parse(&parser, before.data, size, copy_cell, end_row, &b) == size;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    is_sound = is_sound && csv_fini(&parser, copy_cell, end_row, &b) == 0;
    csv_free(&parser);
    TRY(b.status);
    return is_sound ? TFVK_OK
                    : FAIL_INPUT(err, "a quote after line %u is never closed",
                                 out->rows.count ? out->rows.items[out->rows.count - 1].line : 0);
}

// ---- CSV ---------------------------------------------------------------------------------------

static tfvk_status parse_even(bytes text, uint32_t lines_before, char delimiter, sheet *out,
                              tfvk_error *err)
{
    restart(out, delimiter);
    TRY(parse_quoted(text, lines_before, false, out, err));
    LIST_EACH (row, out->rows)
        if (row->count > out->rows.items->width || row->width < out->rows.items->count)
            return FAIL_INPUT(err,
                              "line %u has %u cells, and the first has %u; a cell that holds "
                              "a '%c' needs quotes around it",
                              row->line, row->width, out->rows.items->width, delimiter);
    return TFVK_OK;
}

// The delimiter is the one that gives every row the same number of cells, and more than one.
tfvk_status sheet_parse_csv(bytes text, sheet *out, tfvk_error *err)
{
    bytes rest = text;
    const bytes first = text.size ? take_until(&rest, '\n') : text;
    if (first.size == strlen("sep=;") && bytes_start_with(first, bytes_of("sep=")))
        return parse_even(rest, 1, (char)first.data[first.size - 1], out, err);

    char even = 0, in_first_row = 0;
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        if (!memchr(text.data, *delimiter, text.size))
            continue;
        const bool is_even = parse_even(text, 0, *delimiter, out, &(tfvk_error){0}) == TFVK_OK;
        if (!out->rows.count || out->rows.items->width < 2)
            continue;
        if (is_even && even)
            return FAIL_INPUT(err,
                              "both '%c' and '%c' could part its cells; put a first line such "
                              "as sep=%c before them",
                              even, *delimiter, *delimiter);
        if (is_even)
            even = *delimiter;
        if (!in_first_row)
            in_first_row = *delimiter;
    }
    return parse_even(text, 0, (char)(even ? even : in_first_row ? in_first_row : ','), out, err);
}

// ---- TSV ---------------------------------------------------------------------------------------

// A spreadsheet wraps a cell in quotes, and doubles those inside. Text that only starts or ends
// with a quote is left as it is.
static bytes unquoted(arena *memory, bytes cell)
{
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"')
        return cell;
    uint8_t *plain = arena_alloc(memory, cell.size, 1);
    size_t size = 0;
    for (size_t i = 1; plain && i < cell.size - 1; i++) {
        if (cell.data[i] == '"' && (++i == cell.size - 1 || cell.data[i] != '"'))
            return cell;
        plain[size++] = cell.data[i];
    }
    return (bytes){plain, size};
}

static tfvk_status parse_lines(bytes text, sheet *out, tfvk_error *err)
{
    builder b = {.sheet = out, .err = err};
    while (text.size && b.status == TFVK_OK) {
        b.line++;
        for (bytes line = take_until(&text, '\n'); line.size;)
            add_cell(&b, unquoted(&out->memory, bytes_trimmed(take_until(&line, '\t'))));
        end_row('\n', &b);
    }
    return b.status;
}

static bool has_cut_quote(const sheet_row *row)
{
    for (uint32_t i = 0; i + 1 < row->count; i++) {
        const bytes cell = row->cells[i], next = row->cells[i + 1];
        if (cell.size && next.size && *cell.data == '"' && next.data[next.size - 1] == '"' &&
            !memchr(cell.data + 1, '"', cell.size - 1))
            return true;
    }
    return false;
}

tfvk_status sheet_parse_tsv(bytes text, bool quotes_hold_tabs, sheet *out, tfvk_error *err)
{
    restart(out, '\t');
    if (quotes_hold_tabs && memchr(text.data, '"', text.size) &&
        parse_quoted(text, 0, true, out, &(tfvk_error){0}) == TFVK_OK)
        return TFVK_OK;
    restart(out, '\t');
    TRY(parse_lines(text, out, err));
    uint32_t fewest = MAX_COLUMNS;
    LIST_EACH (row, out->rows)
        fewest = row->count < fewest ? row->count : fewest;
    LIST_EACH (row, out->rows)
        if (quotes_hold_tabs && row->count > fewest && has_cut_quote(row))
            return FAIL_INPUT(err,
                              "line %u seems to quote a tab, while other quotes in the file are "
                              "plain text; quote every cell that holds one",
                              row->line);
    return TFVK_OK;
}
