// A file's bytes, unpacked if it is gzipped. zlib's own gzread would stop at the zeros that pad one
// member of such a file from the next.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct byte_stream byte_stream;

// Takes over the descriptor. Close the stream whether or not this succeeds.
tfvk_status byte_stream_open(int descriptor, byte_stream **out, tfvk_error *err);
void byte_stream_close(byte_stream *s); // Does nothing with NULL.

// Gets fewer than `size` only at the end.
tfvk_status byte_stream_read(byte_stream *s, uint8_t *into, uint32_t size, size_t *got,
                             tfvk_error *err);
uint64_t byte_stream_offset(const byte_stream *s); // In the file as it is stored.
