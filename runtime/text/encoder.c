// From a text to its words, and from each word to its ids.
#include "text/subwords.h"

#include <stdlib.h>

enum { MAX_KNOWN_WORDS = 1 << 17, MAX_KNOWN_WORD_BYTES = 48 };

tfvk_status find_part(encoder *e, bytes word, bytes part, uint32_t *id, tfvk_error *err)
{
    const subwords *s = e->subwords;
    e->spelling.size = 0;
    if (part.data > word.data)
        TRY(buffer_append(&e->spelling, s->prefix, err));
    TRY(buffer_append(&e->spelling, part, err));
    if (part.data + part.size == word.data + word.size)
        TRY(buffer_append(&e->spelling, s->suffix, err));
    *id = vocabulary_find(&s->vocabulary, buffer_bytes(&e->spelling));
    return TFVK_OK;
}

static tfvk_status encode_new_word(encoder *e, bytes word, tfvk_error *err)
{
    const subwords *s = e->subwords;
    const uint32_t whole = s->tries_whole_words ? vocabulary_find(&s->vocabulary, word) : NO_TOKEN;
    if (whole != NO_TOKEN)
        return ids_push(e->ids, whole, err);
    return s->kind == BY_BPE ? bpe_encode(e, word, err) : wordpiece_encode(e, word, err);
}

static tfvk_status take_word(void *context, bytes word, place where, tfvk_error *err)
{
    (void)where;
    encoder *e = context;
    const bool is_short = word.size <= MAX_KNOWN_WORD_BYTES;
    const uint32_t known = is_short ? vocabulary_find(&e->words, word) : NO_TOKEN;
    if (known != NO_TOKEN) {
        const uint32_t first = known ? e->word_ends.items[known - 1] : 0;
        return ids_append(e->ids, &e->word_ids, first, e->word_ends.items[known], err);
    }
    const size_t first = e->ids->count;
    TRY(encode_new_word(e, word, err));
    if (!is_short || e->word_ends.count == MAX_KNOWN_WORDS)
        return TFVK_OK;
    TRY(ids_append(&e->word_ids, e->ids, first, e->ids->count, err));
    TRY(ids_push(&e->word_ends, (uint32_t)e->word_ids.count, err));
    return vocabulary_append(&e->words, word, err);
}

static tfvk_status take_normalized(void *context, bytes text, place where, tfvk_error *err)
{
    encoder *e = context;
    return split_at_added_tokens(&e->subwords->added_once_normalized, text, where,
                                 &e->pre_tokenizer, e->ids, err);
}

tfvk_status encoder_run(encoder *e, bytes text, place where, id_list *ids, tfvk_error *err)
{
    e->ids = ids;
    return split_at_added_tokens(&e->subwords->added, text, where, &e->normalizer, ids, err);
}

encoder *encoder_create(const subwords *s)
{
    encoder *e = malloc(sizeof *e);
    if (e)
        *e = (encoder){
            .subwords = s,
            .normalizer = {.stages = &s->normalizer, .take = take_normalized, .context = e},
            .pre_tokenizer = {.stages = &s->pre_tokenizer, .take = take_word, .context = e},
        };
    return e;
}

void encoder_free(encoder *e)
{
    if (!e)
        return;
    stage_runner_free(&e->normalizer);
    stage_runner_free(&e->pre_tokenizer);
    vocabulary_free(&e->words);
    ids_free(&e->word_ids);
    ids_free(&e->word_ends);
    buffer_free(&e->spelling);
    arena_free(&e->memory);
    free(e);
}
