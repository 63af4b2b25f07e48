// CSV and TSV, as rows of cells.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

enum { MAX_COLUMNS = 1024, MAX_CELL_BYTES = 64 << 20 };

typedef struct sheet_row {
    bytes *cells;
    uint32_t count; // Without the empty cells at its end.
    uint32_t width; // With them.
    uint32_t line;
} sheet_row;

// Zero is an empty table. Empty rows are left out.
typedef struct sheet {
    LIST(sheet_row) rows;
    char delimiter;
    arena memory;
} sheet;

// Lines end in '\n'. Free the table's memory whether or not these succeed.
tfvk_status sheet_parse_csv(bytes text, sheet *out, tfvk_error *err);

// Quotes hold tabs and lines only where the whole file is quoted as a spreadsheet would, and
// `quotes_hold_tabs`. Otherwise each line is a row.
tfvk_status sheet_parse_tsv(bytes text, bool quotes_hold_tabs, sheet *out, tfvk_error *err);

static inline bytes cell_at(const sheet_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : bytes_of("");
}
