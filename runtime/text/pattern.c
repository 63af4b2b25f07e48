#include "text/pattern.h"

#include "text/unicode.h"

#include <limits.h>

// Before any thread could compile a pattern.
__attribute__((constructor)) static void start_oniguruma(void)
{
    onig_initialize((OnigEncoding[]){ONIG_ENCODING_UTF8, ONIG_ENCODING_ASCII}, 2);
}

tfvk_status pattern_compile(bytes text, pattern_syntax syntax, bool for_any_bytes, pattern *out,
                            tfvk_error *err)
{
    const bool is_regex = syntax == AS_REGEX;
    OnigErrorInfo where;
    *out = (pattern){.checks_text = is_regex && for_any_bytes};
    const int outcome = onig_new(&out->code, text.data, text.data + text.size, ONIG_OPTION_NONE,
                                 is_regex ? ONIG_ENCODING_UTF8 : ONIG_ENCODING_ASCII,
                                 is_regex ? ONIG_SYNTAX_ONIGURUMA : ONIG_SYNTAX_ASIS, &where);
    if (outcome == ONIG_NORMAL)
        return TFVK_OK;
    OnigUChar cause[ONIG_MAX_ERROR_MESSAGE_LEN];
    onig_error_code_to_str(cause, outcome, &where);
    return FAIL_INPUT(err, "its pattern cannot be read: %s", (const char *)cause);
}

void pattern_free(pattern *p)
{
    onig_free(p->code);
}

static size_t whole_characters(bytes text)
{
    size_t size = 0;
    for (utf8proc_ssize_t next; size < text.size; size += (size_t)next)
        if ((next = utf8proc_iterate(text.data + size, (utf8proc_ssize_t)(text.size - size),
                                     &(int32_t){0})) < 0)
            break;
    return size;
}

static int search_from(const pattern_scan *s, bytes rest)
{
    const uint8_t *end = rest.data + rest.size;
    return s->text.size > INT_MAX ? ONIGERR_MEMORY
                                  : onig_search(s->pattern.code, s->text.data, end, rest.data, end,
                                                s->scratch, ONIG_OPTION_NONE);
}

static tfvk_status find_match(pattern_scan *s, tfvk_error *err)
{
    const size_t size = s->pattern.checks_text ? whole_characters(s->text) : s->text.size;
    bytes rest = bytes_after(bytes_first(s->text, size), s->at);
    int found = search_from(s, rest);
    // An empty match does not count right after another match.
    if (found >= 0 && s->after_match && (size_t)*s->scratch->end == s->at)
        found = rest.size ? (take_character(&rest), search_from(s, rest)) : ONIG_MISMATCH;
    s->has_match = found >= 0;
    if (s->has_match ? (size_t)*s->scratch->beg < s->at : found != ONIG_MISMATCH)
        return FAIL_INPUT(err, "the tokenizer's pattern cannot split a run of text this long");
    s->match_start = s->has_match ? (size_t)*s->scratch->beg : s->text.size;
    s->match_end = s->has_match ? (size_t)*s->scratch->end : 0;
    return TFVK_OK;
}

tfvk_status pattern_next(pattern_scan *s, bytes *part, bool *is_match, tfvk_error *err)
{
    if ((s->is_done = s->at == s->text.size && !s->has_match))
        return TFVK_OK;
    if (!s->has_match)
        TRY(find_match(s, err));
    s->after_match = *is_match = s->at == s->match_start;
    const size_t end = *is_match ? s->match_end : s->match_start;
    *part = (bytes){s->text.data + s->at, end - s->at};
    s->at = end;
    s->has_match &= !*is_match;
    return TFVK_OK;
}
