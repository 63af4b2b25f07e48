// Byte strings, numbered in the order in which they were added.
#pragma once

#include "base/file.h"

#define NO_TOKEN UINT32_MAX
enum { MAX_TOKENS = 1 << 22 };

// Zero is an empty vocabulary.
typedef struct vocabulary {
    LIST(bytes) tokens;
    uint32_t *slots; // A hash table of 1 + id.
    size_t slot_count;
    arena memory;
} vocabulary;

uint32_t vocabulary_find(const vocabulary *v, bytes token); // NO_TOKEN if it is not there.

// Copies the token. If it is there already, it takes an id all the same, and the first is found.
tfvk_status vocabulary_append(vocabulary *v, bytes token, tfvk_error *err);

// Finds the token, or appends it.
tfvk_status vocabulary_learn(vocabulary *v, bytes token, uint32_t *id, tfvk_error *err);
void vocabulary_free(vocabulary *v);

// Token ids, in one block that grows in place. Zero is an empty list.
typedef struct id_list {
    uint32_t *items;
    size_t count, capacity;
} id_list;

tfvk_status ids_push(id_list *ids, uint32_t id, tfvk_error *err);
// Appends those of another list from `first` up to `end`.
tfvk_status ids_append(id_list *ids, const id_list *from, size_t first, size_t end,
                       tfvk_error *err);
void ids_free(id_list *ids);
