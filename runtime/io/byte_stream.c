#include "io/byte_stream.h"

#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DAMAGED "its gzip data is cut short or damaged"

struct byte_stream {
    int descriptor;
    z_stream zlib; // Its input is what is left of `stored`, gzipped or not.
    bool is_gzip, in_member, has_ended;
    uint64_t bytes_read;
    uint8_t stored[64 * KIB];
};

// Fills `stored`, unless the file ends first.
static tfvk_status refill(byte_stream *s, tfvk_error *err)
{
    s->zlib.next_in = s->stored;
    while (!s->has_ended && s->zlib.avail_in < sizeof s->stored) {
        const ssize_t got = read(s->descriptor, s->stored + s->zlib.avail_in,
                                 (unsigned)sizeof s->stored - s->zlib.avail_in);
        if (got < 0 && errno != EINTR)
            return FAIL_INPUT(err, "%s", strerror(errno));
        s->zlib.avail_in += (uInt)MAX(got, 0);
        s->has_ended = got == 0;
    }
    s->bytes_read += s->zlib.avail_in;
    return TFVK_OK;
}

tfvk_status byte_stream_open(int descriptor, byte_stream **out, tfvk_error *err)
{
    enum { GZIP_WINDOW = 16 + MAX_WBITS };
    byte_stream *s = *out = calloc(1, sizeof *s);
    if (!s) {
        close(descriptor);
        return FAIL_MEMORY(err);
    }
    s->descriptor = descriptor;
    TRY(refill(s, err));
    s->is_gzip = s->stored[0] == 0x1f && s->stored[1] == 0x8b;
    return inflateInit2(&s->zlib, GZIP_WINDOW) == Z_OK ? TFVK_OK : FAIL_MEMORY(err);
}

void byte_stream_close(byte_stream *s)
{
    if (!s)
        return;
    inflateEnd(&s->zlib);
    close(s->descriptor);
    free(s);
}

static void copy_some(z_stream *z)
{
    const uInt count = MIN(z->avail_in, z->avail_out);
    memcpy(z->next_out, z->next_in, count);
    z->next_in += count, z->avail_in -= count;
    z->next_out += count, z->avail_out -= count;
}

static tfvk_status unpack_some(byte_stream *s, tfvk_error *err)
{
    z_stream *z = &s->zlib;
    if (!s->in_member && *z->next_in == 0) {
        z->next_in++, z->avail_in--;
        return TFVK_OK;
    }
    const int code = inflate(z, Z_NO_FLUSH);
    s->in_member = code != Z_STREAM_END;
    if (code == Z_OK || (code == Z_STREAM_END && inflateReset(z) == Z_OK))
        return TFVK_OK;
    return code == Z_MEM_ERROR ? FAIL_MEMORY(err) : FAIL_INPUT(err, DAMAGED);
}

tfvk_status byte_stream_read(byte_stream *s, uint8_t *into, uint32_t size, size_t *got,
                             tfvk_error *err)
{
    z_stream *z = &s->zlib;
    z->next_out = into;
    z->avail_out = size;
    while (z->avail_out && (z->avail_in || !s->has_ended)) {
        if (!z->avail_in)
            TRY(refill(s, err));
        else if (s->is_gzip)
            TRY(unpack_some(s, err));
        else
            copy_some(z);
    }
    *got = size - z->avail_out;
    return z->avail_out && s->in_member ? FAIL_INPUT(err, DAMAGED) : TFVK_OK;
}

uint64_t byte_stream_offset(const byte_stream *s)
{
    return s->bytes_read - s->zlib.avail_in;
}
