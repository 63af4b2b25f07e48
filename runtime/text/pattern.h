// The regular expressions of a tokenizer.json, through PCRE2.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef enum pattern_syntax { AS_REGEX, AS_LITERAL } pattern_syntax;

// A regex is in Oniguruma's syntax. Only one made `for_any_bytes` may search what is not UTF-8.
tfvk_status pattern_compile(bytes text, pattern_syntax syntax, bool for_any_bytes, pcre2_code **out,
                            tfvk_error *err);

// A text, as a series of matches and of what lies between them. Set the first three fields.
typedef struct pattern_scan {
    const pcre2_code *pattern;
    pcre2_match_data *scratch;
    bytes text;
    size_t at; // What has been given so far.
    size_t match_start, match_end;
    bool has_match, after_match, is_done;
} pattern_scan;

// Sets is_done instead of giving a part after the last.
tfvk_status pattern_next(pattern_scan *scan, bytes *part, bool *is_match, tfvk_error *err);
