// Reading a tokenizer.json.
#include "text/subwords.h"

#include "io/encoding.h"
#include "text/sources.h"

#include <stdlib.h>

enum { MAX_ADDED_TOKENS = 1 << 16, MAX_ADDED_BYTES = 1024, MAX_WORDPIECE_WORD = 1000 };

static tfvk_status read_vocab(json_t *vocab, subwords *s, arena *scratch, tfvk_error *err)
{
    const char *name;
    size_t length, count = 0;
    json_t *id;
    json_object_foreach (vocab, name, id) {
        if (!json_is_integer(id) || (uint64_t)json_integer_value(id) >= MAX_TOKENS)
            return FAIL_INPUT(err, "the id of '%s' is not from 0 to %d", name, MAX_TOKENS - 1);
        count = MAX(count, (size_t)json_integer_value(id) + 1);
    }
    bytes *names = ARENA_NEW(scratch, bytes, count);
    if (!names)
        return FAIL_MEMORY(err);
    json_object_keylen_foreach (vocab, name, length, id) {
        bytes *slot = &names[json_integer_value(id)];
        if (slot->data)
            return FAIL_INPUT(err, "'%s' and '%.*s' have the same id", name, BYTES_PRINTED(*slot));
        *slot = (bytes){(const uint8_t *)name, length};
    }
    ARRAY_EACH (token, names, count)
        TRY(vocabulary_append(&s->vocabulary, *token, err));
    return count ? TFVK_OK : FAIL_INPUT(err, "it has no vocabulary");
}

static tfvk_status keep(subwords *s, const json_t *text, bytes *out, tfvk_error *err)
{
    *out = json_as_bytes(text);
    return (out->data = arena_copy(&s->memory, out->data, out->size)) ? TFVK_OK : FAIL_MEMORY(err);
}

// Older files do not name it.
static const char *model_type(const json_t *model)
{
    const char *type = json_text_at(model, "type");
    return *type                                                ? type
           : json_object_get(model, "merges")                   ? "BPE"
           : json_object_get(model, "max_input_chars_per_word") ? "WordPiece"
           : json_is_array(json_object_get(model, "vocab"))     ? "Unigram"
                                                                : "missing";
}

static tfvk_status read_model(const json_t *model, subwords *s, arena *scratch, tfvk_error *err)
{
    const char *type = model_type(model);
    if (!is_choice(type, "BPE|WordPiece|WordLevel"))
        return FAIL_INPUT(err, "its model is %s; tfvk reads BPE, WordPiece and WordLevel", type);
    s->kind = strcmp(type, "BPE") ? BY_WORDPIECE : BY_BPE;
    TRY(read_vocab(json_object_get(model, "vocab"), s, scratch, err));
    TRY(keep(s, json_object_get(model, "continuing_subword_prefix"), &s->prefix, err));
    TRY(keep(s, json_object_get(model, "end_of_word_suffix"), &s->suffix, err));
    const bytes unknown = json_as_bytes(json_object_get(model, "unk_token"));
    s->roles[ROLE_UNKNOWN] = unknown.size ? vocabulary_find(&s->vocabulary, unknown) : NO_TOKEN;
    if (s->kind == BY_BPE)
        return bpe_parse(model, s, err);

    // WordLevel is WordPiece that cuts no word.
    s->tries_whole_words = !strcmp(type, "WordLevel");
    const double longest =
        s->tries_whole_words ? 0 : json_number_at(model, "max_input_chars_per_word");
    if (!(longest >= 0 && longest <= MAX_WORDPIECE_WORD))
        return FAIL_INPUT(err, "its max_input_chars_per_word is not from 0 to %d",
                          MAX_WORDPIECE_WORD);
    s->longest_word = (size_t)longest;
    return s->roles[ROLE_UNKNOWN] == NO_TOKEN
               ? FAIL_INPUT(err, "the tokenizer has no token for unknown words")
               : TFVK_OK;
}

