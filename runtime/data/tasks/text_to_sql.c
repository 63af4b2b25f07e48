#include "data/tasks/published.h"
#include "io/json.h"

enum { MAX_ROW_BYTES = 1 << 16 };

static tfvk_status add_word(buffer *text, bytes word, tfvk_error *err)
{
    if (text->size + word.size > MAX_ROW_BYTES)
        return FAIL_INPUT(err, "a question or a query is longer than %d bytes", MAX_ROW_BYTES);
    TRY(word.size && text->size ? buffer_append(text, bytes_of(" "), err) : TFVK_OK);
    return buffer_append(text, word, err);
}

// A sentence leaves a variable empty where only the query has it.
static const char *value_of(bytes name, const json_t *query, const json_t *sentence)
{
    const char *own = json_string_value(json_object_getn(json_object_get(sentence, "variables"),
                                                         (const char *)name.data, name.size));
    JSON_EACH (variable, json_object_get(query, "variables"))
        if ((!own || !*own) && bytes_equal(name, bytes_of(json_text_at(variable, "name"))))
            own = json_text_at(variable, "example");
    return own;
}

// Quotes become words of their own, so that a value is the same word in the query as in the
// question.
static tfvk_status fill_in(const char *text, const json_t *query, const json_t *sentence,
                           buffer *out, tfvk_error *err)
{
    out->size = 0;
    while (*(text += strspn(text, " \t\r\n"))) {
        const bytes word = {(const uint8_t *)text, MAX(strcspn(text, " \t\r\n\"%"), 1)};
        const char *value = value_of(word, query, sentence);
        if (value && strpbrk(value, "\t\r\n"))
            return FAIL_INPUT(err, "the value of %.*s has a tab or a line break",
                              BYTES_PRINTED(word));
        TRY(add_word(out, value ? bytes_of(value) : word, err));
        text += word.size;
    }
    return out->size ? TFVK_OK : FAIL_INPUT(err, "it lacks its sql, or a sentence's text");
}

static tfvk_status add_query(const json_t *query, bool by_query, buffer row[2], pair_tables *out,
                             tfvk_error *err)
{
    const char *sql = json_string_value(json_array_get(json_object_get(query, "sql"), 0));
    if (!json_array_size(json_object_get(query, "sentences")))
        return FAIL_INPUT(err, "it has no sentences");
    JSON_EACH (sentence, json_object_get(query, "sentences")) {
        const char *key = by_query ? "query-split" : "question-split";
        uint32_t which;
        TRY_IN(parse_choice(json_text_at(by_query ? query : sentence, key), "train|dev|test",
                            &which, err),
               err, "%s", key);
        TRY(fill_in(json_text_at(sentence, "text"), query, sentence, &row[0], err));
        TRY(fill_in(sql ? sql : "", query, sentence, &row[1], err));
        TRY(add_table_row(out, by_query && which == SPLIT_TEST ? SPLIT_GEN : which,
                          buffer_bytes(&row[0]), buffer_bytes(&row[1]), err));
    }
    return TFVK_OK;
}

tfvk_status read_text_to_sql(const char *file, bool by_query, pair_tables *out, tfvk_error *err)
{
    json_t *queries;
    TRY(json_read_array(file, &queries, err));
    buffer row[2] = {0};
    tfvk_status status = TFVK_OK;
    for (size_t i = 0; status == TFVK_OK && i < json_array_size(queries); i++)
        if ((status = add_query(json_array_get(queries, i), by_query, row, out, err)) != TFVK_OK)
            error_prefix(err, "%s: query %zu", file, i + 1);
    buffer_free(&row[0]);
    buffer_free(&row[1]);
    json_decref(queries);
    return status;
}
