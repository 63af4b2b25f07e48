#include "text/unicode.h"

#include "io/encoding.h"

tfvk_status check_utf8(text_part part, tfvk_error *err)
{
    const bytes text = part.text;
    for (size_t at = 0; at < text.size;) {
        int32_t character;
        const utf8proc_ssize_t size =
            text.data[at] < 0x80
                ? 1
                : utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &character);
        if (size < 0)
            return FAIL_INPUT(err,
                              "%s is not UTF-8: it has the byte 0x%02x; save it as UTF-8, or "
                              "use --tokenizer byte",
                              place_in(part, text.data + at).text, text.data[at]);
        at += (size_t)size;
    }
    return TFVK_OK;
}

int32_t take_character(bytes *text)
{
    int32_t character = *text->data;
    const size_t size =
        character < 0x80
            ? 1
            : (size_t)utf8proc_iterate(text->data, (utf8proc_ssize_t)text->size, &character);
    *text = bytes_after(*text, size);
    return character;
}

int32_t take_last_character(bytes *text)
{
    size_t start = text->size - 1;
    while (start && is_continuation(text->data[start]))
        start--;
    bytes last = bytes_after(*text, start);
    text->size = start;
    return take_character(&last);
}

// Letters in circles and squares are symbols by their category, and yet alphabetic.
static bool is_enclosed_letter(int32_t c)
{
    return (c >= 0x24b6 && c <= 0x24e9) || (c >= 0x1f130 && c <= 0x1f149) ||
           (c >= 0x1f150 && c <= 0x1f169) || (c >= 0x1f170 && c <= 0x1f189);
}

bool is_word_character(int32_t character)
{
    enum { NON_JOINER = 0x200c, JOINER = 0x200d };
    const utf8proc_category_t kind = utf8proc_category(character);
    return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_NL) ||
           kind == UTF8PROC_CATEGORY_PC || character == NON_JOINER || character == JOINER ||
           is_enclosed_letter(character);
}

bool is_white_space(int32_t character)
{
    if (character < 0xa0)
        return character == ' ' || (character >= '\t' && character <= '\r') || character == 0x85;
    const utf8proc_category_t kind = utf8proc_category(character);
    return kind == UTF8PROC_CATEGORY_ZS || kind == UTF8PROC_CATEGORY_ZL ||
           kind == UTF8PROC_CATEGORY_ZP;
}

label place_in(text_part part, const uint8_t *at)
{
    if (!part.lines_before && !count_lines(part.text))
        return text_format("position %zu", (size_t)(at - part.text.data) + 1);
    return text_format("line %zu",
                       part.lines_before + count_lines(bytes_between(part.text.data, at)) + 1);
}
