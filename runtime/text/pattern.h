// The regular expressions of a tokenizer.json, through Oniguruma, as the `tokenizers` package has
// them.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define ONIG_ESCAPE_UCHAR_COLLISION
#include <oniguruma.h>

typedef enum pattern_syntax { AS_REGEX, AS_LITERAL } pattern_syntax;

// Zero is no pattern.
typedef struct pattern {
    OnigRegex code;
    bool checks_text; // It may be given part of a character, which Oniguruma must not see.
} pattern;

// Only one made `for_any_bytes` may search what is not UTF-8.
tfvk_status pattern_compile(bytes text, pattern_syntax syntax, bool for_any_bytes, pattern *out,
                            tfvk_error *err);
void pattern_free(pattern *p);

// A text, as a series of matches and of what lies between them. Set the first three fields.
typedef struct pattern_scan {
    pattern pattern;
    OnigRegion *scratch;
    bytes text;
    size_t at; // What has been given so far.
    size_t match_start, match_end;
    bool has_match, after_match, is_done;
} pattern_scan;

// Sets is_done instead of giving a part after the last.
tfvk_status pattern_next(pattern_scan *scan, bytes *part, bool *is_match, tfvk_error *err);
