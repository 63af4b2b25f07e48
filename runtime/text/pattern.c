#include "text/pattern.h"

#include "base/buffer.h"

// Unicode's white space and word characters, which PCRE2's \s and \w are not quite.
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
#define WORD "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}"

static const char *escape_in_pcre2(uint8_t letter, bool in_class)
{
    switch (letter) {
    case 's':
        return in_class ? SPACE : "[" SPACE "]";
    case 'S':
        return in_class ? NULL : "[^" SPACE "]";
    case 'w':
        return in_class ? WORD : "[" WORD "]";
    case 'W':
        return in_class ? NULL : "[^" WORD "]";
    case 'h':
        return in_class ? "[:xdigit:]" : "[[:xdigit:]]";
    default:
        return NULL;
    }
}

static tfvk_status translate(bytes regex, buffer *out, tfvk_error *err)
{
    bool in_class = false;
    for (bytes rest = regex, next; rest.size; rest = bytes_after(rest, next.size)) {
        next = bytes_first(rest, *rest.data == '\\' ? 2 : 1);
        if (in_class && (*rest.data == '[' || bytes_start_with(rest, bytes_of("&&"))))
            return FAIL_INPUT(err,
                              "its pattern has a class within a class, which tfvk cannot read");
        in_class = *rest.data == '[' || (in_class && *rest.data != ']');
        const char *other = next.size == 2 ? escape_in_pcre2(next.data[1], in_class) : NULL;
        TRY(buffer_append(out, other ? bytes_of(other) : next, err));
    }
    return TFVK_OK;
}

static tfvk_status compile(bytes text, uint32_t options, pcre2_code **out, tfvk_error *err)
{
    int code;
    size_t place;
    if (!(*out = pcre2_compile(text.data, text.size, options, &code, &place, NULL))) {
        PCRE2_UCHAR cause[120];
        pcre2_get_error_message(code, cause, sizeof cause);
        return FAIL_INPUT(err, "its pattern cannot be read: %s", (const char *)cause);
    }
    pcre2_jit_compile(*out, PCRE2_JIT_COMPLETE); // Without it, matching is only slower.
    return TFVK_OK;
}

tfvk_status pattern_compile(bytes text, pattern_syntax syntax, bool for_any_bytes, pcre2_code **out,
                            tfvk_error *err)
{
    // \C matches part of a character, after which the rest would not be UTF-8.
    const uint32_t options = PCRE2_UTF | (for_any_bytes ? PCRE2_MATCH_INVALID_UTF : 0),
                   of_regex = PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
    if (syntax == AS_LITERAL)
        return compile(text, options | PCRE2_LITERAL, out, err);
    buffer regex = {0};
    tfvk_status status = translate(text, &regex, err);
    if (status == TFVK_OK)
        status = compile(buffer_bytes(&regex), options | of_regex, out, err);
    buffer_free(&regex);
    return status;
}

static tfvk_status find_match(pattern_scan *s, tfvk_error *err)
{
    const uint32_t options = PCRE2_NO_UTF_CHECK | (s->after_match ? PCRE2_NOTEMPTY_ATSTART : 0);
    const int outcome =
        pcre2_match(s->pattern, s->text.data, s->text.size, s->at, options, s->scratch, NULL);
    const size_t *ends = pcre2_get_ovector_pointer(s->scratch);
    s->has_match = outcome >= 0;
    if (s->has_match ? ends[0] < s->at || ends[1] < ends[0] : outcome != PCRE2_ERROR_NOMATCH)
        return FAIL_INPUT(err, "the tokenizer's pattern cannot split a run of text this long");
    s->match_start = s->has_match ? ends[0] : s->text.size;
    s->match_end = ends[1];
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
