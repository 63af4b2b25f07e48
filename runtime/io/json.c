#include "io/json.h"

#include "base/numbers.h"
#include "io/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

tfvk_status json_parse_object(bytes content, json_t **out, tfvk_error *err)
{
    *out = NULL;
    arena memory = {0};
    const tfvk_status status = decode_text(&memory, &content, err);
    json_error_t problem;
    json_t *value = status == TFVK_OK ? json_loadb((const char *)content.data, content.size,
                                                   JSON_REJECT_DUPLICATES, &problem)
                                      : NULL;
    arena_free(&memory);
    TRY(status);
    if (!value)
        return FAIL_INPUT(err, "not valid JSON: line %d: %s", problem.line, problem.text);
    if (!json_is_object(value)) {
        json_decref(value);
        return FAIL_INPUT(err, "not a JSON object");
    }
    *out = value;
    return TFVK_OK;
}

size_t json_count_objects(bytes content, size_t depth)
{
    size_t count = 0, open = 0;
    bool quoted = false, escaped = false;
    ARRAY_EACH (c, content.data, content.size) {
        if (!quoted) {
            count += *c == '{' && open == depth;
            open += *c == '{' || *c == '[';
            open -= *c == '}' || *c == ']';
        }
        quoted ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
    }
    return count;
}

tfvk_status json_read_file(const char *name, json_t **out, tfvk_error *err)
{
    return json_read_within(name, MAX_JSON_BYTES, out, err);
}

tfvk_status json_read_within(const char *name, uint64_t most_bytes, json_t **out, tfvk_error *err)
{
    *out = NULL;
    input_file file;
    TRY(file_open_within(name, most_bytes, &file, err));
    const tfvk_status status = json_parse_object(file.content, out, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name);
    return TFVK_OK;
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

json_t *json_bytes(bytes text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *mended = malloc(strlen(replacement) * text.size + 1);
    size_t size = 0;
    while (mended && text.size) {
        int32_t character;
        const utf8proc_ssize_t length =
            utf8proc_iterate(text.data, (utf8proc_ssize_t)text.size, &character);
        const bytes next =
            length > 0 && character ? (bytes){text.data, (size_t)length} : bytes_of(replacement);
        memcpy(mended + size, next.data, next.size);
        size += next.size;
        text = bytes_after(text, length > 0 ? (size_t)length : 1);
    }
    json_t *value = mended ? json_stringn(mended, size) : NULL;
    free(mended);
    return value;
}

json_t *json_text(const char *text)
{
    return json_bytes(bytes_of(text));
}

json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

const char *json_text_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_string(value) ? json_string_value(value) : "";
}

double json_number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

label json_brief(const json_t *value)
{
    if (!value || json_is_string(value))
        return text_format("%s", value ? json_string_value(value) : "nothing");
    if (json_is_number(value))
        return text_number(json_number_value(value));
    char *whole = json_dumps(value, JSON_ENCODE_ANY);
    const label brief = text_format("%s", whole ? whole : "?");
    free(whole);
    return brief;
}

const char *json_first_difference(json_t *a, json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach (a, key, value)
        if (!json_equal(value, json_object_get(b, key)))
            return key;
    json_object_foreach (b, key, value)
        if (!json_object_get(a, key))
            return key;
    return NULL;
}

tfvk_status json_check_version(const json_t *object, int newest, tfvk_error *err)
{
    const double version = json_number_at(object, "format_version");
    if (version > newest)
        return FAIL_INPUT(err, "format_version %g is newer than this tfvk reads (%d); update tfvk",
                          version, newest);
    return version >= 1 ? TFVK_OK : FAIL_INPUT(err, "format_version is missing, or no version");
}
