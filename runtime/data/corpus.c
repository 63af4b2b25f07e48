#include "data/corpus.h"

#include "base/numbers.h"
#include "data/tasks/grammar.h"

enum { BLOCK_IDS = 1 << 13, SAMPLED_BLOCKS = 128, MAX_SURVEYED_IDS = 1 << 26 };

void corpus_free(corpus *c)
{
    LIST_EACH (s, c->shards)
        if (s->owns_file)
            file_close(&s->file.file);
    ids_free(&c->ids);
    vocabulary_free(&c->cases);
    arena_free(&c->memory);
    *c = (corpus){0};
}

size_t corpus_size(const corpus *c)
{
    const shard *last = c->shards.count ? &c->shards.items[c->shards.count - 1] : NULL;
    return last ? last->first + last->count : c->ids.count;
}

tfvk_status corpus_add_shard(corpus *c, const char *name, token_file file, tfvk_error *err)
{
    const shard added = {.name = arena_format(&c->memory, "%s", name),
                         .file = file,
                         .owns_file = true,
                         .count = file.count,
                         .first = corpus_size(c)};
    if (added.name && LIST_PUSH(&c->memory, c->shards, added))
        return TFVK_OK;
    file_close(&file.file);
    return FAIL_MEMORY(err);
}

static const shard *shard_with(const corpus *c, size_t index)
{
    size_t low = 0;
    for (size_t high = c->shards.count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(c->shards.items[middle].first <= index ? &low : &high) = middle;
    }
    return &c->shards.items[low];
}

tfvk_status corpus_copy(const corpus *c, size_t first, size_t count, uint32_t vocab, uint32_t *ids,
                        tfvk_error *err)
{
    if (!c->shards.count) {
        memcpy(ids, c->ids.items + first, count * sizeof *ids);
        return TFVK_OK;
    }
    const shard *s = shard_with(c, first);
    for (size_t i = 0; i < count; i++) {
        s += first + i == s->first + s->count;
        const size_t index = s->skipped + first + i - s->first;
        if ((ids[i] = token_file_id(&s->file, index)) >= vocab)
            return FAIL_INPUT(
                err,
                "%s has the id %u at index %zu (byte %zu), outside the "
                "vocabulary of %u",
                s->name, ids[i], index,
                (size_t)(s->file.ids - s->file.file.content.data) + index * s->file.width, vocab);
    }
    return TFVK_OK;
}

bool corpus_is_sampled(const corpus *c)
{
    return c->shards.count && corpus_size(c) > MAX_SURVEYED_IDS;
}

// The hash of a sample also has its size, so it tells most changes, though not all.
static tfvk_status survey(const corpus *c, uint32_t vocab, uint32_t *above, uint64_t *hash,
                          tfvk_error *err)
{
    const size_t size = corpus_size(c),
                 stride = corpus_is_sampled(c) ? (size - BLOCK_IDS) / SAMPLED_BLOCKS : BLOCK_IDS;
    *hash = size;
    for (size_t first = 0; first < size; first += stride) {
        uint32_t ids[BLOCK_IDS];
        const size_t count = MIN(BLOCK_IDS, size - first);
        TRY(corpus_copy(c, first, count, vocab, ids, err));
        ARRAY_EACH (id, ids, count) {
            *above = MAX(*above, *id + 1);
            *hash = 31 * *hash + *id;
        }
        if (corpus_is_sampled(c) || first / stride % SAMPLED_BLOCKS == 0)
            file_release(&shard_with(c, first)->file.file, shard_with(c, first)->file.file.content);
    }
    return TFVK_OK;
}

tfvk_status corpus_survey(const corpus *c, uint32_t vocab, uint32_t *above, tfvk_error *err)
{
    return c->shards.count ? survey(c, vocab, above, &(uint64_t){0}, err) : TFVK_OK;
}

uint64_t corpus_hash(const corpus *c)
{
    uint64_t hash = hash_bytes(c->ids.items, c->ids.count * sizeof *c->ids.items);
    if (c->shards.count)
        survey(c, NO_TOKEN, &(uint32_t){0}, &hash, &(tfvk_error){0});
    return hash;
}

void corpus_shorten(corpus *c, size_t most)
{
    if (!c->pairs.count)
        c->ids.count = MIN(c->ids.count, most);
    LIST_EACH (s, c->shards) {
        s->first = MIN(s->first, most);
        s->count = MIN(s->count, most - s->first);
    }
}

uint64_t corpus_mark(const corpus *c, size_t first)
{
    uint32_t ids[BLOCK_IDS];
    const size_t size = corpus_size(c) - first, count = MIN(size, BLOCK_IDS);
    return count && corpus_copy(c, first, count, NO_TOKEN, ids, &(tfvk_error){0}) == TFVK_OK
               ? mix_hashes(size, hash_bytes(ids, count * sizeof *ids))
               : 0;
}

void corpus_keep_pairs(corpus *c, const bool *kept)
{
    const size_t count = c->pairs.count;
    c->pairs.count = c->ids.count = 0;
    for (size_t i = 0; i < count; i++) {
        pair p = c->pairs.items[i];
        const size_t length = (size_t)p.source_length + p.target_length;
        if (!kept[i])
            continue;
        memmove(c->ids.items + c->ids.count, c->ids.items + p.first, length * sizeof *c->ids.items);
        p.first = c->ids.count;
        c->ids.count += length;
        c->pairs.items[c->pairs.count++] = p;
    }
}

tfvk_status corpus_generate(size_t size, tokenizer *t, uint32_t vocab, corpus *out, tfvk_error *err)
{
    *out = (corpus){.name = "the built-in text"};
    rng stream = rng_seeded(0, "built-in text");
    while (out->ids.count < size) {
        char sentence[GRAMMAR_MAX_SENTENCE];
        const size_t length = grammar_sentence(&stream, sentence);
        TRY_IN(tokenizer_encode(t, (bytes){(const uint8_t *)sentence, length}, &out->ids, err), err,
               "the built-in text does not suit this model, so give --data");
    }
    for (size_t i = 0; i < out->ids.count; i++)
        out->ids.items[i] %= vocab;
    return TFVK_OK;
}
