// Which columns of a table, or fields of JSONL, hold the text or the pair.
#pragma once

#include "base/listener.h"
#include "base/text.h"
#include "data/sheet.h"

enum { SOURCE, TARGET, CASE, MAX_CHOSEN };
enum { HEADER_BY_LOOK, HEADER_YES, HEADER_NO };
#define HEADER_NAMES "auto|yes|no"

// What the user said. Zero leaves all to the file.
typedef struct column_choice {
    const char *list; // Names or numbers, with commas between; or NULL.
    uint32_t header;
    bool wants_pairs;
    bool wants_label, may_lack_label; // For a classifier.
    reading_rules rules;
} column_choice;

// One column is a text; two are a source and a target; a third is the pair's case. A
// classifier's are its texts, and then any label.
typedef struct columns {
    uint32_t count;
    uint32_t texts; // 1 or 2 for a classifier, and otherwise 0.
    uint32_t indices[MAX_CHOSEN];
    label names[MAX_CHOSEN];
    bool has_header;
    bool joins_context; // A column that is_context takes is part of the source.
    uint32_t width;     // The most cells that a row may have.
} columns;

// Where more than one reading is likely, these fail and name the columns.
tfvk_status choose_table_columns(const sheet *t, const column_choice *choice, listener *warnings,
                                 columns *out, tfvk_error *err);
tfvk_status choose_fields(const sheet_row *keys, const column_choice *choice, columns *out,
                          tfvk_error *err);

// Instruction data keeps the material to work on apart, as Alpaca's `input` and Dolly's `context`.
bool is_context(const columns *chosen, bytes name);
