#include "io/encoding.h"

#include "base/native.h"
#include "base/numbers.h"

static tfvk_status convert(arena *memory, const char *encoding, bytes *content, tfvk_error *err)
{
    size_t size = content->size / 2 * 3;
    char *text = arena_alloc(memory, size, 1);
    if (!text)
        return FAIL_MEMORY(err);
    const int64_t read = convert_to_utf8(encoding, *content, text, &size);
    if (read < 0)
        return FAIL(err, TFVK_ERR_SYSTEM, "this system cannot read %s; save as UTF-8", encoding);
    if ((size_t)read < content->size)
        return FAIL_INPUT(err, "damaged %s at or after byte %zu", encoding, (size_t)read);
    *content = (bytes){(const uint8_t *)text, size};
    return TFVK_OK;
}

static bool starts_with(bytes content, const char *mark, size_t size)
{
    return content.size >= size && memcmp(content.data, mark, size) == 0;
}

bool is_wide_text(bytes content)
{
    return starts_with(content, "\xff\xfe", 2) || starts_with(content, "\xfe\xff", 2) ||
           starts_with(content, "\0\0\xfe\xff", 4);
}

tfvk_status decode_text(arena *memory, bytes *content, tfvk_error *err)
{
    if (starts_with(*content, "\xff\xfe\0\0", 4) || starts_with(*content, "\0\0\xfe\xff", 4))
        return convert(memory, "UTF-32", content, err);
    if (is_wide_text(*content))
        return convert(memory, "UTF-16", content, err);
    while (starts_with(*content, "\xef\xbb\xbf", 3))
        *content = (bytes){content->data + 3, content->size - 3};
    return TFVK_OK;
}

bytes take_until(bytes *rest, char separator)
{
    const uint8_t *end = memchr(rest->data, separator, rest->size);
    const bytes taken = end ? bytes_between(rest->data, end) : *rest;
    *rest = bytes_after(*rest, taken.size + (end != NULL));
    return taken;
}

static bool is_blank(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bytes bytes_trimmed(bytes text)
{
    while (text.size && is_blank(text.data[0]))
        text = bytes_after(text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

size_t count_bytes(bytes text, char wanted)
{
    size_t count = 0;
    ARRAY_EACH (c, text.data, text.size)
        count += *c == (uint8_t)wanted;
    return count;
}

size_t count_lines(bytes text)
{
    return count_bytes(text, '\n');
}
