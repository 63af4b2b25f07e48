// For choosing columns: what a header calls them.
#pragma once

#include "data/columns.h"

#define NO_COLUMN UINT32_MAX

label cell_text(bytes cell);

// `words` have bars between. "Source Text" is as good as "source".
bool is_named(bytes cell, const char *words);

// The first that has such a name, or NO_COLUMN.
uint32_t find_named(const sheet_row *header, const char *words, uint32_t *matches);

void add_column(columns *c, const sheet_row *first, uint32_t index);

// Ends the message with the row's cells, and the advice.
tfvk_status fail_naming(const sheet_row *first, const char *advice, tfvk_error *err);

// One item of the user's list.
uint32_t column_number(const char *item); // NO_COLUMN if it is a name.
tfvk_status add_listed(const sheet_row *first, const char *item, bool takes_numbers, columns *out,
                       tfvk_error *err);
bool lists_names(const column_choice *choice);

// A classifier's columns (labelled_columns.c). `t` is NULL for the keys of JSONL.
tfvk_status choose_labelled(const sheet *t, const sheet_row *first, const column_choice *choice,
                            columns *out, tfvk_error *err);

void take_columns_as_in_0_1(const sheet_row *first, columns *out);
