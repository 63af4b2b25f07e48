#include "io/json.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

// Of a character that is cut short or damaged: as much as could have begun a sound one.
static size_t damaged_length(bytes text)
{
    size_t length = 1;
    for (; length < MIN(text.size, 3); length++) {
        uint8_t completed[] = {0x80, 0x80, 0x80, 0x80};
        int32_t character;
        memcpy(completed, text.data, length + 1);
        if (utf8proc_iterate(completed, sizeof completed, &character) <= (utf8proc_ssize_t)length)
            break;
    }
    return length;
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
        text = bytes_after(text, length > 0 ? (size_t)length : damaged_length(text));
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

bool json_switch_at(const json_t *object, const char *key, bool otherwise)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

bytes json_as_bytes(const json_t *value)
{
    return json_is_string(value)
               ? (bytes){(const uint8_t *)json_string_value(value), json_string_length(value)}
               : bytes_of("");
}

json_t *json_at_path(const json_t *object, const char *keys)
{
    for (size_t first; !json_object_get(object, keys) && keys[first = strcspn(keys, ".")];
         keys += first + 1)
        object = json_object_getn(object, keys, first);
    return json_object_get(object, keys);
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
