// GPT-2's tokenizer: a pattern cuts the text into words, and in each word neighbouring tokens
// merge, the pair of the lowest rank first.
#include "base/numbers.h"
#include "io/encoding.h"
#include "text/subwords.h"
#include "text/unicode.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// Unicode's white space, which PCRE2's \s is not quite.
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
static const char word_pattern[] = "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^" SPACE
                                   "\\p{L}\\p{N}]+|[" SPACE "]+(?![^" SPACE "])|[" SPACE "]+";

typedef struct symbol {
    uint32_t id; // NO_TOKEN once it has merged into the one before.
    uint32_t previous, next;
} symbol;

struct bpe {
    vocabulary pairs;      // Two ids as 8 bytes. A pair's own id is its rank.
    LIST(uint32_t) merged; // By rank.
    uint32_t byte_ids[UINT8_MAX + 1];
    pcre2_code *pattern;
    pcre2_match_data *match;

    // For the word in hand. The heap's entries are a rank above a symbol's index.
    LIST(symbol) symbols;
    LIST(uint64_t) heap;
};

// ---- Reading -----------------------------------------------------------------------------------

// The files spell each byte as a printable character: itself, or one from 256 up, in order.
static size_t unspell(uint8_t *text, size_t size)
{
    size_t count = 0;
    for (bytes rest = {text, size}; rest.size;) {
        const int32_t c = take_character(&rest), shifted = c - 256;
        text[count++] = (uint8_t)(shifted < 0      ? c
                                  : shifted <= ' ' ? shifted
                                  : shifted < 67   ? shifted - 33 + 127
                                                   : 0xad);
    }
    return count;
}

static tfvk_status add_merge(tokenizer *t, const char *left, const char *right, size_t left_size,
                             tfvk_error *err)
{
    struct bpe *b = t->bpe;
    uint8_t *both =
        (uint8_t *)arena_format(&b->pairs.memory, "%.*s%s", (int)left_size, left, right);
    if (!both)
        return FAIL_MEMORY(err);
    const size_t first = unspell(both, left_size);
    const size_t second = unspell(both + left_size, strlen(right));
    memmove(both + first, both + left_size, second);
    const uint32_t pair[] = {vocabulary_find(&t->vocabulary, (bytes){both, first}),
                             vocabulary_find(&t->vocabulary, (bytes){both + first, second})};
    const uint32_t whole = vocabulary_find(&t->vocabulary, (bytes){both, first + second});
    if (pair[0] == NO_TOKEN || pair[1] == NO_TOKEN || whole == NO_TOKEN)
        return FAIL_INPUT(err, "the merge of '%.*s' and '%s' has a token that the vocabulary lacks",
                          (int)left_size, left, right);
    TRY(vocabulary_append(&b->pairs, (bytes){(const uint8_t *)pair, sizeof pair}, err));
    return LIST_PUSH(&b->pairs.memory, b->merged, whole) ? TFVK_OK : FAIL_MEMORY(err);
}

// A merge is "a b", or in newer files ["a", "b"].
static tfvk_status read_merges(const json_t *merges, tokenizer *t, tfvk_error *err)
{
    size_t i;
    const json_t *merge;
    json_array_foreach (merges, i, merge) {
        const char *left =
            json_string_value(json_is_array(merge) ? json_array_get(merge, 0) : merge);
        const char *space = left && !json_is_array(merge) ? strchr(left, ' ') : NULL;
        const char *right = space ? space + 1 : json_string_value(json_array_get(merge, 1));
        if (!left || !right)
            return FAIL_INPUT(err, "merge %zu is not two tokens", i + 1);
        TRY(add_merge(t, left, right, space ? (size_t)(space - left) : strlen(left), err));
    }
    return TFVK_OK;
}

static const char *unsupported_setting(const json_t *source)
{
    const json_t *splitter = json_object_get(source, "pre_tokenizer"),
                 *body = json_object_get(source, "model");
    if (json_is_object(json_object_get(source, "normalizer")))
        return "a normalizer";
    if (strcmp(json_text_at(splitter, "type"), "ByteLevel") != 0 ||
        json_is_false(json_object_get(splitter, "use_regex")))
        return "a pre_tokenizer other than GPT-2's ByteLevel";
    if (json_is_true(json_object_get(splitter, "add_prefix_space")))
        return "add_prefix_space";
    if (*json_text_at(body, "continuing_subword_prefix") ||
        *json_text_at(body, "end_of_word_suffix"))
        return "a continuing_subword_prefix or end_of_word_suffix";
    return json_is_true(json_object_get(body, "ignore_merges")) ? "ignore_merges" : NULL;
}

tfvk_status bpe_parse(const json_t *source, tokenizer *t, tfvk_error *err)
{
    const json_t *body = json_object_get(source, "model");
    if (unsupported_setting(source))
        return FAIL_INPUT(err, "it has %s, which tfvk does not support",
                          unsupported_setting(source));
    struct bpe *b = t->bpe = calloc(1, sizeof *b);
    if (!b)
        return FAIL_MEMORY(err);
    TRY(read_vocab(json_object_get(body, "vocab"), unspell, t, err));
    TRY(read_merges(json_object_get(body, "merges"), t, err));
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        b->byte_ids[byte] = vocabulary_find(&t->vocabulary, (bytes){&(uint8_t){(uint8_t)byte}, 1});

    int code;
    size_t place;
    b->pattern = pcre2_compile((PCRE2_SPTR)word_pattern, PCRE2_ZERO_TERMINATED,
                               PCRE2_UTF | PCRE2_ANCHORED, &code, &place, NULL);
    if (!b->pattern || !(b->match = pcre2_match_data_create(1, NULL)))
        return FAIL(err, TFVK_ERR_SYSTEM, "PCRE2 cannot compile a pattern with Unicode properties");
    pcre2_jit_compile(b->pattern, PCRE2_JIT_COMPLETE); // Without it, matching is only slower.
    return TFVK_OK;
}

