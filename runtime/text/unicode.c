#include "text/unicode.h"

tfvk_status check_utf8(bytes text, tfvk_error *err)
{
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
                              place_in(text, text.data + at).text, text.data[at]);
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

bool is_white_space(int32_t character)
{
    if (character < 0xa0)
        return character == ' ' || (character >= '\t' && character <= '\r') || character == 0x85;
    const utf8proc_category_t kind = utf8proc_category(character);
    return kind == UTF8PROC_CATEGORY_ZS || kind == UTF8PROC_CATEGORY_ZL ||
           kind == UTF8PROC_CATEGORY_ZP;
}

label place_in(bytes text, const uint8_t *place)
{
    if (!memchr(text.data, '\n', text.size))
        return text_format("the text");
    size_t line = 1;
    for (const uint8_t *c = text.data; c < place; c++)
        line += *c == '\n';
    return text_format("line %zu", line);
}
