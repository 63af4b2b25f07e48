// What Python's json module writes and reads, though it is not JSON.
#include "base/buffer.h"
#include "base/file.h"
#include "io/json.h"

#define ESCAPE_SIZE (sizeof "\\ud83d" - 1)

// `digits` are those that may follow the d.
static bool starts_with_surrogate(bytes text, const char *digits)
{
    return text.size >= ESCAPE_SIZE && bytes_start_with(text, bytes_of("\\u")) &&
           (text.data[2] | ' ') == 'd' && strchr(digits, text.data[3] | ' ');
}

// Sets `taken` to the start of the text, and gives what JSON has in its place.
static bytes next_piece(bytes text, json_scan scan, bytes *taken)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    ARRAY_EACH (word, words, scan.is_quoted ? 0 : COUNT_OF(words))
        if (bytes_start_with(text, *taken = bytes_of(*word)))
            return bytes_of("null");
    if (!scan.is_quoted || scan.is_escaped || !starts_with_surrogate(text, "89abcdef"))
        return *taken = bytes_first(text, 1);
    const bool is_pair = starts_with_surrogate(text, "89ab") &&
                         starts_with_surrogate(bytes_after(text, ESCAPE_SIZE), "cdef");
    *taken = bytes_first(text, is_pair ? 2 * ESCAPE_SIZE : ESCAPE_SIZE);
    return is_pair ? *taken : bytes_of("\\ufffd");
}

static tfvk_status rewrite(bytes text, buffer *out, tfvk_error *err)
{
    json_scan scan = {0};
    for (bytes taken; text.size; text = bytes_after(text, taken.size)) {
        TRY(buffer_append(out, next_piece(text, scan, &taken), err));
        ARRAY_EACH (c, taken.data, taken.size)
            json_scan_byte(&scan, *c);
    }
    return TFVK_OK;
}

tfvk_status json_parse_as_python(bytes content, json_t **out, tfvk_error *err)
{
    if (json_parse_with_zeros(content, out, err) == TFVK_OK)
        return TFVK_OK;
    buffer plain = {0};
    tfvk_status status = rewrite(content, &plain, err);
    if (status == TFVK_OK)
        status = json_parse_with_zeros(buffer_bytes(&plain), out, err);
    buffer_free(&plain);
    return status;
}

tfvk_status json_read_from_python(const char *name, uint64_t most_bytes, json_t **out,
                                  tfvk_error *err)
{
    const tfvk_status status = json_read_within(name, most_bytes, out, err);
    input_file file;
    tfvk_error again;
    if (status != TFVK_ERR_INPUT || file_open_within(name, most_bytes, &file, &again) != TFVK_OK)
        return status;
    buffer plain = {0};
    const bool is_read = rewrite(file.content, &plain, &again) == TFVK_OK &&
                         json_parse_object(buffer_bytes(&plain), out, &again) == TFVK_OK;
    buffer_free(&plain);
    file_close(&file);
    return is_read ? TFVK_OK : status;
}
