// Bytes in one block that grows in place.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

// Zero is an empty buffer.
typedef struct buffer {
    uint8_t *data;
    size_t size, capacity;
} buffer;

// Makes room for `more` bytes after those that it holds.
tfvk_status buffer_reserve(buffer *b, size_t more, tfvk_error *err);
tfvk_status buffer_append(buffer *b, bytes more, tfvk_error *err);
void buffer_drop_front(buffer *b, size_t count);
void buffer_free(buffer *b);

static inline bytes buffer_bytes(const buffer *b)
{
    return b->data ? (bytes){b->data, b->size} : bytes_of("");
}
