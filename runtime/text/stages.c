#include "text/stages.h"

#include "text/unicode.h"

#include <stdlib.h>

// ---- Rewriting ---------------------------------------------------------------------------------

// A byte that prints stands for itself. The others follow 255, in order.
enum { SOFT_HYPHEN = 0xad, SPELLED_CONTROLS = 256, SPELLED_DELETE = 289, SPELLED_HYPHEN = 323 };

int32_t spelled_byte(uint8_t byte)
{
    return byte <= ' '                    ? SPELLED_CONTROLS + byte
           : byte >= 0x7f && byte <= 0xa0 ? SPELLED_DELETE + byte - 0x7f
           : byte == SOFT_HYPHEN          ? SPELLED_HYPHEN
                                          : byte;
}

static tfvk_status spell_bytes(bytes piece, buffer *out, tfvk_error *err)
{
    TRY(buffer_reserve(out, 2 * piece.size, err));
    ARRAY_EACH (byte, piece.data, piece.size)
        out->size += (size_t)utf8proc_encode_char(spelled_byte(*byte), out->data + out->size);
    return TFVK_OK;
}

// A piece with any other character is an added token, and stands for itself.
static tfvk_status unspell_bytes(bytes piece, buffer *out, tfvk_error *err)
{
    TRY(buffer_reserve(out, piece.size, err));
    for (bytes rest = piece; rest.size;) {
        const int32_t c = take_character(&rest);
        const uint8_t byte = (uint8_t)(c == SPELLED_HYPHEN   ? SOFT_HYPHEN
                                       : c >= SPELLED_DELETE ? c - SPELLED_DELETE + 0x7f
                                                             : c);
        if (spelled_byte(byte) != c) {
            out->size = 0;
            return buffer_append(out, piece, err);
        }
        out->data[out->size++] = byte;
    }
    return TFVK_OK;
}

static tfvk_status read_byte_token(bytes piece, buffer *out, tfvk_error *err)
{
    const label text = text_format("%.*s", BYTES_PRINTED(bytes_first(piece, sizeof "<0xFF>")));
    char *end = NULL;
    const uint8_t byte = (uint8_t)strtoul(text.text + 1, &end, 16);
    const bool is_byte = piece.size == strlen("<0xFF>") &&
                         bytes_start_with(piece, bytes_of("<0x")) && !strcmp(end, ">");
    return buffer_append(out, is_byte ? (bytes){&byte, 1} : piece, err);
}

static tfvk_status lowercase(bytes piece, buffer *out, tfvk_error *err)
{
    enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };
    TRY(buffer_reserve(out, 2 * piece.size, err));
    while (piece.size) {
        const int32_t c = take_character(&piece);
        out->size += (size_t)utf8proc_encode_char(utf8proc_tolower(c), out->data + out->size);
        if (c == DOTTED_CAPITAL_I) // The one letter whose lower case is two characters.
            out->size += (size_t)utf8proc_encode_char(DOT_ABOVE, out->data + out->size);
    }
    return TFVK_OK;
}

static tfvk_status normal_form(bytes piece, int form, buffer *out, tfvk_error *err)
{
    uint8_t *text;
    const utf8proc_ssize_t size = utf8proc_map(piece.data, (utf8proc_ssize_t)piece.size, &text,
                                               (utf8proc_option_t)(form | UTF8PROC_STABLE));
    const tfvk_status status =
        size < 0 ? FAIL_MEMORY(err) : buffer_append(out, (bytes){text, (size_t)size}, err);
    free(text);
    return status;
}

static tfvk_status replace_matches(const stage *s, pattern_scan scan, buffer *out, tfvk_error *err)
{
    for (;;) {
        bytes part;
        bool is_match;
        TRY(pattern_next(&scan, &part, &is_match, err));
        if (scan.is_done)
            return TFVK_OK;
        TRY(buffer_append(out, is_match ? s->text : part, err));
        if (is_match && s->kind == SURROUND) {
            TRY(buffer_append(out, part, err));
            TRY(buffer_append(out, s->text, err));
        }
    }
}

