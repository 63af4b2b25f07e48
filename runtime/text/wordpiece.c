// BERT's tokenizer: the text is cleaned and cut at spaces and punctuation, and each word into the
// longest pieces that the vocabulary has.
#include "base/numbers.h"
#include "io/encoding.h"
#include "text/subwords.h"
#include "text/unicode.h"

enum { MAX_WORD = 100 }; // In characters. A longer word is unknown.

typedef struct word {
    uint8_t text[4 * MAX_WORD];
    size_t size, characters;
} word;

static bool is_on(const json_t *settings, const char *key, bool otherwise)
{
    const json_t *value = json_object_get(settings, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

tfvk_status wordpiece_parse(const json_t *source, tokenizer *t, tfvk_error *err)
{
    const json_t *body = json_object_get(source, "model"),
                 *cleaner = json_object_get(source, "normalizer");
    if (strcmp(json_text_at(cleaner, "type"), "BertNormalizer") != 0 ||
        !is_on(cleaner, "clean_text", true) ||
        strcmp(json_text_at(json_object_get(source, "pre_tokenizer"), "type"),
               "BertPreTokenizer") != 0)
        return FAIL_INPUT(
            err, "its normalizer or pre_tokenizer is not BERT's, which is all that tfvk supports");
    if (strcmp(json_text_at(body, "continuing_subword_prefix"), "##") != 0 ||
        json_number_at(body, "max_input_chars_per_word") != MAX_WORD)
        return FAIL_INPUT(
            err, "its continuing_subword_prefix or max_input_chars_per_word is not BERT's");
    t->lowercases = is_on(cleaner, "lowercase", true);
    t->strips_accents = is_on(cleaner, "strip_accents", t->lowercases);
    t->isolates_cjk = is_on(cleaner, "handle_chinese_chars", true);
    uint32_t unknown;
    TRY(read_vocab(json_object_get(body, "vocab"), NULL, t, err));
    return tokenizer_require(t, ROLE_UNKNOWN, &unknown, err);
}

tfvk_status wordpiece_source(bytes lines, const json_t *settings, json_t **out, tfvk_error *err)
{
    static const char *const specials[] = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};
    TRY(check_utf8(lines, err));
    json_t *vocab = json_object(), *added = json_array();
    for (json_int_t id = 0; bytes_trimmed(lines).size; id++) {
        const bytes line = bytes_trimmed(take_until(&lines, '\n'));
        json_object_setn_new(vocab, (const char *)line.data, line.size, json_integer(id));
    }
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (json_object_get(vocab, specials[i]))
            json_array_append_new(
                added, added_token_json(specials[i], json_object_get(vocab, specials[i])));
    const bool lower = is_on(settings, "do_lower_case", true);
    *out = json_pack(
        "{s:s, s:o, s:{s:s, s:b, s:b, s:b, s:b}, s:{s:s}, s:{s:s, s:s, s:s, s:i, s:o}}", "version",
        "1.0", "added_tokens", added, "normalizer", "type", "BertNormalizer", "clean_text", true,
        "lowercase", lower, "strip_accents", is_on(settings, "strip_accents", lower),
        "handle_chinese_chars", is_on(settings, "tokenize_chinese_chars", true), "pre_tokenizer",
        "type", "BertPreTokenizer", "model", "type", "WordPiece", "unk_token", "[UNK]",
        "continuing_subword_prefix", "##", "max_input_chars_per_word", MAX_WORD, "vocab", vocab);
    return *out ? TFVK_OK : FAIL_MEMORY(err);
}

static uint32_t find_piece(const tokenizer *t, const word *w, size_t start, size_t end)
{
    uint8_t piece[2 + sizeof w->text] = {'#', '#'};
    memcpy(piece + 2, w->text + start, end - start);
    return vocabulary_find(&t->vocabulary,
                           bytes_after((bytes){piece, 2 + end - start}, start ? 0 : 2));
}

// Appends the word's pieces, and empties it.
static tfvk_status finish_word(const tokenizer *t, word *w, id_list *ids, tfvk_error *err)
{
    const size_t before = ids->count;
    bool known = w->characters <= MAX_WORD;
    for (size_t start = 0, end; known && start < w->size; start = end) {
        uint32_t id = NO_TOKEN;
        for (end = w->size; end > start && (id = find_piece(t, w, start, end)) == NO_TOKEN;)
            end--;
        known = id != NO_TOKEN;
        TRY(ids_push(ids, id, err));
    }
    w->size = w->characters = 0;
    if (known)
        return TFVK_OK;
    ids->count = before;
    return ids_push(ids, tokenizer_role(t, ROLE_UNKNOWN), err);
}

static bool is_cjk(int32_t c)
{
    static const int32_t blocks[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
                                        {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                        {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (c >= blocks[i][0] && c <= blocks[i][1])
            return true;
    return false;
}

// BERT counts ASCII's symbols as punctuation too.
static bool is_punctuation(int32_t c)
{
    const utf8proc_category_t kind = utf8proc_category(c);
    return (kind >= UTF8PROC_CATEGORY_PC && kind <= UTF8PROC_CATEGORY_PO) ||
           (c < 0x80 && kind >= UTF8PROC_CATEGORY_SM && kind <= UTF8PROC_CATEGORY_SO);
}

static bool is_dropped(int32_t c)
{
    const utf8proc_category_t kind = utf8proc_category(c);
    return c == 0xfffd || (c != '\t' && c != '\n' && c != '\r' &&
                           (kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
                            kind == UTF8PROC_CATEGORY_CO));
}

static tfvk_status take_in(const tokenizer *t, word *w, int32_t c, id_list *ids, tfvk_error *err)
{
    const bool alone = is_punctuation(c) || (t->isolates_cjk && is_cjk(c));
    if (alone || is_white_space(c))
        TRY(finish_word(t, w, ids, err));
    if (!is_white_space(c) && w->characters++ < MAX_WORD)
        w->size += (size_t)utf8proc_encode_char(t->lowercases ? utf8proc_tolower(c) : c,
                                                w->text + w->size);
    return alone ? finish_word(t, w, ids, err) : TFVK_OK;
}

tfvk_status wordpiece_encode(const tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    word w = {0};
    while (text.size) {
        int32_t parts[8] = {take_character(&text)};
        if (is_dropped(parts[0]))
            continue;
        int unused = 0;
        const utf8proc_ssize_t count =
            t->strips_accents ? utf8proc_decompose_char(parts[0], parts, COUNT_OF(parts),
                                                        UTF8PROC_DECOMPOSE, &unused)
                              : 1;
        for (utf8proc_ssize_t i = 0; i < count; i++)
            if (!t->strips_accents || utf8proc_category(parts[i]) != UTF8PROC_CATEGORY_MN)
                TRY(take_in(t, &w, parts[i], ids, err));
    }
    return finish_word(t, &w, ids, err);
}
