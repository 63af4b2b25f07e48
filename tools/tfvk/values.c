#include "values.h"

#include <math.h>
#include <string.h>

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool is_set(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value) && !json_is_false(value);
}

words count_words(double count)
{
    words digits, out = {0};
    snprintf(digits.text, sizeof digits.text / 2, "%.0f", count);
    char *next = out.text;
    for (size_t left = strlen(digits.text), at = 0; left > 0; left--) {
        if (at > 0 && left % 3 == 0)
            *next++ = ',';
        *next++ = digits.text[at++];
    }
    return out;
}

words size_words(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    const int unit = (int)fmin(log2(fmax(bytes, 1)) / 10, 5);
    words out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, ldexp(bytes, -10 * unit), units[unit]);
    return out;
}

words value_words(const json_t *value)
{
    words out;
    if (json_is_number(value))
        snprintf(out.text, sizeof out.text, "%.15g", json_number_value(value));
    else
        snprintf(out.text, sizeof out.text, "%s",
                 json_is_string(value) ? json_string_value(value)
                 : json_is_true(value) ? "true"
                                       : "false");
    return out;
}