// ---- Added tokens ------------------------------------------------------------------------------

typedef struct insertion {
    subwords *subwords;
    uint32_t id;
    added_token token;
} insertion;

static tfvk_status insert_piece(void *context, bytes text, place where, tfvk_error *err)
{
    (void)where;
    const insertion *next = context;
    subwords *s = next->subwords;
    s->normalized[next->id] = (bytes){arena_copy(&s->memory, text.data, text.size), text.size};
    return added_tokens_insert(&s->added_once_normalized, text, next->token, err);
}

static tfvk_status insert_added(const json_t *entry, bytes content, uint32_t id, subwords *s,
                                tfvk_error *err)
{
    const bool is_special = json_switch_at(entry, "special", false),
               is_split = is_special && json_switch_at(s->config, "split_special_tokens", false);
    const added_token token = {.id = is_split ? NO_TOKEN : id,
                               .lstrip = json_switch_at(entry, "lstrip", false),
                               .rstrip = json_switch_at(entry, "rstrip", false),
                               .single_word = json_switch_at(entry, "single_word", false)};
    if (!json_switch_at(entry, "normalized", !is_special))
        return added_tokens_insert(&s->added, content, token, err);
    stage_runner normalizer = {.stages = &s->normalizer,
                               .take = insert_piece,
                               .context = &(insertion){.subwords = s, .id = id, .token = token}};
    const tfvk_status status = stages_run(&normalizer, content, AT_START, err);
    stage_runner_free(&normalizer);
    return status;
}

// One that the vocabulary lacks takes the next id, whatever the file says, as in `tokenizers`.
static tfvk_status read_added(const json_t *added, size_t model_size, subwords *s, tfvk_error *err)
{
    if (json_array_size(added) > MAX_ADDED_TOKENS)
        return FAIL_INPUT(err, "it has more than %d added tokens", MAX_ADDED_TOKENS);
    s->size = (uint32_t)s->vocabulary.tokens.count;
    s->spellings = ARENA_NEW(&s->memory, bytes, s->size + json_array_size(added));
    s->normalized = ARENA_NEW(&s->memory, bytes, s->size + json_array_size(added));
    if (!s->spellings || !s->normalized)
        return FAIL_MEMORY(err);
    memcpy(s->spellings, s->vocabulary.tokens.items, s->size * sizeof *s->spellings);
    uint32_t next = (uint32_t)model_size;
    JSON_EACH (entry, added) {
        bytes content;
        TRY(keep(s, json_object_get(entry, "content"), &content, err));
        if (!content.size || content.size > MAX_ADDED_BYTES)
            return FAIL_INPUT(err, "added token %zu is empty, or longer than %d bytes", entry_index,
                              MAX_ADDED_BYTES);
        const uint32_t known = vocabulary_find(&s->vocabulary, content),
                       id = known == NO_TOKEN ? next : known;
        next = MAX(next, id + 1);
        s->size = MAX(s->size, id + 1);
        s->spellings[id] = content;
        TRY(insert_added(entry, content, id, s, err));
    }
    return TFVK_OK;
}

// ---- Tokens with a role ------------------------------------------------------------------------

static uint32_t spelled(const subwords *s, bytes text)
{
    for (uint32_t id = 0; text.size && id < s->size; id++)
        if (bytes_equal(s->spellings[id], text))
            return id;
    return NO_TOKEN;
}

// The one that the config names, or else the first of some usual ones, which have spaces between.
static uint32_t find_role(const subwords *s, const char *key, const char *usual)
{
    uint32_t id = spelled(s, token_content(json_object_get(s->config, key)));
    for (bytes rest = bytes_of(usual); id == NO_TOKEN && rest.size;)
        id = spelled(s, take_until(&rest, ' '));
    return id;
}

