// Byte-pair encoding: in each word neighbouring tokens merge, the pair of the lowest rank first.
#include "io/encoding.h"
#include "text/subwords.h"
#include "text/unicode.h"

#define PAIR(left, right)                                                                          \
    ((bytes){(const uint8_t *)(uint32_t[]){left, right}, 2 * sizeof(uint32_t)})
#define NO_MERGE UINT64_MAX

// ---- Reading -----------------------------------------------------------------------------------

// Of a pair that is listed twice, the later rank counts.
static tfvk_status add_merge(subwords *s, bytes left, bytes right, uint64_t rank, buffer *both,
                             tfvk_error *err)
{
    both->size = 0;
    TRY(buffer_append(both, left, err));
    TRY(buffer_append(both, bytes_after(right, MIN(s->prefix.size, right.size)), err));
    const uint32_t first = vocabulary_find(&s->vocabulary, left),
                   second = vocabulary_find(&s->vocabulary, right),
                   whole = vocabulary_find(&s->vocabulary, buffer_bytes(both));
    if (first == NO_TOKEN || second == NO_TOKEN || whole == NO_TOKEN)
        return FAIL_INPUT(err,
                          "the merge of '%.*s' and '%.*s' has a token that the vocabulary lacks",
                          BYTES_PRINTED(left), BYTES_PRINTED(right));
    uint32_t pair;
    TRY(vocabulary_learn(&s->pairs, PAIR(first, second), &pair, err));
    if (pair == s->merges.count && !LIST_PUSH(&s->memory, s->merges, 0))
        return FAIL_MEMORY(err);
    s->merges.items[pair] = rank << 32 | whole;
    return TFVK_OK;
}

// A merge is "a b", or in newer files ["a", "b"].
static tfvk_status read_merges(const json_t *merges, subwords *s, buffer *both, tfvk_error *err)
{
    JSON_EACH (merge, merges) {
        bytes right = json_as_bytes(json_is_array(merge) ? json_array_get(merge, 1) : merge);
        const bytes left = json_is_array(merge) ? json_as_bytes(json_array_get(merge, 0))
                                                : take_until(&right, ' ');
        if (!left.size || !right.size)
            return FAIL_INPUT(err, "merge %zu is not two tokens", merge_index + 1);
        TRY(add_merge(s, left, right, merge_index, both, err));
    }
    return TFVK_OK;
}

tfvk_status bpe_parse(const json_t *model, subwords *s, tfvk_error *err)
{
    if (json_number_at(model, "dropout") > 0)
        return FAIL_INPUT(err, "its dropout skips merges at random, which tfvk does not support");
    s->tries_whole_words = json_switch_at(model, "ignore_merges", false);
    s->fuses_unknown = json_switch_at(model, "fuse_unk", false);
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        s->byte_tokens[byte] =
            json_switch_at(model, "byte_fallback", false)
                ? vocabulary_find(&s->vocabulary, bytes_of(text_format("<0x%02X>", byte).text))
                : NO_TOKEN;
    buffer both = {0};
    const tfvk_status status = read_merges(json_object_get(model, "merges"), s, &both, err);
    buffer_free(&both);
    return status;
}

// ---- Merging -----------------------------------------------------------------------------------

// Of a symbol and the one after it.
static uint64_t merge_at(const encoder *e, uint32_t index)
{
    const bpe_symbol *symbols = e->symbols.items;
    if (index >= e->symbols.count || symbols[index].next >= e->symbols.count)
        return NO_MERGE;
    const uint32_t pair = vocabulary_find(&e->subwords->pairs,
                                          PAIR(symbols[index].id, symbols[symbols[index].next].id));
    return pair == NO_TOKEN ? NO_MERGE : e->subwords->merges.items[pair];
}

