// Reading and writing tokenizers: tfvk's own tokenizer.json, and Hugging Face's files.
#include "base/folder.h"
#include "base/text.h"
#include "io/encoding.h"
#include "text/subwords.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MAX_ADDED_TOKENS = 1024 };

static tfvk_status start_plain(tokenizer_kind kind, tokenizer *out, tfvk_error *err)
{
    out->kind = kind;
    for (int byte = 0; kind == BY_BYTE && byte <= UINT8_MAX; byte++)
        TRY(vocabulary_append(&out->vocabulary, (bytes){&(uint8_t){(uint8_t)byte}, 1}, err));
    return TFVK_OK;
}

static tfvk_status parse_plain(const json_t *source, tokenizer *out, tfvk_error *err)
{
    uint32_t kind;
    TRY(json_check_version(source, FORMAT_VERSION, err));
    TRY_IN(parse_choice(json_text_at(source, "kind"), PLAIN_TOKENIZER_NAMES, &kind, err), err,
           "kind");
    TRY(start_plain(kind, out, err));
    size_t i;
    const json_t *token;
    json_array_foreach (json_object_get(source, "tokens"), i, token) {
        if (!json_string_length(token))
            return FAIL_INPUT(err, "token %zu is not text", i);
        TRY(vocabulary_append(&out->vocabulary, bytes_of(json_string_value(token)), err));
    }
    return tokenizer_size(out) ? TFVK_OK : FAIL_INPUT(err, "it has no tokens");
}

static tfvk_status append_in_order(const char **names, size_t count,
                                   size_t (*decode)(uint8_t *, size_t), tokenizer *t,
                                   tfvk_error *err)
{
    for (size_t id = 0; id < count; id++) {
        uint8_t *copy = (uint8_t *)strdup(names[id]);
        const size_t size = strlen(names[id]);
        const tfvk_status status =
            copy ? vocabulary_append(&t->vocabulary,
                                     (bytes){copy, decode ? decode(copy, size) : size}, err)
                 : FAIL_MEMORY(err);
        free(copy);
        TRY(status);
    }
    return TFVK_OK;
}

tfvk_status read_vocab(const json_t *vocab, size_t (*decode)(uint8_t *text, size_t size),
                       tokenizer *t, tfvk_error *err)
{
    const size_t count = json_object_size(vocab);
    const char **names = ARENA_NEW(&t->vocabulary.memory, const char *, count);
    if (!names)
        return FAIL_MEMORY(err);
    const char *name;
    json_t *id;
    json_object_foreach ((json_t *)vocab, name, id) {
        const uint64_t index = (uint64_t)json_integer_value(id);
        if (!json_is_integer(id) || index >= count || names[index])
            return FAIL_INPUT(err, "the id of '%s' is taken, or is not from 0 to %zu", name,
                              count - 1);
        names[index] = name;
    }
    return count ? append_in_order(names, count, decode, t, err)
                 : FAIL_INPUT(err, "it has no vocabulary");
}

static tfvk_status parse_added(const json_t *added, tokenizer *t, tfvk_error *err)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (added, i, entry) {
        const char *content = json_text_at(entry, "content");
        uint32_t id;
        if (!*content || i == MAX_ADDED_TOKENS)
            return FAIL_INPUT(err, "added token %zu is empty, or past the limit of %d", i,
                              MAX_ADDED_TOKENS);
        if (json_is_true(json_object_get(entry, "lstrip")) ||
            json_is_true(json_object_get(entry, "rstrip")) ||
            json_is_true(json_object_get(entry, "single_word")))
            return FAIL_INPUT(
                err,
                "added token '%s' sets lstrip, rstrip or single_word, which tfvk does not support",
                content);
        TRY(vocabulary_learn(&t->vocabulary, bytes_of(content), &id, err));
        if (id != json_number_at(entry, "id"))
            return FAIL_INPUT(
                err, "the id of added token '%s' is not the vocabulary's, nor the next after it",
                content);
        if (!LIST_PUSH(&t->vocabulary.memory, t->added, id))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status tokenizer_parse(json_t *source, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){0};
    if (!strcmp(json_text_at(source, "format"), "tfvk"))
        return parse_plain(source, out, err);

    // Older files do not name their model's type.
    const json_t *body = json_object_get(source, "model");
    const char *type = json_text_at(body, "type");
    type = *type                                               ? type
           : json_object_get(body, "merges")                   ? "BPE"
           : json_object_get(body, "max_input_chars_per_word") ? "WordPiece"
                                                               : "missing";
    if (strcmp(type, "BPE") != 0 && strcmp(type, "WordPiece") != 0)
        return FAIL_INPUT(err, "its model is %s; tfvk reads byte-level BPE and WordPiece", type);
    out->kind = strcmp(type, "BPE") ? BY_WORDPIECE : BY_BPE;
    out->source = json_incref(source);
    TRY((out->kind == BY_BPE ? bpe_parse : wordpiece_parse)(source, out, err));
    return parse_added(json_object_get(source, "added_tokens"), out, err);
}

