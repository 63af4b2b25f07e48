// Numbers and names, to and from the text that people type and read.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

// A short string that is returned by value: printf("%s", text_bytes(size).text).
typedef struct label {
    char text[96];
} label;

PRINTF_LIKE(1) label text_format(const char *format, ...);
label text_lowered(const char *text); // Its ASCII letters, in any locale.
label text_count(uint64_t count);     // 124,439,808
label text_bytes(uint64_t bytes);     // 147.2 MiB
label text_number(double value);      // The shortest form that reads back exactly.

// Each takes the whole text or fails, with a message that quotes it and says what would do.
tfvk_status parse_integer(const char *text, int64_t min, int64_t max, int64_t *out,
                          tfvk_error *err);
// "3", or "1..12".
tfvk_status parse_range(const char *text, int64_t min, int64_t max, int64_t *first, int64_t *last,
                        tfvk_error *err);
tfvk_status parse_number(const char *text, double min, double max, double *out, tfvk_error *err);
tfvk_status parse_switch(const char *text, bool *out, tfvk_error *err);

// Choices are separated by bars: "pre|post".
tfvk_status parse_choice(const char *text, const char *choices, uint32_t *out, tfvk_error *err);
bool is_choice(const char *text, const char *choices);
label choice_name(const char *choices, uint32_t index);

// Of a list with commas between. An item comes without the spaces before it.
size_t list_length(const char *list);
label list_item(const char *list, size_t index);

label with_dashes(const char *name); // In place of underscores.

// Equal, taking '-' and '_' as the same.
bool names_match(const char *a, const char *b);
bool text_contains_ignoring_case(const char *text, const char *part);
bool text_ends_with(const char *text, const char *end);
bool text_ends_in_any_case(const char *text, const char *end);

// Against any of the shell's patterns, with bars between: * is any text, ? any character, and [0-3]
// one of those.
bool text_matches(const char *text, const char *patterns);
