// A run of bytes that something else owns.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct bytes {
    const uint8_t *data;
    size_t size;
} bytes;

// For "%.*s".
#define BYTES_PRINTED(text) (int)(text).size, (const char *)(text).data

static inline bytes bytes_of(const char *text)
{
    return (bytes){(const uint8_t *)text, strlen(text)};
}

static inline bytes bytes_between(const uint8_t *start, const uint8_t *end)
{
    return (bytes){start, (size_t)(end - start)};
}

static inline bytes bytes_first(bytes all, size_t count)
{
    return (bytes){all.data, count < all.size ? count : all.size};
}

static inline bytes bytes_after(bytes all, size_t skipped)
{
    return (bytes){all.data + skipped, all.size - skipped};
}

static inline bool bytes_start_with(bytes all, bytes start)
{
    return all.size >= start.size && (!start.size || memcmp(all.data, start.data, start.size) == 0);
}

static inline bool bytes_equal(bytes a, bytes b)
{
    return a.size == b.size && bytes_start_with(a, b);
}
