#include "data/sheet.h"

#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"

#include <csv.h>

enum { NO_QUOTE = 0xff }; // UTF-8 has no such byte.

// What becomes of a cell with a quote that no spreadsheet would have put there.
typedef enum stray_quotes { FAIL_THE_FILE, ARE_TEXT, RUN_ON } stray_quotes;

typedef struct builder {
    sheet *sheet;
    bytes cells[MAX_COLUMNS];
    sheet_row row;
    bytes written;   // The cell that is being read, as the file has it.
    bool is_literal; // Its quotes are text.
    bool trims;
    bool has_cell; // It has been added.
    uint32_t line, blanks;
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
    b->row.count = bytes_trimmed(cell).size ? b->row.width : b->row.count;
}

// In a table of one column, an empty line is a blank row, unless nothing follows it.
static void count_blank(builder *b)
{
    sheet *t = b->sheet;
    b->blanks += t->rows.count && (b->row.width || t->rows.items->width == 1);
    t->last_blanks = b->row.width ? b->blanks : t->last_blanks;
}

static void keep_row(builder *b)
{
    arena *memory = &b->sheet->memory;
    b->row.blanks_before = b->blanks;
    b->blanks = b->sheet->last_blanks = 0;
    b->row.cells = arena_copy(memory, b->cells, b->row.count * sizeof(bytes));
    if (!b->row.cells || !LIST_PUSH(memory, b->sheet->rows, b->row))
        b->status = FAIL_MEMORY(b->err);
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    builder *b = context;
    if (b->status == TFVK_OK)
        (b->row.count ? keep_row : count_blank)(b);
    b->row = (sheet_row){0};
    b->has_cell = true;
}

// libcsv trims a cell that has no quotes, so such a cell is taken as it was written.
static void take_cell(void *text, size_t size, void *context)
{
    builder *b = context;
    const bool is_quoted =
        !b->is_literal && bytes_start_with(bytes_trimmed(b->written), bytes_of("\""));
    add_cell(b, is_quoted || b->trims ? (bytes){arena_copy(&b->sheet->memory, text, size), size}
                                      : b->written);
    b->has_cell = true;
}

static void restart(sheet *t, char delimiter)
{
    arena_free(&t->memory);
    *t = (sheet){.delimiter = delimiter, .rules = t->rules};
}

static int is_line_feed(unsigned char c)
{
    return c == '\n';
}

// Gives the parser the text up to each delimiter or line feed in turn, until that ends a cell.
// False at a stray quote, and `rest` is then as it was.
static bool read_cell(struct csv_parser *parser, bytes *rest, builder *b)
{
    const uint32_t first_line = b->line;
    size_t fed = 0;
    csv_set_quote(parser, b->is_literal ? NO_QUOTE : '"');
    for (b->has_cell = false; !b->has_cell && fed < rest->size;) {
        size_t end = fed;
        while (end < rest->size && rest->data[end] != '\n' &&
               rest->data[end] != csv_get_delim(parser))
            end++;
        b->written = bytes_first(*rest, end);
        const size_t size = MIN(end + 1, rest->size) - fed;
        if (csv_parse(parser, rest->data + fed, size, take_cell, end_row, b) != size) {
            csv_fini(parser, NULL, NULL, NULL);
            b->line = first_line;
            return false;
        }
        fed += size;
        b->line += rest->data[fed - 1] == '\n';
    }
    *rest = bytes_after(*rest, fed);
    return true;
}

// A quote that is never closed always fails.
static tfvk_status parse_quoted(bytes text, uint32_t lines_before, stray_quotes strays, sheet *out,
                                tfvk_error *err)
{
    builder b = {
        .sheet = out, .trims = out->rules != AS_TODAY, .line = lines_before + 1, .err = err};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (strays == RUN_ON ? 0 : CSV_STRICT));
    csv_set_delim(&parser, (unsigned char)out->delimiter);
    csv_set_term_func(&parser, is_line_feed);
    csv_set_blk_size(&parser, 1 << 20);
    bool is_sound = true;
    while (text.size && is_sound && b.status == TFVK_OK) {
        const bool is_read = read_cell(&parser, &text, &b);
        is_sound = is_read || (strays == ARE_TEXT && !b.is_literal);
        out->has_stray_quotes |= b.is_literal = !is_read;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    is_sound = is_sound && csv_fini(&parser, take_cell, end_row, &b) == 0;
    csv_free(&parser);
    TRY(b.status);
    return is_sound ? TFVK_OK
                    : FAIL_INPUT(err, "a quote after line %u is never closed",
                                 out->rows.count ? out->rows.items[out->rows.count - 1].line : 0);
}

void sheet_trim_cells(sheet *t)
{
    LIST_EACH (row, t->rows)
        ARRAY_EACH (cell, row->cells, row->count)
            *cell = bytes_trimmed(*cell);
}

// ---- CSV ---------------------------------------------------------------------------------------

