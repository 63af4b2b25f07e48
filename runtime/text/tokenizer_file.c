// Reading and writing tokenizers: tfvk's own tokenizer.json, and Hugging Face's files.
#include "base/folder.h"
#include "base/text.h"
#include "io/hub.h"
#include "io/text_stream.h"
#include "io/token_file.h"
#include "text/sources.h"
#include "text/subwords.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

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

// A file that tfvk 0.1 made from a vocab.txt has no decoder.
static void supply_decoder(json_t *source)
{
    if (!json_object_get(source, "decoder") &&
        !strcmp(json_text_at(json_object_get(source, "model"), "type"), "WordPiece"))
        json_object_set_new(
            source, "decoder",
            json_pack("{s:s, s:s, s:b}", "type", "WordPiece", "prefix", "##", "cleanup", true));
}

tfvk_status tokenizer_parse(json_t *source, json_t *config, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){0};
    if (!strcmp(json_text_at(source, "format"), "tfvk"))
        return parse_plain(source, out, err);
    supply_decoder(source);
    apply_tokenizer_config(config, source);
    TRY(subwords_parse(source, config, &out->subwords, err));
    out->kind = out->subwords->kind;
    return TFVK_OK;
}

static path beside(const char *file, const char *name)
{
    return path_format("%s/%s", folder_of(file).text, name);
}

static tfvk_status read_json(const char *name, json_t **out, tfvk_error *err)
{
    input_file file;
    TRY(file_open_within(name, MAX_JSON_BYTES, &file, err));
    const tfvk_status status = json_parse_with_zeros(file.content, out, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name);
    return TFVK_OK;
}

// merges.txt, if there is a vocab.json; otherwise vocab.txt.
static tfvk_status source_from_lines(text_stream *lines, json_t *vocab, const json_t *config,
                                     json_t **out, tfvk_error *err)
{
    TRY(text_stream_fill(lines, MAX_JSON_BYTES, err));
    if (!lines->has_ended)
        return FAIL_INPUT(err, "it is larger than the limit of %s",
                          text_bytes(MAX_JSON_BYTES).text);
    const bytes text = buffer_bytes(&lines->text);
    TRY(check_utf8((text_part){.text = text}, err));
    return vocab ? bpe_source(vocab, text, config, out, err)
                 : wordpiece_source(text, config, out, err);
}

static tfvk_status read_source(const char *file, const json_t *config, json_t **out,
                               tfvk_error *err)
{
    const bool is_list = text_ends_in_any_case(file, ".txt");
    if (!is_list && !text_ends_in_any_case(file, "vocab.json"))
        return read_json(file, out, err);
    json_t *vocab = NULL;
    TRY(is_list ? TFVK_OK : read_json(file, &vocab, err));
    const path list = is_list ? path_format("%s", file) : beside(file, "merges.txt");
    text_stream lines;
    tfvk_status status = text_stream_open(list.text, true, &lines, err);
    if (status == TFVK_OK &&
        (status = source_from_lines(&lines, vocab, config, out, err)) != TFVK_OK)
        error_prefix(err, "%s", list.text);
    text_stream_close(&lines);
    json_decref(vocab);
    return status;
}

static tfvk_status read_files(const char *file, tokenizer *out, tfvk_error *err)
{
    json_t *source = NULL, *config = NULL;
    tfvk_status status = read_tokenizer_config(folder_of(file).text, &config, err);
    if (status == TFVK_OK)
        status = read_source(file, config, &source, err);
    if (status == TFVK_OK && (status = tokenizer_parse(source, config, out, err)) != TFVK_OK)
        error_prefix(err, "%s", file);
    json_decref(source);
    json_decref(config);
    return status;
}

