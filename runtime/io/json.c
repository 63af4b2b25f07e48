#include "io/json.h"

#include "io/encoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

tfvk_status json_read_file(const char *name, json_t **out, tfvk_error *err)
{
    *out = NULL;
    input_file file;
    TRY(file_open(name, &file, err));
    const tfvk_status status = json_parse_object(file.content, out, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name);
    return TFVK_OK;
}

void json_print(FILE *stream, const json_t *value)
{
    json_dumpf(value, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', stream);
}

tfvk_status json_write_file(const char *name, const json_t *value, tfvk_error *err)
{
    if (!value)
        return FAIL_MEMORY(err);
    output_file file;
    TRY(file_create(name, &file, err));
    json_print(file.stream, value);
    return file_commit(&file, err);
}

json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (!ascii)
        return value;
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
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
