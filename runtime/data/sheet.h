// CSV and TSV, as rows of cells.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "data/rules.h"

enum { MAX_COLUMNS = 1024, MAX_CELL_BYTES = 64 << 20 };

typedef struct sheet_row {
    bytes *cells;
    uint32_t count; // Without the empty cells at its end.
    uint32_t width; // With them.
    uint32_t line;
    uint32_t blanks_before; // Rows whose cells are all empty.
} sheet_row;

// Zero is an empty table. Blank rows are only counted.
typedef struct sheet {
    LIST(sheet_row) rows;
    uint32_t last_blanks;
    char delimiter;
    bool has_stray_quotes;
    reading_rules rules;
    arena memory;
} sheet;

// Lines end in '\n', and cells may point into the text. Free the table's memory whether or not
// these succeed.
tfvk_status sheet_parse_csv(bytes text, reading_rules rules, sheet *out, tfvk_error *err);

// Quotes hold tabs and lines only where the whole file is quoted as a spreadsheet would, and its
// lines alone make no table. Otherwise each line is a row.
tfvk_status sheet_parse_tsv(bytes text, reading_rules rules, sheet *out, tfvk_error *err);

void sheet_trim_cells(sheet *t);

static inline bytes cell_at(const sheet_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : bytes_of("");
}