static tfvk_status read_from_token_file(const char *name, tokenizer *out, tfvk_error *err)
{
    token_file file;
    tfvk_status status = token_file_open(name, 0, &file, err);
    if (status == TFVK_OK)
        status = file.tokenizer.size
                     ? tokenizer_unpack(file.tokenizer, out, err)
                     : FAIL_INPUT(err, "%s holds only ids, without their tokenizer", name);
    file_close(&file.file);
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
    if (text_ends_in_any_case(name, ".bin"))
        return read_from_token_file(name, out, err);
    path found;
    TRY(hub_resolve(name, &found, err));
    const path file = is_folder(found.text)                       ? file_in(found.text)
                      : text_ends_in_any_case(name, "merges.txt") ? beside(name, "vocab.json")
                                                                  : found;
    if (!*file.text && path_exists(path_format("%s/tokenizer.model", found.text).text))
        return FAIL_INPUT(err,
                          "%s has only SentencePiece's tokenizer.model; tfvk needs the "
                          "tokenizer.json that transformers saves from it",
                          name);
    if (!path_exists(file.text))
        return FAIL_INPUT(err,
                          "'%s' is no tokenizer; give byte, char, word, or the path of a "
                          "tokenizer.json, a vocab.json or their folder",
                          name);
    return read_files(file.text, out, err);
}

// ---- Writing -----------------------------------------------------------------------------------

// NULL if memory runs out.
static json_t *plain_json(const tokenizer *t)
{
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

// Releases the value.
static tfvk_status write_into(const char *folder, const char *name, json_t *value, tfvk_error *err)
{
    const tfvk_status status = json_write_file(path_format("%s/%s", folder, name).text, value, err);
    json_decref(value);
    return status;
}

tfvk_status tokenizer_write(const tokenizer *t, const char *folder, tfvk_error *err)
{
    const subwords *s = t->subwords;
    if (!s)
        return write_into(folder, "tokenizer.json", plain_json(t), err);
    TRY(file_write(path_format("%s/tokenizer.json", folder).text, bytes_of(s->source), err));
    return s->config ? write_into(folder, "tokenizer_config.json", json_incref(s->config), err)
                     : TFVK_OK;
}

json_t *tokenizer_config(const tokenizer *t)
{
    return t->subwords ? t->subwords->config : NULL;
}

const char *tokenizer_class(const tokenizer *t)
{
    return json_text_at(tokenizer_config(t), "tokenizer_class");
}

// Releases the value.
static tfvk_status append_json(json_t *value, buffer *out, tfvk_error *err)
{
    char *text = json_dumps(value, JSON_COMPACT);
    const tfvk_status status = text ? buffer_append(out, bytes_of(text), err) : FAIL_MEMORY(err);
    free(text);
    json_decref(value);
    return status;
}

tfvk_status tokenizer_pack(const tokenizer *t, buffer *out, tfvk_error *err)
{
    const subwords *s = t->subwords;
    TRY(buffer_append(out, bytes_of("{\"tokenizer\":"), err));
    TRY(s ? buffer_append(out, bytes_of(s->source), err) : append_json(plain_json(t), out, err));
    if (s && s->config) {
        TRY(buffer_append(out, bytes_of(",\"config\":"), err));
        TRY(append_json(json_incref(s->config), out, err));
    }
    return buffer_append(out, bytes_of("}"), err);
}

tfvk_status tokenizer_unpack(bytes packed, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){0};
    json_t *both;
    TRY(json_parse_with_zeros(packed, &both, err));
    const tfvk_status status = tokenizer_parse(json_object_get(both, "tokenizer"),
                                               json_object_get(both, "config"), out, err);
    json_decref(both);
    return status;
}

tfvk_status tokenizer_copy(const tokenizer *t, tokenizer *out, tfvk_error *err)
{
    *out = (tokenizer){.kind = t->kind, .subwords = t->subwords};
    if (t->subwords)
        t->subwords->users++;
    LIST_EACH (token, t->vocabulary.tokens)
        TRY(vocabulary_append(&out->vocabulary, *token, err));
    return TFVK_OK;
}