json_t *added_token_json(const char *content, json_t *id)
{
    return json_pack("{s:O, s:s, s:b, s:b, s:b, s:b, s:b}", "id", id, "content", content,
                     "single_word", false, "lstrip", false, "rstrip", false, "normalized", false,
                     "special", true);
}

static path beside(const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    return path_format("%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}

static tfvk_status read_source(const char *file, json_t **out, tfvk_error *err)
{
    const bool is_list = text_ends_with(file, ".txt");
    json_t *first = NULL;
    tfvk_status status = TFVK_OK;
    if (!is_list || path_exists(beside(file, "tokenizer_config.json").text))
        TRY(json_read_file(is_list ? beside(file, "tokenizer_config.json").text : file, &first,
                           err));
    if (!is_list && !text_ends_with(file, "vocab.json")) {
        *out = first;
        return TFVK_OK;
    }

    const path list = is_list ? path_format("%s", file) : beside(file, "merges.txt");
    text_file lines;
    if ((status = text_file_open(list.text, true, &lines, err)) == TFVK_OK &&
        (status = is_list ? wordpiece_source(lines.text, first, out, err)
                          : bpe_source(first, lines.text, out, err)) != TFVK_OK)
        error_prefix(err, "%s", list.text);
    text_file_close(&lines);
    json_decref(first);
    return status;
}

static path file_in(const char *folder)
{
    static const char *const names[] = {"tokenizer.json", "vocab.json", "vocab.txt"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (path_exists(path_format("%s/%s", folder, names[i]).text))
            return path_format("%s/%s", folder, names[i]);
    return (path){""};
}

bool folder_has_tokenizer(const char *folder)
{
    return *file_in(folder).text;
}

tfvk_status tokenizer_open(const char *name, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){.learns = true};
    uint32_t kind, id;
    if (parse_choice(name, PLAIN_TOKENIZER_NAMES, &kind, err) == TFVK_OK) {
        TRY(start_plain(kind, out, err));
        for (token_role role = ROLE_END; kind == BY_WORD && role <= ROLE_UNKNOWN; role++)
            TRY(tokenizer_require(out, role, &id, err));
        return TFVK_OK;
    }
    const path file = is_folder(name)                      ? file_in(name)
                      : text_ends_with(name, "merges.txt") ? beside(name, "vocab.json")
                                                           : path_format("%s", name);
    if (!path_exists(file.text))
        return FAIL_INPUT(err,
                          "'%s' is no tokenizer; give byte, char, word, or the path of a "
                          "tokenizer.json, a vocab.json or their folder",
                          name);
    json_t *source = NULL;
    tfvk_status status = read_source(file.text, &source, err);
    if (status == TFVK_OK && (status = tokenizer_parse(source, out, err)) != TFVK_OK)
        error_prefix(err, "%s", file.text);
    json_decref(source);
    return status;
}

// NULL if memory runs out.
static json_t *tokenizer_json(const tokenizer *t)
{
    if (t->source)
        return json_incref(t->source);
    json_t *tokens = json_array();
    bool listed = true;
    for (uint32_t id = t->kind == BY_BYTE ? UINT8_MAX + 1 : 0; id < tokenizer_size(t); id++) {
        const bytes token = t->vocabulary.tokens.items[id];
        listed &=
            json_array_append_new(tokens, json_stringn((const char *)token.data, token.size)) == 0;
    }
    json_t *source =
        json_pack("{s:s, s:i, s:s, s:o}", "format", "tfvk", "format_version", FORMAT_VERSION,
                  "kind", choice_name(PLAIN_TOKENIZER_NAMES, t->kind).text, "tokens", tokens);
    if (!listed)
        json_decref(source);
    return listed ? source : NULL;
}

tfvk_status tokenizer_write(const tokenizer *t, const char *file, tfvk_error *err)
{
    json_t *source = tokenizer_json(t);
    const tfvk_status status = json_write_file(file, source, err);
    json_decref(source);
    return status;
}

tfvk_status tokenizer_copy(const tokenizer *t, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){0};
    json_t *source = tokenizer_json(t);
    const tfvk_status status = source ? tokenizer_parse(source, out, err) : FAIL_MEMORY(err);
    json_decref(source);
    return status;
}