static void find_roles(subwords *s)
{
    const bool is_bpe = s->kind == BY_BPE;
    const uint32_t separator = find_role(s, "sep_token", is_bpe ? "" : "[SEP]"),
                   end = find_role(s, "eos_token",
                                   is_bpe ? "<|endoftext|> <|end_of_text|> <eos> </s>" : "");
    s->roles[ROLE_END] = end == NO_TOKEN ? separator : end;
    s->roles[ROLE_SEPARATOR] = separator == NO_TOKEN ? end : separator;
    s->roles[ROLE_MASK] = find_role(s, "mask_token", "[MASK] <mask>");
    s->roles[ROLE_START] = find_role(s, "cls_token", is_bpe ? "" : "[CLS]");
    s->roles[ROLE_BEGIN] = find_role(s, "bos_token", "");
}

static tfvk_status open_with(const json_t *id, subwords *s, tfvk_error *err)
{
    if (!json_is_integer(id) || (uint64_t)json_integer_value(id) >= s->size)
        return FAIL_INPUT(err, "it starts a text with %s, which is no token", json_brief(id).text);
    return ids_push(&s->opening, (uint32_t)json_integer_value(id), err);
}

static tfvk_status read_template(const json_t *source, subwords *s, tfvk_error *err)
{
    JSON_EACH (piece, json_object_get(source, "single")) {
        const char *name = json_string_value(json_at_path(piece, "SpecialToken.id"));
        if (!name)
            return TFVK_OK;
        const json_t *special = json_object_get(json_object_get(source, "special_tokens"), name);
        JSON_EACH (id, json_object_get(special, "ids"))
            TRY(open_with(id, s, err));
    }
    return TFVK_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static tfvk_status read_post_processor(const json_t *source, subwords *s, tfvk_error *err)
{
    const char *type = json_text_at(source, "type");
    JSON_EACH (member, json_object_get(source, "processors"))
        TRY(read_post_processor(member, s, err));
    if (is_choice(type, "BertProcessing|RobertaProcessing"))
        return open_with(json_array_get(json_object_get(source, "cls"), 1), s, err);
    if (!strcmp(type, "TemplateProcessing"))
        return read_template(source, s, err);
    return !*type || is_choice(type, "Sequence|ByteLevel")
               ? TFVK_OK
               : FAIL_INPUT(err, "%s: tfvk does not support it", type);
}

static tfvk_status read_parts(const json_t *source, subwords *s, arena *scratch, tfvk_error *err)
{
    TRY(read_model(json_object_get(source, "model"), s, scratch, err));
    TRY_IN(read_normalizer(json_object_get(source, "normalizer"), &s->normalizer, err), err,
           "normalizer");
    TRY_IN(read_pre_tokenizer(json_object_get(source, "pre_tokenizer"), &s->pre_tokenizer, err),
           err, "pre_tokenizer");
    TRY_IN(read_decoder(json_object_get(source, "decoder"), &s->decoder, err), err, "decoder");
    TRY(read_added(json_object_get(source, "added_tokens"),
                   json_object_size(json_at_path(source, "model.vocab")), s, err));
    TRY_IN(read_post_processor(json_object_get(source, "post_processor"), s, err), err,
           "post_processor");
    find_roles(s);
    return (s->source = json_dumps(source, JSON_COMPACT)) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status subwords_parse(const json_t *source, json_t *config, subwords **out, tfvk_error *err)
{
    subwords *s = *out = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    s->users = 1;
    s->config = json_incref(config);
    arena scratch = {0};
    const tfvk_status status = read_parts(source, s, &scratch, err);
    arena_free(&scratch);
    return status;
}

void subwords_release(subwords *s)
{
    if (!s || --s->users)
        return;
    vocabulary_free(&s->vocabulary);
    vocabulary_free(&s->pairs);
    ids_free(&s->opening);
    added_tokens_free(&s->added);
    added_tokens_free(&s->added_once_normalized);
    stages_free(&s->normalizer);
    stages_free(&s->pre_tokenizer);
    stages_free(&s->decoder);
    free(s->source);
    json_decref(s->config);
    arena_free(&s->memory);
    free(s);
}
