#include "io/text_stream.h"

#include "base/native.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"

#include <errno.h>

#define BLOCK_BYTES MIB
#define MAX_WHOLE_BYTES (4 * GIB)

// Over what has been read since `first`.
static tfvk_status normalize(text_stream *s, size_t first, tfvk_error *err)
{
    uint8_t *text = s->text.data;
    const size_t end = s->text.size;
    s->text.size = first;
    for (size_t i = first; i < end; i++) {
        const uint8_t c = text[i];
        if (c != '\n' || s->last_read != '\r')
            text[s->text.size++] = c == '\r' ? '\n' : c;
        s->last_read = c;
    }
    const bool is_open = s->has_ended && s->last_read != '\n' && s->last_read != '\r';
    return is_open ? buffer_append(&s->text, bytes_of("\n"), err) : TFVK_OK;
}

static tfvk_status read_block(text_stream *s, tfvk_error *err)
{
    TRY(buffer_reserve(&s->text, BLOCK_BYTES, err));
    const size_t first = s->text.size;
    size_t got;
    TRY(byte_stream_read(s->file, s->text.data + first, BLOCK_BYTES, &got, err));
    s->text.size += got;
    s->has_ended = got < BLOCK_BYTES;
    return s->normalizes ? normalize(s, first, err) : TFVK_OK;
}

tfvk_status text_stream_fill(text_stream *s, size_t size, tfvk_error *err)
{
    while (!s->has_ended && s->text.size < size)
        TRY(read_block(s, err));
    return TFVK_OK;
}

tfvk_status text_stream_fill_whole(text_stream *s, tfvk_error *err)
{
    TRY(text_stream_fill(s, MAX_WHOLE_BYTES, err));
    return s->has_ended ? TFVK_OK
                        : FAIL_INPUT(err, "a file of its kind may have %s; split it into shards",
                                     text_bytes(MAX_WHOLE_BYTES).text);
}

static tfvk_status follow_mark(text_stream *s, arena *memory, tfvk_error *err)
{
    if (is_wide_text(buffer_bytes(&s->text)))
        TRY(text_stream_fill_whole(s, err));
    buffer raw = s->text;
    bytes text = buffer_bytes(&raw);
    s->text = (buffer){0};
    tfvk_status status = decode_text(memory, &text, err);
    if (status == TFVK_OK)
        status = buffer_append(&s->text, text, err);
    buffer_free(&raw);
    return status;
}

static tfvk_status start_reading(text_stream *s, bool normalized, tfvk_error *err)
{
    TRY(read_block(s, err));
    arena memory = {0};
    const tfvk_status status = follow_mark(s, &memory, err);
    arena_free(&memory);
    TRY(status);
    s->normalizes = normalized && !memchr(s->text.data, 0, s->text.size);
    return s->normalizes ? normalize(s, 0, err) : TFVK_OK;
}

tfvk_status text_stream_open(const char *name, bool normalized, text_stream *out, tfvk_error *err)
{
    *out = (text_stream){.file_size = facts_of(name).size, .last_read = '\n'};
    const int descriptor = open_to_read(name);
    if (descriptor < 0)
        return FAIL_INPUT(err, "cannot read %s: %s", name, strerror(errno));
    TRY_IN(byte_stream_open(descriptor, &out->file, err), err, "cannot read %s", name);
    TRY_IN(start_reading(out, normalized, err), err, "cannot read %s", name);
    return TFVK_OK;
}

void text_stream_drop(text_stream *s, size_t size)
{
    s->lines_before += count_lines(bytes_first(buffer_bytes(&s->text), size));
    s->has_dropped |= size > 0;
    buffer_drop_front(&s->text, size);
}

double text_stream_share_read(const text_stream *s)
{
    return s->file_size ? MIN(1, (double)byte_stream_offset(s->file) / (double)s->file_size) : 0;
}

void text_stream_close(text_stream *s)
{
    byte_stream_close(s->file);
    buffer_free(&s->text);
    *s = (text_stream){0};
}
