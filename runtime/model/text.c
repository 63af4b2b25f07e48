#include "model/text.h"

#include <math.h>

tfvk_status model_check_tokenizer(const model *m, tfvk_error *err)
{
    return m->tokenizer_fault ? FAIL_INPUT(err, "%s", m->tokenizer_fault) : TFVK_OK;
}

uint32_t model_known_tokens(const model *m)
{
    return MIN(m->blueprint->settings.vocab, tokenizer_size(&m->tokenizer));
}

static tfvk_status check_ids(const model *m, const id_list *ids, size_t first, tfvk_error *err)
{
    const uint32_t vocab = m->blueprint->settings.vocab;
    for (size_t i = first; i < ids->count; i++)
        if (ids->items[i] >= vocab)
            return FAIL_INPUT(err, "the text has token %u, outside the model's vocabulary of %u",
                              ids->items[i], vocab);
    return TFVK_OK;
}

tfvk_status model_tokenize(model *m, bytes text, id_list *ids, tfvk_error *err)
{
    const size_t first = ids->count;
    TRY(model_check_tokenizer(m, err));
    TRY(tokenizer_encode(&m->tokenizer, text, ids, err));
    return check_ids(m, ids, first, err);
}

tfvk_status model_open_text(model *m, const char *text, id_list *ids, tfvk_error *err)
{
    TRY(model_check_tokenizer(m, err));
    TRY(tokenizer_encode_opened(&m->tokenizer, (text_part){.text = bytes_of(text)}, ids, err));
    return check_ids(m, ids, 0, err);
}

tfvk_status model_detokenize(const model *m, uint32_t id, growing_text *text, tfvk_error *err)
{
    TRY(model_check_tokenizer(m, err));
    if (id >= tokenizer_size(&m->tokenizer))
        return FAIL_INPUT(err, "id %u is outside the tokenizer's vocabulary of %u", id,
                          tokenizer_size(&m->tokenizer));
    return tokenizer_decode(&m->tokenizer, id, text, err);
}

void advise_on_range(const model *m, tfvk_error *err)
{
    if (m->target->precision == PRECISION_F16)
        error_append(err, "; f16 holds numbers only up to 65,504, so try --precision bf16 or f32");
}

tfvk_status check_finite_logits(const model *m, const float *logits, size_t count, tfvk_error *err)
{
    ARRAY_EACH (logit, logits, count) {
        if (isfinite(*logit))
            continue;
        error_set(err, TFVK_ERR_RESULT, "the model's logits are not finite");
        advise_on_range(m, err);
        return TFVK_ERR_RESULT;
    }
    return TFVK_OK;
}
