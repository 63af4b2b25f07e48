// The normalizers, pre-tokenizers and decoders of a tokenizer.json, as stages.
#include "text/stages.h"
#include "text/unicode.h"

#define GPT2_WORDS                                                                                 \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define PUNCTUATION "[\\p{P}$+<=>^`|~]" // With ASCII's symbols.
#define WORD_CHARACTERS                                                                            \
    "[\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\x{200c}\\x{200d}]" // As Rust has them.
#define CHINESE                                                                                    \
    "[\\x{3400}-\\x{4dbf}\\x{4e00}-\\x{9fff}\\x{f900}-\\x{faff}\\x{20000}-\\x{2a6df}"              \
    "\\x{2a700}-\\x{2b81f}\\x{2b920}-\\x{2ceaf}\\x{2f800}-\\x{2fa1f}]"

typedef struct reader {
    stage_list *list;
    bool is_decoder;
    bool has_bytes; // A decoder has turned tokens into bytes, which may be part of a character.
    bool is_fused;  // It has joined the tokens, so that later stages see one text.
    tfvk_error *err;
} reader;

static tfvk_status add(const reader *r, stage s)
{
    if (r->list->count == MAX_STAGES)
        return FAIL_INPUT(r->err, "it has more than %d steps", MAX_STAGES);
    if (!(s.text.data = arena_copy(&r->list->memory, s.text.data, s.text.size)))
        return FAIL_MEMORY(r->err);
    r->list->items[r->list->count++] = s;
    return TFVK_OK;
}

static tfvk_status add_matching(const reader *r, bytes text, pattern_syntax syntax, stage s)
{
    TRY(add(r, s));
    return pattern_compile(text, syntax, r->is_decoder, &r->list->items[r->list->count - 1].pattern,
                           r->err);
}

// A pattern is {"String": ...} or {"Regex": ...}.
static tfvk_status add_with_own_pattern(const reader *r, const json_t *source, stage s)
{
    const json_t *regex = json_at_path(source, "pattern.Regex"),
                 *given = regex ? regex : json_at_path(source, "pattern.String");
    if (!json_string_length(given))
        return FAIL_INPUT(r->err, "it has no pattern");
    return add_matching(r, json_as_bytes(given), regex ? AS_REGEX : AS_LITERAL, s);
}

static tfvk_status replace(const reader *r, const char *regex, const char *text, uint32_t skipped)
{
    return add_matching(r, bytes_of(regex), AS_REGEX,
                        (stage){.kind = REPLACE, .text = bytes_of(text), .skipped = skipped});
}

static tfvk_status split(const reader *r, const char *regex, delimiters rule)
{
    return add_matching(r, bytes_of(regex), AS_REGEX, (stage){.kind = SPLIT, .delimiters = rule});
}

static bytes text_at(const json_t *source, const char *key, const char *otherwise)
{
    const json_t *value = json_object_get(source, key);
    return json_is_string(value) ? json_as_bytes(value) : bytes_of(otherwise);
}

static tfvk_status unsupported(const reader *r)
{
    return FAIL_INPUT(r->err, "tfvk does not support it");
}

// ---- Normalizers -------------------------------------------------------------------------------

static tfvk_status add_bert_normalizer(const reader *r, const json_t *source)
{
    const bool lowers = json_switch_at(source, "lowercase", true);
    if (json_switch_at(source, "clean_text", true)) {
        TRY(replace(r, "(?![\\t\\n\\r])[\\p{Cc}\\p{Cf}\\p{Co}\\x{fffd}]", "", 0));
        TRY(replace(r, "(?! )\\s", " ", 0));
    }
    if (json_switch_at(source, "handle_chinese_chars", true))
        TRY(add_matching(r, bytes_of(CHINESE), AS_REGEX,
                         (stage){.kind = SURROUND, .text = bytes_of(" ")}));
    if (json_switch_at(source, "strip_accents", lowers)) {
        TRY(add(r, (stage){.kind = NORMAL_FORM, .form = UTF8PROC_DECOMPOSE}));
        TRY(replace(r, "\\p{Mn}", "", 0));
    }
    return lowers ? add(r, (stage){.kind = LOWERCASE}) : TFVK_OK;
}