tfvk_status bpe_source(json_t *vocab, bytes merges, json_t **out, tfvk_error *err)
{
    TRY(check_utf8(merges, err));
    json_t *list = json_array();
    while (merges.size) {
        const bytes line = bytes_trimmed(take_until(&merges, '\n'));
        if (line.size && !bytes_start_with(line, bytes_of("#version")))
            json_array_append_new(list, json_stringn((const char *)line.data, line.size));
    }
    json_t *end = json_object_get(vocab, "<|endoftext|>");
    *out = json_pack("{s:s, s:o, s:{s:s, s:b, s:b}, s:{s:s, s:b, s:b}, s:{s:s, s:O, s:o}}",
                     "version", "1.0", "added_tokens",
                     end ? json_pack("[o]", added_token_json("<|endoftext|>", end)) : json_array(),
                     "pre_tokenizer", "type", "ByteLevel", "add_prefix_space", false,
                     "trim_offsets", true, "decoder", "type", "ByteLevel", "add_prefix_space", true,
                     "trim_offsets", true, "model", "type", "BPE", "vocab", vocab, "merges", list);
    return *out ? TFVK_OK : FAIL_MEMORY(err);
}

void bpe_free(struct bpe *b)
{
    if (!b)
        return;
    pcre2_match_data_free(b->match);
    pcre2_code_free(b->pattern);
    vocabulary_free(&b->pairs);
    free(b);
}

// ---- Encoding ----------------------------------------------------------------------------------

// Of a symbol and the one after it; NO_TOKEN if they do not merge.
static uint32_t rank_at(const struct bpe *b, uint32_t index)
{
    const symbol *symbols = b->symbols.items;
    if (index >= b->symbols.count || symbols[index].next >= b->symbols.count)
        return NO_TOKEN;
    const uint32_t pair[] = {symbols[index].id, symbols[symbols[index].next].id};
    return vocabulary_find(&b->pairs, (bytes){(const uint8_t *)pair, sizeof pair});
}

static bool offer(struct bpe *b, uint32_t index)
{
    const uint32_t rank = rank_at(b, index);
    const uint64_t entry = (uint64_t)rank << 32 | index;
    if (rank == NO_TOKEN)
        return true;
    if (!LIST_PUSH(&b->pairs.memory, b->heap, entry))
        return false;
    size_t at = b->heap.count - 1;
    for (; at > 0 && b->heap.items[(at - 1) / 2] > entry; at = (at - 1) / 2)
        b->heap.items[at] = b->heap.items[(at - 1) / 2];
    b->heap.items[at] = entry;
    return true;
}

static uint64_t take_least(struct bpe *b)
{
    uint64_t *heap = b->heap.items;
    const uint64_t least = heap[0], moved = heap[--b->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < b->heap.count; at = child) {
        child += child + 1 < b->heap.count && heap[child + 1] < heap[child];
        if (heap[child] >= moved)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return least;
}

static bool merge_all(struct bpe *b)
{
    bool listed = true;
    b->heap.count = 0;
    for (uint32_t i = 0; i < b->symbols.count; i++)
        listed &= offer(b, i);
    while (listed && b->heap.count) {
        const uint64_t entry = take_least(b);
        const uint32_t index = (uint32_t)entry;
        if (rank_at(b, index) != entry >> 32)
            continue; // One of the two has merged since.
        symbol *left = &b->symbols.items[index], *right = &b->symbols.items[left->next];
        *left = (symbol){
            .id = b->merged.items[entry >> 32], .previous = left->previous, .next = right->next};
        right->id = NO_TOKEN;
        if (left->next < b->symbols.count)
            b->symbols.items[left->next].previous = index;
        listed = offer(b, left->previous) && offer(b, index);
    }
    return listed;
}

static tfvk_status encode_word(struct bpe *b, bytes word, id_list *ids, tfvk_error *err)
{
    b->symbols.count = 0;
    for (uint32_t i = 0; i < word.size; i++) {
        if (b->byte_ids[word.data[i]] == NO_TOKEN)
            return FAIL_INPUT(err, "the tokenizer has no token for the byte 0x%02x", word.data[i]);
        if (!LIST_PUSH(&b->pairs.memory, b->symbols,
                       (symbol){.id = b->byte_ids[word.data[i]], .previous = i - 1, .next = i + 1}))
            return FAIL_MEMORY(err);
    }
    if (!merge_all(b))
        return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < word.size; i = b->symbols.items[i].next)
        TRY(ids_push(ids, b->symbols.items[i].id, err));
    return TFVK_OK;
}

tfvk_status bpe_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err)
{
    struct bpe *b = t->bpe;
    while (text.size) {
        const int matched =
            pcre2_match(b->pattern, text.data, text.size, 0, PCRE2_NO_UTF_CHECK, b->match, NULL);
        const size_t size = pcre2_get_ovector_pointer(b->match)[1];
        if (matched < 0 || size > INT32_MAX)
            return FAIL_INPUT(err, "a run of letters or spaces is too long to split");
        TRY(encode_word(b, (bytes){text.data, size}, ids, err));
        text = bytes_after(text, size);
    }
    return TFVK_OK;
}