static tfvk_status parse_even(bytes text, uint32_t lines_before, char delimiter, sheet *out,
                              tfvk_error *err)
{
    restart(out, delimiter);
    TRY(parse_quoted(text, lines_before, out->rules == AS_TODAY ? ARE_TEXT : RUN_ON, out, err));
    LIST_EACH (row, out->rows)
        if (row->count > out->rows.items->width || row->width < out->rows.items->count)
            return FAIL_INPUT(err,
                              "line %u has %u cells, and the first has %u; a cell that holds "
                              "a '%c' needs quotes around it",
                              row->line, row->width, out->rows.items->width, delimiter);
    return TFVK_OK;
}

// The delimiter is the one that gives every row the same number of cells, and more than one.
tfvk_status sheet_parse_csv(bytes text, reading_rules rules, sheet *out, tfvk_error *err)
{
    out->rules = rules;
    bytes rest = text;
    const bytes first = text.size ? take_until(&rest, '\n') : text;
    if (first.size == strlen("sep=;") && bytes_start_with(first, bytes_of("sep=")))
        return parse_even(rest, 1, (char)first.data[first.size - 1], out, err);

    char even[2] = {0}, in_first_row = 0; // By whether it leaves stray quotes.
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        if (!memchr(text.data, *delimiter, text.size))
            continue;
        const bool is_even = parse_even(text, 0, *delimiter, out, &(tfvk_error){0}) == TFVK_OK;
        if (!out->rows.count || out->rows.items->width < 2)
            continue;
        char *rival = &even[out->has_stray_quotes];
        if (is_even && *rival)
            return FAIL_INPUT(err,
                              "both '%c' and '%c' could part its cells; put a first line such "
                              "as sep=%c before them",
                              *rival, *delimiter, *delimiter);
        if (is_even)
            *rival = *delimiter;
        if (!in_first_row)
            in_first_row = *delimiter;
    }
    return parse_even(text, 0,
                      (char)(even[0]        ? even[0]
                             : even[1]      ? even[1]
                             : in_first_row ? in_first_row
                                            : ','),
                      out, err);
}

// ---- TSV ---------------------------------------------------------------------------------------

// A spreadsheet wraps a cell in quotes, and doubles those inside. Text that only starts or ends
// with a quote is left as it is.
static bytes unquoted(arena *memory, bytes written)
{
    const bytes cell = bytes_trimmed(written);
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"')
        return written;
    uint8_t *plain = arena_alloc(memory, cell.size, 1);
    size_t size = 0;
    for (size_t i = 1; plain && i < cell.size - 1; i++) {
        if (cell.data[i] == '"' && (++i == cell.size - 1 || cell.data[i] != '"'))
            return written;
        plain[size++] = cell.data[i];
    }
    return (bytes){plain, size};
}

static tfvk_status parse_lines(bytes text, sheet *out, tfvk_error *err)
{
    builder b = {.sheet = out, .err = err};
    while (text.size && b.status == TFVK_OK) {
        b.line++;
        for (bytes line = take_until(&text, '\n'); line.size;) {
            const bytes cell = take_until(&line, '\t');
            add_cell(&b,
                     unquoted(&out->memory, out->rules == AS_TODAY ? cell : bytes_trimmed(cell)));
        }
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

static bool has_even_lines(bytes text)
{
    size_t wanted = 0;
    while (text.size) {
        const bytes line = take_until(&text, '\n');
        const size_t tabs = count_bytes(line, '\t');
        wanted = wanted ? wanted : tabs;
        if (line.size && (!tabs || tabs != wanted))
            return false;
    }
    return true;
}

static bool has_even_rows_of_one_line(const sheet *t)
{
    LIST_EACH (row, t->rows) {
        bool is_plain = row->width == t->rows.items->width;
        ARRAY_EACH (cell, row->cells, row->count)
            is_plain &= !count_lines(*cell);
        if (!is_plain)
            return false;
    }
    return true;
}

// GLUE's files quote nothing, so a quotation may open in one cell and close in a later one.
tfvk_status sheet_parse_tsv(bytes text, reading_rules rules, sheet *out, tfvk_error *err)
{
    const bool is_even = rules == AS_TODAY && has_even_lines(text),
               quotes_hold_tabs = rules != AS_IN_0_1;
    out->rules = rules;
    restart(out, '\t');
    if (quotes_hold_tabs && memchr(text.data, '"', text.size) &&
        parse_quoted(text, 0, FAIL_THE_FILE, out, &(tfvk_error){0}) == TFVK_OK &&
        (!is_even || has_even_rows_of_one_line(out)))
        return TFVK_OK;
    restart(out, '\t');
    TRY(parse_lines(text, out, err));
    uint32_t fewest = MAX_COLUMNS;
    LIST_EACH (row, out->rows)
        fewest = row->count < fewest ? row->count : fewest;
    LIST_EACH (row, out->rows)
        if (quotes_hold_tabs && !is_even && row->count > fewest && has_cut_quote(row))
            return FAIL_INPUT(err,
                              "line %u seems to quote a tab, while other quotes in the file are "
                              "plain text; quote every cell that holds one",
                              row->line);
    return TFVK_OK;
}
