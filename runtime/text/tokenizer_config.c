// tokenizer_config.json, and the smaller files that transformers saves beside it.
#include "base/folder.h"
#include "io/encoding.h"
#include "text/sources.h"

#include <stdlib.h>

// ---- Reading -----------------------------------------------------------------------------------

static json_t *added_token_json(bytes content, bool is_special)
{
    return json_pack("{s:s#, s:b, s:b, s:b, s:b, s:b}", "content", content.data, (int)content.size,
                     "single_word", false, "lstrip", false, "rstrip", false, "normalized",
                     !is_special, "special", is_special);
}

bytes token_content(const json_t *token)
{
    return json_as_bytes(json_is_object(token) ? json_object_get(token, "content") : token);
}

// The tokens that a config calls special: each bos_token and the like, and then its lists.
static json_t *special_tokens(const json_t *config)
{
    static const char *const usual[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};
    static const char *const lists[] = {"additional_special_tokens", "extra_special_tokens"};
    json_t *found = json_array(), *value;
    const char *key;
    ARRAY_EACH (name, usual, COUNT_OF(usual))
        json_array_append(found, json_object_get(config, *name));
    json_object_foreach ((json_t *)config, key, value)
        if (text_ends_with(key, "_token") && token_content(value).size)
            json_array_append(found, value);
    ARRAY_EACH (name, lists, COUNT_OF(lists)) {
        json_array_extend(found, json_object_get(config, *name));
        json_object_foreach (json_object_get(config, *name), key, value)
            json_array_append(found, value);
    }
    return found;
}

// Before added_tokens_decoder, two files held what it does.
static void take_older_files(json_t *special, json_t *added, json_t *config)
{
    json_object_update(config, special);
    json_t *named = special_tokens(config), *by_id = json_object(), *id;
    const char *content;
    json_object_foreach (added, content, id) {
        json_t *token = added_token_json(bytes_of(content), false);
        JSON_EACH (other, named) {
            if (bytes_equal(token_content(other), bytes_of(content))) {
                json_object_update_new(token, added_token_json(bytes_of(content), true));
                json_object_update_existing(token, other);
            }
        }
        json_object_set_new(by_id, json_brief(id).text, token);
    }
    if (added)
        json_object_set(config, "added_tokens_decoder", by_id);
    json_decref(by_id);
    json_decref(named);
}

static tfvk_status read_older_files(const char *folder, json_t *config, tfvk_error *err)
{
    json_t *special = NULL, *added = NULL;
    tfvk_status status =
        json_read_if_there(path_format("%s/special_tokens_map.json", folder).text, &special, err);
    if (status == TFVK_OK)
        status = json_read_if_there(path_format("%s/added_tokens.json", folder).text, &added, err);
    take_older_files(special, added, config);
    json_decref(special);
    json_decref(added);
    return status;
}

static tfvk_status add_chat_template(const char *file_name, bytes name, json_t *list,
                                     tfvk_error *err)
{
    input_file file;
    TRY(file_open_within(file_name, MIB, &file, err));
    json_array_append_new(list, json_pack("{s:o, s:o}", "name", json_bytes(name), "template",
                                          json_bytes(file.content)));
    file_close(&file);
    return TFVK_OK;
}

static tfvk_status list_chat_templates(const char *folder, arena *memory, json_t *list,
                                       tfvk_error *err)
{
    const path usual = path_format("%s/chat_template.jinja", folder);
    name_list others = {0};
    TRY(path_exists(usual.text) ? add_chat_template(usual.text, bytes_of("default"), list, err)
                                : TFVK_OK);
    TRY(folder_list(memory, path_format("%s/additional_chat_templates", folder).text, ".jinja",
                    &others, err));
    LIST_EACH (file, others) {
        const bytes name = bytes_of(own_name(*file));
        TRY(add_chat_template(*file, bytes_first(name, name.size - strlen(".jinja")), list, err));
    }
    return TFVK_OK;
}

// They go into the config, where transformers reads them too: one as a text, and several as a list.
static tfvk_status read_chat_templates(const char *folder, json_t *config, tfvk_error *err)
{
    arena memory = {0};
    json_t *list = json_array();
    const tfvk_status status = list_chat_templates(folder, &memory, list, err);
    const json_t *first = json_array_get(list, 0);
    const bool is_alone =
        json_array_size(list) == 1 && !strcmp(json_text_at(first, "name"), "default");
    if (first)
        json_object_set(config, "chat_template",
                        is_alone ? json_object_get(first, "template") : list);
    json_decref(list);
    arena_free(&memory);
    return status;
}

