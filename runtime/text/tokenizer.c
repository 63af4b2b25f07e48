#include "text/subwords.h"
#include "text/unicode.h"

#include <string.h>

static const char *const role_names[ROLE_COUNT] = {"<eos>", "<unk>", "<sep>", "<mask>"};

uint32_t tokenizer_size(const tokenizer *t)
{
    return t->subwords ? t->subwords->size : (uint32_t)t->vocabulary.tokens.count;
}

bytes tokenizer_spelling(const tokenizer *t, uint32_t id)
{
    return t->subwords ? t->subwords->spellings[id] : t->vocabulary.tokens.items[id];
}

uint32_t tokenizer_role(const tokenizer *t, token_role role)
{
    if (t->subwords)
        return t->subwords->roles[role];
    return role_names[role] ? vocabulary_find(&t->vocabulary, bytes_of(role_names[role]))
                            : NO_TOKEN;
}

row_marks tokenizer_row_marks(const tokenizer *t)
{
    const uint32_t start = tokenizer_role(t, ROLE_START), own_end = tokenizer_role(t, ROLE_END),
                   end = own_end == NO_TOKEN ? tokenizer_role(t, ROLE_MASK) : own_end;
    return (row_marks){.start = start == NO_TOKEN ? end : start, .end = end};
}

bool tokenizer_is_for_pairs(const tokenizer *t)
{
    const uint32_t separator = tokenizer_role(t, ROLE_SEPARATOR);
    if (t->subwords)
        return json_switch_at(t->subwords->config, PAIRS_KEY, false);
    return separator != NO_TOKEN && (t->kind != BY_WORD || separator == ROLE_SEPARATOR);
}

tfvk_status tokenizer_require(tokenizer *t, token_role role, uint32_t *id, tfvk_error *err)
{
    static const char *const purposes[ROLE_COUNT] = {
        "the end of a text", "unknown words",      "parting a source from its target",
        "masking",           "the start of a row", "the start of a text"};
    if (t->learns && role_names[role])
        return vocabulary_learn(&t->vocabulary, bytes_of(role_names[role]), id, err);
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

static tfvk_status encode_characters(tokenizer *t, text_part part, id_list *ids, tfvk_error *err)
{
    for (bytes rest = part.text; rest.size;) {
        const uint8_t *start = rest.data;
        take_character(&rest);
        TRY_IN(push_token(t, bytes_between(start, rest.data), ids, err), err, "%s",
               place_in(part, start).text);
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
            TRY(push_token(t, bytes_of(role_names[ROLE_END]), ids, err));
        word = text.data;
    }
    return TFVK_OK;
}

tfvk_status tokenizer_encode_part(tokenizer *t, text_part part, id_list *ids, tfvk_error *err)
{
    const bytes text = part.text;
    for (size_t i = 0; t->kind == BY_BYTE && i < text.size; i++)
        TRY(ids_push(ids, text.data[i], err));
    if (t->kind == BY_BYTE || text.size == 0)
        return TFVK_OK;
    TRY(check_utf8(part, err));
    if (t->subwords) {
        if (!t->encoder && !(t->encoder = encoder_create(t->subwords)))
            return FAIL_MEMORY(err);
        return encoder_run(t->encoder, text, part.follows_a_cut ? AT_CUT : AT_START, ids, err);
    }
    const uint8_t *zero = memchr(text.data, 0, text.size);
    if (zero)
        return FAIL_INPUT(err,
                          "%s has a zero byte, so this is not UTF-8 text; save it as UTF-8, "
                          "or use --tokenizer byte",
                          place_in(part, zero).text);
    return t->kind == BY_WORD ? encode_words(t, text, ids, err)
                              : encode_characters(t, part, ids, err);
}

tfvk_status tokenizer_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    return tokenizer_encode_part(t, (text_part){.text = text}, ids, err);
}

bool tokenizer_includes(const tokenizer *t, const tokenizer *other)
{
    bool agrees = t->kind == other->kind && tokenizer_size(t) >= tokenizer_size(other);
    for (uint32_t id = 0; agrees && id < tokenizer_size(other); id++)
        agrees = bytes_equal(tokenizer_spelling(t, id), tokenizer_spelling(other, id));
    return agrees;
}

// What WordPiece puts first is for masked models.
static id_list opening_of(const tokenizer *t)
{
    return t->kind == BY_BPE ? t->subwords->opening : (id_list){0};
}

uint32_t tokenizer_opening(const tokenizer *t)
{
    const id_list opening = opening_of(t);
    return opening.count == 1 ? *opening.items : NO_TOKEN;
}

tfvk_status tokenizer_encode_opened(tokenizer *t, text_part part, id_list *ids, tfvk_error *err)
{
    const id_list opening = opening_of(t);
    TRY(tokenizer_open_text(t, ids, err));
    const size_t first = ids->count;
    TRY(tokenizer_encode_part(t, part, ids, err));
    if (opening.count && ids->count - first >= opening.count &&
        !memcmp(ids->items + first, opening.items, opening.count * sizeof *ids->items)) {
        memmove(ids->items + first - opening.count, ids->items + first,
                (ids->count - first) * sizeof *ids->items);
        ids->count -= opening.count;
    }
    return TFVK_OK;
}

tfvk_status tokenizer_open_text(const tokenizer *t, id_list *ids, tfvk_error *err)
{
    const id_list opening = opening_of(t);
    return ids_append(ids, &opening, 0, opening.count, err);
}

static tfvk_status append_piece(void *context, bytes piece, place where, tfvk_error *err)
{
    (void)where;
    growing_text *text = context;
    text->in_line = piece.size ? piece.data[piece.size - 1] != '\n' : text->in_line;
    return buffer_append(&text->bytes, piece, err);
}

tfvk_status tokenizer_decode(const tokenizer *t, uint32_t id, growing_text *text, tfvk_error *err)
{
    const place where = text->has_begun ? FURTHER_ON : AT_START;
    const bytes token = tokenizer_spelling(t, id);
    text->has_begun = true;
    if (t->subwords) {
        stage_runner decoder = {
            .stages = &t->subwords->decoder, .take = append_piece, .context = text};
        const bytes normalized = t->subwords->normalized[id];
        const tfvk_status status =
            stages_run(&decoder, normalized.data ? normalized : token, where, err);
        stage_runner_free(&decoder);
        return status;
    }
    if (t->kind == BY_WORD && id == tokenizer_role(t, ROLE_END))
        return append_piece(text, bytes_of("\n"), where, err);
    if (t->kind == BY_WORD && text->in_line)
        TRY(append_piece(text, bytes_of(" "), where, err));
    return append_piece(text, token, where, err);
}

void tokenizer_free(tokenizer *t)
{
    encoder_free(t->encoder);
    subwords_release(t->subwords);
    vocabulary_free(&t->vocabulary);
    *t = (tokenizer){0};
}
