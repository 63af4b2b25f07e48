#include "base/text.h"

#include "base/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

label text_format(const char *format, ...)
{
    label out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

label text_lowered(const char *text)
{
    label out = text_format("%s", text);
    for (char *c = out.text; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    return out;
}

label text_count(uint64_t count)
{
    const label digits = text_format("%" PRIu64, count);
    label out = {0};
    char *next = out.text;
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit != digits.text && strlen(digit) % 3 == 0)
            *next++ = ',';
        *next++ = *digit;
    }
    return out;
}

label text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    return text_format("%.*f %s", unit > 0, value, units[unit]);
}

label text_number(double value)
{
    const label brief = text_format("%.15g", value);
    return strtod(brief.text, NULL) == value ? brief : text_format("%.17g", value);
}

tfvk_status parse_integer(const char *text, int64_t min, int64_t max, int64_t *out, tfvk_error *err)
{
    char *end;
    errno = 0;
    const long long value = strtoll(text, &end, 10);
    if (end == text || *end)
        return FAIL_INPUT(err, "'%s' is not a whole number", text);
    if (errno || value < min || value > max)
        return FAIL_INPUT(err, "%s is out of range; use %" PRId64 " to %" PRId64, text, min, max);
    *out = value;
    return TFVK_OK;
}

tfvk_status parse_range(const char *text, int64_t min, int64_t max, int64_t *first, int64_t *last,
                        tfvk_error *err)
{
    const char *dots = strstr(text, "..");
    TRY(parse_integer(dots ? text_format("%.*s", (int)(dots - text), text).text : text, min, max,
                      first, err));
    return parse_integer(dots ? dots + 2 : text, *first, max, last, err);
}

tfvk_status parse_number(const char *text, double min, double max, double *out, tfvk_error *err)
{
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        return FAIL_INPUT(err, "'%s' is not a number", text);
    if (value < min || value > max)
        return FAIL_INPUT(err, "%s is out of range; use %g to %g", text, min, max);
    *out = value;
    return TFVK_OK;
}

tfvk_status parse_switch(const char *text, bool *out, tfvk_error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return TFVK_OK;
        }
    }
    return FAIL_INPUT(err, "'%s' is neither true nor false", text);
}

label choice_name(const char *choices, uint32_t index)
{
    for (; index && *choices; choices++)
        index -= *choices == '|';
    return text_format("%.*s", (int)strcspn(choices, "|"), choices);
}

tfvk_status parse_choice(const char *text, const char *choices, uint32_t *out, tfvk_error *err)
{
    error_set(err, TFVK_ERR_INPUT, "'%s' is not one of ", text);
    for (uint32_t i = 0; *choice_name(choices, i).text; i++) {
        const label name = choice_name(choices, i);
        if (names_match(text, name.text)) {
            *err = (tfvk_error){0};
            *out = i;
            return TFVK_OK;
        }
        error_append(err, "%s%s", i ? ", " : "", name.text);
    }
    return TFVK_ERR_INPUT;
}

bool is_choice(const char *text, const char *choices)
{
    uint32_t index;
    tfvk_error ignored;
    return parse_choice(text, choices, &index, &ignored) == TFVK_OK;
}

size_t list_length(const char *list)
{
    size_t count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

label list_item(const char *list, size_t index)
{
    for (; index && *list; list++)
        index -= *list == ',';
    list += strspn(list, " ");
    return text_format("%.*s", (int)strcspn(list, ","), list);
}

label with_dashes(const char *name)
{
    label dashed = text_format("%s", name);
    for (char *underscore; (underscore = strchr(dashed.text, '_'));)
        *underscore = '-';
    return dashed;
}

bool names_match(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

bool text_contains_ignoring_case(const char *text, const char *part)
{
    for (const size_t length = strlen(part); *text; text++)
        if (strncasecmp(text, part, length) == 0)
            return true;
    return false;
}

bool text_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

bool text_ends_in_any_case(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

// What follows the pattern's first item, if that takes the character; otherwise NULL.
static const char *past_match(char c, const char *pattern)
{
    const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;
    if (!end)
        return *pattern == c || *pattern == '?' ? pattern + 1 : NULL;
    for (const char *item = pattern + 1; item < end; item++)
        if (*item == c || (item[1] == '-' && item + 2 < end && *item <= c && c <= item[2]))
            return end + 1;
    return NULL;
}

static bool matches_one(const char *text, const char *pattern)
{
    const char *after_star = NULL, *star_end = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if ((pattern = past_match(*text, pattern))) {
            text++;
        } else if (after_star) {
            text = ++star_end;
            pattern = after_star;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool text_matches(const char *text, const char *patterns)
{
    for (uint32_t i = 0; *choice_name(patterns, i).text; i++)
        if (matches_one(text, choice_name(patterns, i).text))
            return true;
    return false;
}