tfvk_status read_tokenizer_config(const char *folder, json_t **out, tfvk_error *err)
{
    TRY(json_read_if_there(path_format("%s/tokenizer_config.json", folder).text, out, err));
    if (!*out && !(*out = json_object()))
        return FAIL_MEMORY(err);
    if (!json_object_get(*out, "added_tokens_decoder"))
        TRY(read_older_files(folder, *out, err));
    TRY(read_chat_templates(folder, *out, err));

    // It stands for no limit, and only an integer of any size could be written back.
    if (json_is_real(json_object_get(*out, "model_max_length")))
        json_object_del(*out, "model_max_length");
    if (json_object_size(*out) == 0) {
        json_decref(*out);
        *out = NULL;
    }
    return TFVK_OK;
}

// ---- Applying ----------------------------------------------------------------------------------

// The added tokens of a tokenizer.json, by their text.
typedef struct added_index {
    json_t *source, *entries;
    json_int_t next_id;
} added_index;

static added_index index_added(json_t *source)
{
    added_index index = {.source = source,
                         .entries = json_object(),
                         .next_id =
                             (json_int_t)json_object_size(json_at_path(source, "model.vocab"))};
    if (!json_is_array(json_object_get(source, "added_tokens")))
        json_object_set_new(source, "added_tokens", json_array());
    JSON_EACH (entry, json_object_get(source, "added_tokens")) {
        const json_int_t id = json_integer_value(json_object_get(entry, "id"));
        json_object_set(index.entries, json_text_at(entry, "content"), entry);
        index.next_id = MAX(index.next_id, MIN(id, MAX_TOKENS) + 1);
    }
    return index;
}

// With `replaces`, a token that is there already takes these flags.
static void add_token(added_index *index, const json_t *token, bool replaces)
{
    const bytes content = token_content(token);
    const char *name = (const char *)content.data;
    json_t *entry = json_object_get(index->entries, name);
    if (!content.size || (entry && !replaces))
        return;
    if (!entry) {
        json_t *known = json_object_get(json_at_path(index->source, "model.vocab"), name);
        entry =
            json_pack("{s:o}", "id", known ? json_incref(known) : json_integer(index->next_id++));
        json_object_update_new(entry, added_token_json(content, true));
        json_array_append(json_object_get(index->source, "added_tokens"), entry);
        json_object_set_new(index->entries, name, entry);
    }
    json_object_update_existing(entry, (json_t *)token);
}

void add_special_token(json_t *source, const json_t *token)
{
    added_index index = index_added(source);
    add_token(&index, token, false);
    json_decref(index.entries);
}

static int compare_numerals(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    return strlen(first) == strlen(second)  ? strcmp(first, second)
           : strlen(first) < strlen(second) ? -1
                                            : 1;
}

static void add_in_order_of_ids(added_index *index, json_t *by_id)
{
    const char **ids = (const char **)calloc(json_object_size(by_id) + 1, sizeof *ids), *id;
    size_t count = 0;
    json_t *token;
    if (!ids)
        return;
    json_object_foreach (by_id, id, token)
        ids[count++] = id;
    qsort((void *)ids, count, sizeof *ids, compare_numerals);
    for (size_t i = 0; i < count; i++)
        add_token(index, json_object_get(by_id, ids[i]), true);
    free((void *)ids);
}

static void override(const json_t *config, const char *key, json_t *part, const char *type,
                     const char *own_key)
{
    json_t *value = json_object_get(config, key);
    if (json_is_boolean(value) && !strcmp(json_text_at(part, "type"), type))
        json_object_set(part, own_key, value);
}

void apply_tokenizer_config(const json_t *config, json_t *source)
{
    json_t *normalizer = json_object_get(source, "normalizer"),
           *pre_tokenizer = json_object_get(source, "pre_tokenizer");
    override(config, "do_lower_case", normalizer, "BertNormalizer", "lowercase");
    override(config, "strip_accents", normalizer, "BertNormalizer", "strip_accents");
    override(config, "tokenize_chinese_chars", normalizer, "BertNormalizer",
             "handle_chinese_chars");
    override(config, "add_prefix_space", pre_tokenizer, "ByteLevel", "add_prefix_space");
    if (!json_switch_at(config, "add_prefix_space", true) &&
        !strcmp(json_text_at(pre_tokenizer, "type"), "Metaspace"))
        json_object_set_new(pre_tokenizer, "prepend_scheme", json_string("never"));

    added_index index = index_added(source);
    add_in_order_of_ids(&index, json_object_get(config, "added_tokens_decoder"));
    json_t *named = special_tokens(config);
    JSON_EACH (token, named)
        add_token(&index, token, false);
    json_decref(named);
    json_decref(index.entries);
}
