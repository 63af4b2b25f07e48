#include "data/labels.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <strings.h>

double label_number(bytes text, bool has_decimal_comma)
{
    label written = text_format("%.*s", BYTES_PRINTED(bytes_first(text, sizeof written)));
    char *comma = has_decimal_comma ? strchr(written.text, ',') : NULL;
    if (comma)
        *comma = '.';
    double number;
    return text.size < sizeof written && parse_number(written.text, -FLT_MAX, FLT_MAX, &number,
                                                      &(tfvk_error){0}) == TFVK_OK
               ? number
               : NAN;
}

bytes label_form(bytes text, label *room)
{
    *room = text_lowered(text_format("%.*s", BYTES_PRINTED(bytes_first(text, sizeof *room))).text);
    if (is_choice(room->text, "true|false"))
        return bytes_of(room->text);
    const size_t sign = *room->text == '-', whole = sign + strspn(room->text + sign, "0123456789");
    const bool ends_in_zeros = whole > sign && room->text[whole] == '.' && whole + 1 < text.size &&
                               whole + 1 + strspn(room->text + whole + 1, "0") == text.size;
    return ends_in_zeros ? bytes_first(text, whole) : text;
}

bytes label_loose_form(bytes text, label *room)
{
    if (text.size >= sizeof *room)
        return text;
    const double number = label_number(text, false);
    *room = isnan(number) ? text_lowered(text_format("%.*s", BYTES_PRINTED(text)).text)
                          : text_number(number);
    return bytes_of(room->text);
}

int label_order(const void *a, const void *b)
{
    const bytes first = *(const bytes *)a, second = *(const bytes *)b;
    const double x = label_number(first, false), y = label_number(second, false);
    if (isnan(x) != isnan(y))
        return isnan(x) ? 1 : -1;
    if (x < y || x > y)
        return x < y ? -1 : 1;
    const size_t common = MIN(first.size, second.size);
    const int order = isnan(x)
                          ? strncasecmp((const char *)first.data, (const char *)second.data, common)
                          : memcmp(first.data, second.data, common);
    return order ? order : (first.size > second.size) - (first.size < second.size);
}
