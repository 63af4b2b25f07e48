#include "base/arena.h"

#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 64 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t used, size;
    max_align_t data[];
};

void *arena_alloc(arena *memory, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size)
        return NULL;
    const size_t bytes = ROUND_UP(count * size, _Alignof(max_align_t));

    struct arena_block *block = memory->newest;
    if (!block || block->size - block->used < bytes) {
        const size_t block_size = MAX(bytes, (size_t)BLOCK_SIZE);
        block = calloc(1, sizeof *block + block_size);
        if (!block)
            return NULL;
        block->size = block_size;
        block->older = memory->newest;
        memory->newest = block;
    }
    block->used += bytes;
    return (char *)block->data + block->used - bytes;
}

void *arena_copy(arena *memory, const void *data, size_t size)
{
    void *copy = arena_alloc(memory, 1, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_format_list(arena *memory, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : arena_alloc(memory, (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format_list(memory, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(arena *memory)
{
    while (memory->newest) {
        struct arena_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
}

bool list_reserve(arena *memory, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return true;
    const size_t grown = MAX(2 * count, (size_t)4);
    void *fresh = arena_alloc(memory, grown, size);
    if (!fresh)
        return false;

    void *old; // `items` points to a pointer of another type, hence the copies.
    memcpy(&old, items, sizeof old);
    if (count)
        memcpy(fresh, old, count * size);
    memcpy(items, &fresh, sizeof fresh);
    *capacity = grown;
    return true;
}
