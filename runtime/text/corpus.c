#include "text/corpus.h"

#include "base/numbers.h"
#include "io/encoding.h"
#include "text/grammar.h"

tfvk_status corpus_read(const char *file, bool as_pairs, tokenizer *t, corpus *out, tfvk_error *err)
{
    *out = (corpus){0};
    if (!(out->name = arena_format(&out->memory, "%s", file)))
        return FAIL_MEMORY(err);
    text_file content;
    tfvk_status status = text_file_open(file, true, &content, err);
    if (status == TFVK_OK &&
        (status = as_pairs ? corpus_parse_pairs(content.text, t, out, err)
                           : tokenizer_encode(t, content.text, &out->ids, err)) != TFVK_OK)
        error_prefix(err, "%s", file);
    text_file_close(&content);
    return status;
}

void corpus_free(corpus *c)
{
    ids_free(&c->ids);
    vocabulary_free(&c->cases);
    arena_free(&c->memory);
    *c = (corpus){0};
}

tfvk_status corpus_hold_out(corpus *c, corpus *rest, tfvk_error *err)
{
    *rest = (corpus){0};
    if (c->pairs.count == 1)
        return FAIL_INPUT(err, "%s has one pair, and validation needs another", c->name);
    const size_t kept_pairs = 9 * c->pairs.count / 10;
    const size_t kept_ids = kept_pairs ? c->pairs.items[kept_pairs].first : 9 * c->ids.count / 10;
    if (!(rest->name = arena_format(&rest->memory, "the last tenth of %s", c->name)))
        return FAIL_MEMORY(err);
    for (size_t i = kept_ids; i < c->ids.count; i++)
        TRY(ids_push(&rest->ids, c->ids.items[i], err));
    for (size_t i = kept_pairs; i < c->pairs.count; i++) {
        pair moved = c->pairs.items[i];
        moved.first -= kept_ids;
        if (moved.case_index != NO_TOKEN)
            TRY(vocabulary_learn(&rest->cases, c->cases.tokens.items[moved.case_index],
                                 &moved.case_index, err));
        if (!LIST_PUSH(&rest->memory, rest->pairs, moved))
            return FAIL_MEMORY(err);
    }
    c->ids.count = kept_ids;
    c->pairs.count = kept_pairs;
    return TFVK_OK;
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
