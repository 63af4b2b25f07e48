// Parsing JSON, and its files.
#include "base/buffer.h"
#include "base/folder.h"
#include "io/encoding.h"
#include "io/json.h"

#include <stdlib.h>

// Jansson takes no zero in a key, so a noncharacter stands in for it while the text is parsed.
#define ESCAPED_ZERO "\\u0000"
#define ESCAPED_STAND_IN "\\ufdd0"
#define STAND_IN "\xef\xb7\x90"

static void hide_zeros(char *text, size_t size)
{
    const bytes zero = bytes_of(ESCAPED_ZERO);
    for (size_t at = 0; at < size; at += text[at] == '\\' ? 2 : 1)
        if (bytes_start_with((bytes){(const uint8_t *)text + at, size - at}, zero))
            memcpy(text + at, ESCAPED_STAND_IN, zero.size);
}

static json_t *with_zeros(bytes text)
{
    char *restored = malloc(text.size + 1);
    size_t size = 0;
    while (restored && text.size) {
        const bool is_zero = bytes_start_with(text, bytes_of(STAND_IN));
        restored[size++] = (char)(is_zero ? 0 : *text.data);
        text = bytes_after(text, is_zero ? strlen(STAND_IN) : 1);
    }
    json_t *value = json_stringn(restored, size);
    free(restored);
    return value;
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static json_t *restore_zeros(json_t *value)
{
    if (json_is_string(value))
        return with_zeros(json_as_bytes(value));
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);
    json_t *copy = json_is_object(value) ? json_object() : json_array(), *member;
    const char *key;
    size_t i;
    json_array_foreach (value, i, member)
        json_array_append_new(copy, restore_zeros(member));
    json_object_foreach (value, key, member) {
        json_t *name = with_zeros(bytes_of(key));
        json_object_setn_new(copy, json_string_value(name), json_string_length(name),
                             restore_zeros(member));
        json_decref(name);
    }
    return copy;
}

// Python writes integers of any size. Ending one in an exponent makes it a real as large.
static bool shorten_integer(char *text, const json_error_t *problem)
{
    const bytes exponent = bytes_of("e03");
    if (json_error_code(problem) != json_error_numeric_overflow ||
        !strstr(problem->text, "integer"))
        return false;
    memcpy(text + problem->position - exponent.size, exponent.data, exponent.size);
    return true;
}

static json_t *load(arena *memory, bytes content, size_t flags, json_error_t *problem)
{
    enum { MAX_RETRIES = 16 };
    json_t *value = json_loadb((const char *)content.data, content.size, flags, problem);
    char *text = value ? NULL : arena_copy(memory, content.data, content.size);
    bool hid_zeros = false;
    for (int retries = 0; text && !value && retries < MAX_RETRIES; retries++) {
        if (json_error_code(problem) == json_error_null_byte_in_key && flags & JSON_ALLOW_NUL) {
            hide_zeros(text, content.size);
            hid_zeros = true;
        } else if (!shorten_integer(text, problem)) {
            break;
        }
        value = json_loadb(text, content.size, flags, problem);
    }
    json_t *whole = value && hid_zeros ? restore_zeros(value) : json_incref(value);
    json_decref(value);
    return whole;
}

static tfvk_status parse_as(json_type wanted, bytes content, size_t flags, json_t **out,
                            tfvk_error *err)
{
    *out = NULL;
    arena memory = {0};
    const tfvk_status status = decode_text(&memory, &content, err);
    const bool has_lines = content.size && memchr(content.data, '\n', content.size);
    json_error_t problem;
    json_t *value =
        status == TFVK_OK ? load(&memory, content, flags | JSON_REJECT_DUPLICATES, &problem) : NULL;
    arena_free(&memory);
    TRY(status);
    if (!value)
        return FAIL_INPUT(err, "not valid JSON: %s%s",
                          has_lines ? text_format("line %d: ", problem.line).text : "",
                          problem.text);
    if (json_typeof(value) != wanted) {
        json_decref(value);
        return FAIL_INPUT(err, "not a JSON %s", wanted == JSON_OBJECT ? "object" : "array");
    }
    *out = value;
    return TFVK_OK;
}

tfvk_status json_parse_object(bytes content, json_t **out, tfvk_error *err)
{
    return parse_as(JSON_OBJECT, content, 0, out, err);
}

tfvk_status json_parse_with_zeros(bytes content, json_t **out, tfvk_error *err)
{
    return parse_as(JSON_OBJECT, content, JSON_ALLOW_NUL, out, err);
}

void json_scan_byte(json_scan *scan, uint8_t next)
{
    if (!scan->is_quoted) {
        scan->depth += next == '{' || next == '[';
        scan->depth -= next == '}' || next == ']';
    }
    scan->is_quoted ^= next == '"' && !scan->is_escaped;
    scan->is_escaped = next == '\\' && !scan->is_escaped;
}

size_t json_count_objects(bytes content, size_t depth)
{
    size_t count = 0;
    json_scan scan = {0};
    ARRAY_EACH (c, content.data, content.size) {
        count += *c == '{' && !scan.is_quoted && scan.depth == depth;
        json_scan_byte(&scan, *c);
    }
    return count;
}

tfvk_status json_read_file(const char *name, json_t **out, tfvk_error *err)
{
    return json_read_within(name, MAX_JSON_BYTES, out, err);
}

static tfvk_status read_as(json_type wanted, const char *name, uint64_t most_bytes, json_t **out,
                           tfvk_error *err)
{
    *out = NULL;
    input_file file;
    TRY(file_open_within(name, most_bytes, &file, err));
    const tfvk_status status = parse_as(wanted, file.content, 0, out, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name);
    return TFVK_OK;
}

tfvk_status json_read_within(const char *name, uint64_t most_bytes, json_t **out, tfvk_error *err)
{
    return read_as(JSON_OBJECT, name, most_bytes, out, err);
}

tfvk_status json_read_array(const char *name, json_t **out, tfvk_error *err)
{
    return read_as(JSON_ARRAY, name, MAX_JSON_BYTES, out, err);
}

tfvk_status json_write_file(const char *name, const json_t *value, tfvk_error *err)
{
    if (!value)
        return FAIL_MEMORY(err);
    output_file file;
    TRY(file_create(name, &file, err));
    json_dumpf(value, file.stream, JSON_PRINTED);
    fputc('\n', file.stream);
    return file_commit(&file, err);
}

tfvk_status json_read_if_there(const char *name, json_t **out, tfvk_error *err)
{
    *out = NULL;
    return path_exists(name) ? json_read_file(name, out, err) : TFVK_OK;
}
