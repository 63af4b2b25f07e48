#include "text/subwords.h"
#include "text/unicode.h"

#include <string.h>

static const char *role_name(const tokenizer *t, token_role role)
{
    static const char *const plain[ROLE_COUNT] = {"<eos>", "<unk>", "<sep>", "<mask>"};
    static const char *const gpt2[ROLE_COUNT] = {"<|endoftext|>", NULL, "<|endoftext|>"};
    static const char *const bert[ROLE_COUNT] = {"[SEP]", "[UNK]", "[SEP]", "[MASK]", "[CLS]"};
    return (t->kind == BY_BPE ? gpt2 : t->kind == BY_WORDPIECE ? bert : plain)[role];
}

uint32_t tokenizer_role(const tokenizer *t, token_role role)
{
    const char *name = role_name(t, role);
    return name ? vocabulary_find(&t->vocabulary, bytes_of(name)) : NO_TOKEN;
}

bool tokenizer_is_for_pairs(const tokenizer *t)
{
    const uint32_t separator = tokenizer_role(t, ROLE_SEPARATOR);
    return t->kind < BY_BPE && separator != NO_TOKEN &&
           (t->kind != BY_WORD || separator == ROLE_SEPARATOR);
}

tfvk_status tokenizer_require(tokenizer *t, token_role role, uint32_t *id, tfvk_error *err)
{
    static const char *const purposes[ROLE_COUNT] = {"the end of a text", "unknown words",
                                                     "parting a source from its target", "masking",
                                                     "the start of a text"};
    if (t->learns && role_name(t, role))
        return vocabulary_learn(&t->vocabulary, bytes_of(role_name(t, role)), id, err);
    *id = tokenizer_role(t, role);
    return *id == NO_TOKEN ? FAIL_INPUT(err, "the tokenizer has no token for %s", purposes[role])
                           : TFVK_OK;
}

static tfvk_status push_token(tokenizer *t, bytes token, id_list *ids, tfvk_error *err)
{
    uint32_t id = vocabulary_find(&t->vocabulary, token);
    if (id == NO_TOKEN && t->learns)
        TRY(vocabulary_learn(&t->vocabulary, token, &id, err));
    if (id == NO_TOKEN && (id = tokenizer_role(t, ROLE_UNKNOWN)) == NO_TOKEN)
        return FAIL_INPUT(err, "'%.*s' is not in the tokenizer's vocabulary", (int)token.size,
                          (const char *)token.data);
    return ids_push(ids, id, err);
}

static tfvk_status encode_characters(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    for (bytes rest = text; rest.size;) {
        const uint8_t *start = rest.data;
        take_character(&rest);
        TRY_IN(push_token(t, bytes_between(start, rest.data), ids, err), err, "%s",
               place_in(text, start).text);
    }
    return TFVK_OK;
}

static tfvk_status encode_words(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    for (const uint8_t *word = text.data; word < text.data + text.size;) {
        const uint8_t *end = text.data;
        const int32_t next = text.size ? take_character(&text) : ' ';
        if (!is_white_space(next))
            continue;
        if (end > word)
            TRY(push_token(t, bytes_between(word, end), ids, err));
        if (next == '\n')
            TRY(push_token(t, bytes_of(role_name(t, ROLE_END)), ids, err));
        word = text.data;
    }
    return TFVK_OK;
}

// The longest added token that the text starts with.
static uint32_t added_at(const tokenizer *t, bytes text)
{
    uint32_t found = NO_TOKEN;
    const bytes *tokens = t->vocabulary.tokens.items;
    LIST_EACH (id, t->added)
        if (*tokens[*id].data == *text.data && bytes_start_with(text, tokens[*id]) &&
            (found == NO_TOKEN || tokens[*id].size > tokens[found].size))
            found = *id;
    return found;
}

static tfvk_status encode_subwords(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    while (text.size) {
        bytes plain = {text.data, 0};
        uint32_t added = NO_TOKEN;
        while (plain.size < text.size &&
               (added = added_at(t, bytes_after(text, plain.size))) == NO_TOKEN)
            plain.size++;
        TRY(t->kind == BY_BPE ? bpe_encode(t, plain, ids, err)
                              : wordpiece_encode(t, plain, ids, err));
        if (added == NO_TOKEN)
            break;
        TRY(ids_push(ids, added, err));
        text = bytes_after(text, plain.size + t->vocabulary.tokens.items[added].size);
    }
    return TFVK_OK;
}

tfvk_status tokenizer_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    for (size_t i = 0; t->kind == BY_BYTE && i < text.size; i++)
        TRY(ids_push(ids, text.data[i], err));
    if (t->kind == BY_BYTE || text.size == 0)
        return TFVK_OK;
    TRY(check_utf8(text, err));
    if (t->kind >= BY_BPE)
        return encode_subwords(t, text, ids, err);
    const uint8_t *zero = memchr(text.data, 0, text.size);
    if (zero)
        return FAIL_INPUT(err,
                          "%s has a zero byte, so this is not UTF-8 text; save it as UTF-8, "
                          "or use --tokenizer byte",
                          place_in(text, zero).text);
    return (t->kind == BY_WORD ? encode_words : encode_characters)(t, text, ids, err);
}

bytes tokenizer_text(const tokenizer *t, uint32_t id, bool *spaced)
{
    const bytes token = t->vocabulary.tokens.items[id];
    *spaced = t->kind == BY_WORD || t->kind == BY_WORDPIECE;
    if (t->kind == BY_WORD && id == tokenizer_role(t, ROLE_END)) {
        *spaced = false;
        return bytes_of("\n");
    }
    if (t->kind == BY_WORDPIECE && bytes_start_with(token, bytes_of("##"))) {
        *spaced = false;
        return bytes_after(token, 2);
    }
    return token;
}

void tokenizer_free(tokenizer *t)
{
    bpe_free(t->bpe);
    json_decref(t->source);
    vocabulary_free(&t->vocabulary);
    *t = (tokenizer){0};
}
