#include "io/corpus.h"

#include "io/encoding.h"
#include "io/grammar.h"

tfvk_status corpus_open(const char *name, corpus *out, tfvk_error *err)
{
    *out = (corpus){0};
    TRY(file_open(name, &out->file, err));
    out->text = out->file.content;
    TRY_IN(decode_text(&out->memory, &out->text, err), err, "%s", name);
    return normalize_lines(&out->memory, &out->text, err);
}

tfvk_status corpus_generate(size_t size, uint32_t vocab, corpus *out, tfvk_error *err)
{
    *out = (corpus){0};
    char *text = arena_alloc(&out->memory, size + GRAMMAR_MAX_SENTENCE, 1);
    if (!text)
        return FAIL_MEMORY(err);
    rng stream = rng_seeded(0, "built-in text");
    size_t length = 0;
    while (length < size)
        length += grammar_sentence(&stream, text + length);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)((uint32_t)text[i] % vocab);
    out->text = (bytes){(const uint8_t *)text, length};
    return TFVK_OK;
}

void corpus_close(corpus *data)
{
    file_close(&data->file);
    arena_free(&data->memory);
    *data = (corpus){0};
}

tfvk_status corpus_check(const corpus *data, uint32_t length, uint32_t vocab, tfvk_error *err)
{
    if (data->text.size < length)
        return FAIL_INPUT(
            err,
            "it has %zu bytes, and a context of %u needs %u; give more text or a smaller --context",
            data->text.size, length - 1, length);
    for (size_t i = 0; vocab <= UINT8_MAX && i < data->text.size; i++)
        if (data->text.data[i] >= vocab)
            return FAIL_INPUT(
                err, "it holds byte %u, outside the vocabulary of %u; bytes need a vocab of 256",
                data->text.data[i], vocab);
    return TFVK_OK;
}

void corpus_sample(const corpus *data, rng stream, uint32_t rows, uint32_t length, uint32_t *ids)
{
    for (uint32_t row = 0; row < rows; row++) {
        const uint8_t *window = data->text.data + rng_below(&stream, data->text.size - length + 1);
        for (uint32_t t = 0; t < length; t++)
            *ids++ = window[t];
    }
}