static bool offer(encoder *e, uint32_t index)
{
    const uint64_t merge = merge_at(e, index), entry = merge >> 32 << 32 | index;
    if (merge == NO_MERGE)
        return true;
    if (!LIST_PUSH(&e->memory, e->heap, entry))
        return false;
    size_t at = e->heap.count - 1;
    for (; at > 0 && e->heap.items[(at - 1) / 2] > entry; at = (at - 1) / 2)
        e->heap.items[at] = e->heap.items[(at - 1) / 2];
    e->heap.items[at] = entry;
    return true;
}

static uint64_t take_least(encoder *e)
{
    uint64_t *heap = e->heap.items;
    const uint64_t least = heap[0], moved = heap[--e->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < e->heap.count; at = child) {
        child += child + 1 < e->heap.count && heap[child + 1] < heap[child];
        if (heap[child] >= moved)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return least;
}

static bool merge_all(encoder *e)
{
    bool listed = true;
    e->heap.count = 0;
    for (uint32_t i = 0; i < e->symbols.count; i++)
        listed &= offer(e, i);
    while (listed && e->heap.count) {
        const uint64_t entry = take_least(e);
        const uint32_t index = (uint32_t)entry;
        const uint64_t merge = merge_at(e, index);
        if (merge >> 32 != entry >> 32)
            continue; // One of the two has merged since.
        bpe_symbol *left = &e->symbols.items[index], *right = &e->symbols.items[left->next];
        *left =
            (bpe_symbol){.id = (uint32_t)merge, .previous = left->previous, .next = right->next};
        right->id = NO_TOKEN;
        if (left->next < e->symbols.count)
            e->symbols.items[left->next].previous = index;
        listed = offer(e, left->previous) && offer(e, index);
    }
    return listed;
}

// ---- A word's first symbols --------------------------------------------------------------------

static tfvk_status add_symbol(encoder *e, uint32_t id, tfvk_error *err)
{
    const uint32_t index = (uint32_t)e->symbols.count;
    if (index == INT32_MAX)
        return FAIL_INPUT(err, "a run of letters or spaces is too long to split");
    return id == NO_TOKEN ||
                   LIST_PUSH(&e->memory, e->symbols,
                             (bpe_symbol){.id = id, .previous = index - 1, .next = index + 1})
               ? TFVK_OK
               : FAIL_MEMORY(err);
}

static bool has_byte_tokens(const subwords *s, bytes text)
{
    ARRAY_EACH (byte, text.data, text.size)
        if (s->byte_tokens[*byte] == NO_TOKEN)
            return false;
    return true;
}

// A character that the vocabulary lacks becomes its bytes, or else the unknown token. With
// neither it is left out, as it was when the model was trained.
static tfvk_status add_characters(encoder *e, bytes word, tfvk_error *err)
{
    const subwords *s = e->subwords;
    uint32_t waiting = NO_TOKEN; // An unknown token, which the next may join.
    for (bytes rest = word; rest.size;) {
        const uint8_t *start = rest.data;
        uint32_t id;
        take_character(&rest);
        TRY(find_part(e, word, bytes_between(start, rest.data), &id, err));
        if (id == NO_TOKEN && has_byte_tokens(s, buffer_bytes(&e->spelling))) {
            ARRAY_EACH (byte, e->spelling.data, e->spelling.size)
                TRY(add_symbol(e, s->byte_tokens[*byte], err));
            continue;
        }
        if (id != NO_TOKEN || !s->fuses_unknown)
            TRY(add_symbol(e, waiting, err));
        TRY(add_symbol(e, id, err));
        waiting = id == NO_TOKEN ? s->roles[ROLE_UNKNOWN] : NO_TOKEN;
    }
    return add_symbol(e, waiting, err);
}

tfvk_status bpe_encode(encoder *e, bytes word, tfvk_error *err)
{
    e->symbols.count = 0;
    TRY(add_characters(e, word, err));
    if (!merge_all(e))
        return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < e->symbols.count; i = e->symbols.items[i].next)
        TRY(ids_push(e->ids, e->symbols.items[i].id, err));
    return TFVK_OK;
}
