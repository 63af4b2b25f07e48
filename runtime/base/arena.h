// Memory that is freed all at once, and lists that grow in it.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

// Zero is an empty arena.
typedef struct arena {
    struct arena_block *newest;
} arena;

// Zeroed, and aligned for any type. Like the calls below, NULL when memory runs out.
void *arena_alloc(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *data, size_t size);
PRINTF_LIKE(2) char *arena_format(arena *memory, const char *format, ...);
char *arena_format_list(arena *memory, const char *format, va_list arguments);
void arena_free(arena *memory);

#define ARENA_NEW(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))

// Zero is an empty list. Pushing may move the items.
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

// False when memory runs out.
#define LIST_PUSH(memory, list, ...)                                                               \
    (list_reserve(memory, &(list).items, (list).count, &(list).capacity,                           \
                  sizeof(__typeof__(*(list).items))) &&                                            \
     ((list).items[(list).count++] = __VA_ARGS__, true))

// An empty array may be NULL, to which C lets nothing be added, not even 0.
#define ARRAY_EACH(item, items, count)                                                             \
    for (__typeof__(*(items)) *(item) = (items); (item) && (item) < (items) + (count); (item)++)
#define LIST_EACH(item, list) ARRAY_EACH (item, (list).items, (list).count)

bool list_reserve(arena *memory, void *items, size_t count, size_t *capacity, size_t size);