static tfvk_status rewrite(const stage *s, pattern_scan scan, buffer *out, tfvk_error *err)
{
    const bytes piece = scan.text;
    out->size = 0;
    switch (s->kind) {
    case PREPEND:
    case ENSURE_PREFIX:
        if (s->kind == PREPEND || !bytes_start_with(piece, s->text))
            TRY(buffer_append(out, s->text, err));
        return buffer_append(out, piece, err);
    case NORMAL_FORM:
        return normal_form(piece, s->form, out, err);
    case LOWERCASE:
        return lowercase(piece, out, err);
    case SPELL_BYTES:
        return spell_bytes(piece, out, err);
    case UNSPELL_BYTES:
        return unspell_bytes(piece, out, err);
    case READ_BYTE_TOKEN:
        return read_byte_token(piece, out, err);
    default:
        return replace_matches(s, scan, out, err);
    }
}

// ---- Running -----------------------------------------------------------------------------------

static tfvk_status run_from(stage_runner *r, size_t index, bytes piece, place where,
                            tfvk_error *err);

static bool joins(delimiters rule, bool after_delimiter, bool is_delimiter)
{
    return rule == CONTIGUOUS      ? after_delimiter == is_delimiter
           : rule == WITH_PREVIOUS ? is_delimiter && !after_delimiter
                                   : rule == WITH_NEXT && after_delimiter && !is_delimiter;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each stage
static tfvk_status split(stage_runner *r, size_t index, pattern_scan scan, place where,
                         tfvk_error *err)
{
    const stage *s = &r->stages->items[index];
    bytes held = {scan.text.data, 0};
    for (bool after_delimiter = false; !scan.is_done;) {
        bytes part = {0};
        bool is_match = false;
        TRY(pattern_next(&scan, &part, &is_match, err));
        const bool is_delimiter = is_match != s->inverted;
        if (!scan.is_done && joins(s->delimiters, after_delimiter, is_delimiter)) {
            held.size += part.size;
        } else {
            if (!after_delimiter || s->delimiters != REMOVED)
                TRY(run_from(r, index + 1, held, held.data == scan.text.data ? where : FURTHER_ON,
                             err));
            held = part;
        }
        after_delimiter = is_delimiter;
    }
    return TFVK_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static tfvk_status run_from(stage_runner *r, size_t index, bytes piece, place where,
                            tfvk_error *err)
{
    enum { MAX_GROWTH = 32 };
    const size_t most = MAX_GROWTH * (piece.size + KIB);
    for (; piece.size && index < r->stages->count; index++) {
        const stage *s = &r->stages->items[index];
        const pattern_scan scan = {.pattern = s->pattern, .scratch = &r->match, .text = piece};
        if (s->skipped & where)
            continue;
        if (s->kind == SPLIT)
            return split(r, index, scan, where, err);
        TRY(rewrite(s, scan, &r->rewritten[index], err));
        if ((piece = buffer_bytes(&r->rewritten[index])).size > most)
            return FAIL_INPUT(err, "the tokenizer makes a text more than %d times as long",
                              MAX_GROWTH);
    }
    return piece.size ? r->take(r->context, piece, where, err) : TFVK_OK;
}

tfvk_status stages_run(stage_runner *r, bytes piece, place where, tfvk_error *err)
{
    return run_from(r, 0, piece, where, err);
}

void stage_runner_free(stage_runner *r)
{
    onig_region_free(&r->match, false);
    ARRAY_EACH (text, r->rewritten, MAX_STAGES)
        buffer_free(text);
}

void stages_free(stage_list *list)
{
    ARRAY_EACH (s, list->items, list->count)
        pattern_free(&s->pattern);
    arena_free(&list->memory);
    list->count = 0;
}