static tfvk_status add_normalizer(reader *r, const char *type, const json_t *source)
{
    if (is_choice(type, "NFC|NFD|NFKC|NFKD"))
        return add(r, (stage){.kind = NORMAL_FORM,
                              .form = (strchr(type, 'C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                                      (strchr(type, 'K') ? UTF8PROC_COMPAT : 0)});
    if (!strcmp(type, "Lowercase"))
        return add(r, (stage){.kind = LOWERCASE});
    if (!strcmp(type, "StripAccents"))
        return replace(r, "\\p{M}", "", 0);
    if (!strcmp(type, "Strip")) {
        TRY(json_switch_at(source, "strip_left", true) ? replace(r, "\\A\\s+", "", AT_CUT)
                                                       : TFVK_OK);
        return json_switch_at(source, "strip_right", true) ? replace(r, "(?<!\\s)\\s++\\z", "", 0)
                                                           : TFVK_OK;
    }
    if (!strcmp(type, "Prepend"))
        return add(
            r, (stage){.kind = PREPEND, .text = text_at(source, "prepend", ""), .skipped = AT_CUT});
    if (!strcmp(type, "Replace"))
        return add_with_own_pattern(
            r, source, (stage){.kind = REPLACE, .text = text_at(source, "content", "")});
    if (!strcmp(type, "ByteLevel"))
        return add(r, (stage){.kind = SPELL_BYTES});
    return !strcmp(type, "BertNormalizer") ? add_bert_normalizer(r, source) : unsupported(r);
}

// ---- Pre-tokenizers ----------------------------------------------------------------------------

// The places at which Metaspace puts no space before a piece. Older files have add_prefix_space.
static tfvk_status read_prepend_scheme(const reader *r, const json_t *source, uint32_t *skipped)
{
    static const uint32_t places[] = {AT_CUT, AT_CUT | FURTHER_ON, ANYWHERE};
    const char *scheme = json_text_at(source, "prepend_scheme");
    uint32_t index = 0;
    if (*scheme)
        TRY_IN(parse_choice(scheme, "always|first|never", &index, r->err), r->err,
               "prepend_scheme");
    *skipped = json_switch_at(source, "add_prefix_space", true) ? places[index] : ANYWHERE;
    return TFVK_OK;
}

static tfvk_status add_metaspace(const reader *r, const json_t *source)
{
    const bytes mark = text_at(source, "replacement", "▁");
    stage prefix = {.kind = ENSURE_PREFIX, .text = mark};
    TRY(read_prepend_scheme(r, source, &prefix.skipped));
    TRY(add_matching(r, bytes_of(" "), AS_LITERAL, (stage){.kind = REPLACE, .text = mark}));
    TRY(add(r, prefix));
    return json_switch_at(source, "split", true)
               ? add_matching(r, mark, AS_LITERAL, (stage){.kind = SPLIT, .delimiters = WITH_NEXT})
               : TFVK_OK;
}

static tfvk_status add_byte_level(const reader *r, const json_t *source)
{
    if (json_switch_at(source, "add_prefix_space", false))
        TRY(add(r, (stage){.kind = ENSURE_PREFIX, .text = bytes_of(" "), .skipped = AT_CUT}));
    if (json_switch_at(source, "use_regex", true))
        TRY(split(r, GPT2_WORDS, ISOLATED));
    return add(r, (stage){.kind = SPELL_BYTES});
}

static tfvk_status add_pre_tokenizer(reader *r, const char *type, const json_t *source)
{
    uint32_t rule = ISOLATED;
    if (json_object_get(source, "behavior"))
        TRY_IN(parse_choice(json_text_at(source, "behavior"), DELIMITER_NAMES, &rule, r->err),
               r->err, "behavior");
    if (!strcmp(type, "Split"))
        return add_with_own_pattern(r, source,
                                    (stage){.kind = SPLIT,
                                            .delimiters = rule,
                                            .inverted = json_switch_at(source, "invert", false)});
    if (!strcmp(type, "ByteLevel"))
        return add_byte_level(r, source);
    if (!strcmp(type, "Metaspace"))
        return add_metaspace(r, source);
    if (!strcmp(type, "Digits"))
        return split(r, "\\p{N}",
                     json_switch_at(source, "individual_digits", false) ? ISOLATED : CONTIGUOUS);
    if (!strcmp(type, "Punctuation"))
        return split(r, PUNCTUATION, rule);
    if (!strcmp(type, "CharDelimiterSplit"))
        return add_matching(r, text_at(source, "delimiter", " "), AS_LITERAL,
                            (stage){.kind = SPLIT, .delimiters = REMOVED});
    if (!is_choice(type, "WhitespaceSplit|Whitespace|BertPreTokenizer"))
        return unsupported(r);
    TRY(split(r, "\\s+", REMOVED));
    return !strcmp(type, "WhitespaceSplit")
               ? TFVK_OK
               : split(r, !strcmp(type, "Whitespace") ? WORD_CHARACTERS "+" : PUNCTUATION,
                       ISOLATED);
}

// ---- Decoders, which take a token at a time ----------------------------------------------------

// A regex that matches just this text.
static label escaped(bytes text)
{
    label regex = {""};
    while (text.size)
        regex = text_format("%s\\x{%x}", regex.text, (unsigned)take_character(&text));
    return regex;
}

static tfvk_status add_wordpiece_decoder(const reader *r, const json_t *source)
{
    const bytes prefix = text_at(source, "prefix", "##");
    TRY(add(r, (stage){.kind = PREPEND, .text = bytes_of(" "), .skipped = AT_START}));
    TRY(replace(r, text_format("\\A %s", escaped(prefix).text).text, "", AT_START));
    return json_switch_at(source, "cleanup", true)
               ? replace(r, " (?=[.?!,]|n't|'m|'s|'ve|'re)", "", 0)
               : TFVK_OK;
}

static tfvk_status add_metaspace_decoder(const reader *r, const json_t *source)
{
    const bytes mark = text_at(source, "replacement", "▁");
    uint32_t skipped;
    TRY(read_prepend_scheme(r, source, &skipped));
    if (skipped != ANYWHERE)
        TRY(add_matching(r, mark, AS_LITERAL, (stage){.kind = REPLACE, .skipped = FURTHER_ON}));
    return add_matching(r, mark, AS_LITERAL, (stage){.kind = REPLACE, .text = bytes_of(" ")});
}

static tfvk_status add_decoder(reader *r, const char *type, const json_t *source)
{
    const bool had_bytes = r->has_bytes;
    r->is_fused |= is_choice(type, "Fuse|ByteLevel");
    r->has_bytes |= is_choice(type, "ByteFallback|ByteLevel");
    if (!strcmp(type, "Fuse"))
        return TFVK_OK;
    if (!strcmp(type, "ByteLevel") && !had_bytes)
        return add(r, (stage){.kind = UNSPELL_BYTES});
    if (!strcmp(type, "ByteFallback"))
        return add(r, (stage){.kind = READ_BYTE_TOKEN});
    if (!strcmp(type, "Replace"))
        return add_normalizer(r, type, source);
    if (!strcmp(type, "Strip") && !(json_number_at(source, "stop") > 0))
        return replace(r,
                       text_format("\\A(?:%s){0,%.0f}",
                                   escaped(text_at(source, "content", "")).text,
                                   json_number_at(source, "start"))
                           .text,
                       "", r->is_fused ? FURTHER_ON : 0);
    if (!strcmp(type, "BPEDecoder"))
        return add_matching(r, text_at(source, "suffix", "</w>"), AS_LITERAL,
                            (stage){.kind = REPLACE, .text = bytes_of(" ")});
    if (!strcmp(type, "Metaspace"))
        return add_metaspace_decoder(r, source);
    return !strcmp(type, "WordPiece") ? add_wordpiece_decoder(r, source) : unsupported(r);
}

// ---- Sequences of them -------------------------------------------------------------------------

typedef tfvk_status (*adder)(reader *r, const char *type, const json_t *source);

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static tfvk_status add_all(reader *r, const json_t *source, const char *members, adder add_one)
{
    const char *type = json_text_at(source, "type");
    if (!strcmp(type, "Sequence")) {
        JSON_EACH (member, json_object_get(source, members))
            TRY(add_all(r, member, members, add_one));
    } else if (source && !json_is_null(source)) {
        TRY_IN(add_one(r, type, source), r->err, "%s", *type ? type : "one with no type");
    }
    return TFVK_OK;
}

tfvk_status read_normalizer(const json_t *source, stage_list *out, tfvk_error *err)
{
    return add_all(&(reader){.list = out, .err = err}, source, "normalizers", add_normalizer);
}

tfvk_status read_pre_tokenizer(const json_t *source, stage_list *out, tfvk_error *err)
{
    return add_all(&(reader){.list = out, .err = err}, source, "pretokenizers", add_pre_tokenizer);
}

tfvk_status read_decoder(const json_t *source, stage_list *out, tfvk_error *err)
{
    reader r = {.list = out, .is_decoder = true, .err = err};
    return json_is_object(source)
               ? add_all(&r, source, "decoders", add_decoder)
               : add(&r, (stage){.kind = PREPEND, .text = bytes_of(" "), .skipped = AT_START});
}
