// A text file of any size, gzipped or not, read a block at a time.
#pragma once

#include "base/buffer.h"
#include "io/byte_stream.h"

// Zero is a closed stream.
typedef struct text_stream {
    buffer text; // Read, and not yet dropped. It is UTF-8 if a byte-order mark said otherwise.
    size_t lines_before;
    bool has_dropped, has_ended;

    byte_stream *file;
    uint64_t file_size; // 0 if that is not known.
    bool normalizes;
    uint8_t last_read;
} text_stream;

// Reads the first block. With `normalized`, every line ends in one '\n', the last too; unless that
// block has a zero byte, and so is not text. Close it whether or not this succeeds.
tfvk_status text_stream_open(const char *name, bool normalized, text_stream *out, tfvk_error *err);
void text_stream_close(text_stream *s);

// Reads until it holds `size` bytes, or has ended.
tfvk_status text_stream_fill(text_stream *s, size_t size, tfvk_error *err);
tfvk_status text_stream_fill_whole(text_stream *s, tfvk_error *err); // Up to a limit.
void text_stream_drop(text_stream *s, size_t size);
double text_stream_share_read(const text_stream *s);
