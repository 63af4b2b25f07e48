#include "text/vocabulary.h"

#include "base/numbers.h"
#include "base/random.h"

#include <stdlib.h>

static uint32_t *slot_of(const vocabulary *v, bytes token)
{
    const uint64_t hash = hash_bytes(token.data, token.size);
    for (size_t at = (size_t)(hash ^ hash >> 32);; at++) {
        uint32_t *slot = &v->slots[at & (v->slot_count - 1)];
        if (!*slot || bytes_equal(v->tokens.items[*slot - 1], token))
            return slot;
    }
}

uint32_t vocabulary_find(const vocabulary *v, bytes token)
{
    return v->slots ? *slot_of(v, token) - 1 : NO_TOKEN;
}

static void enter(const vocabulary *v, uint32_t id)
{
    uint32_t *slot = slot_of(v, v->tokens.items[id]);
    *slot = *slot ? *slot : id + 1;
}

static bool make_room(vocabulary *v)
{
    if (2 * v->tokens.count < v->slot_count)
        return true;
    const size_t count = MAX(2 * v->slot_count, 1024);
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(v->slots);
    v->slots = slots;
    v->slot_count = count;
    for (uint32_t id = 0; id < v->tokens.count; id++)
        enter(v, id);
    return true;
}

tfvk_status vocabulary_append(vocabulary *v, bytes token, tfvk_error *err)
{
    if (v->tokens.count == MAX_TOKENS)
        return FAIL_INPUT(err, "it has more than %d different tokens", MAX_TOKENS);
    token.data = arena_copy(&v->memory, token.data, token.size);
    if (!token.data || !make_room(v) || !LIST_PUSH(&v->memory, v->tokens, token))
        return FAIL_MEMORY(err);
    enter(v, (uint32_t)v->tokens.count - 1);
    return TFVK_OK;
}

tfvk_status vocabulary_learn(vocabulary *v, bytes token, uint32_t *id, tfvk_error *err)
{
    if ((*id = vocabulary_find(v, token)) != NO_TOKEN)
        return TFVK_OK;
    *id = (uint32_t)v->tokens.count;
    return vocabulary_append(v, token, err);
}

void vocabulary_free(vocabulary *v)
{
    free(v->slots);
    arena_free(&v->memory);
    *v = (vocabulary){0};
}

tfvk_status ids_push(id_list *ids, uint32_t id, tfvk_error *err)
{
    if (ids->count == ids->capacity) {
        const size_t capacity = ids->capacity + ids->capacity / 4 + 1024;
        uint32_t *grown = realloc(ids->items, capacity * sizeof *grown);
        if (!grown)
            return FAIL_MEMORY(err);
        *ids = (id_list){.items = grown, .count = ids->count, .capacity = capacity};
    }
    ids->items[ids->count++] = id;
    return TFVK_OK;
}

tfvk_status ids_append(id_list *ids, const id_list *from, size_t first, size_t end, tfvk_error *err)
{
    for (size_t i = first; i < end; i++)
        TRY(ids_push(ids, from->items[i], err));
    return TFVK_OK;
}

void ids_free(id_list *ids)
{
    free(ids->items);
    *ids = (id_list){0};
}
