#include "prompt.h"

#include "base/numbers.h"
#include "course.h"

#include <math.h>

tfvk_status prompted_open(const arguments *args, hardware *h, const subject *s, const char *text,
                          prompted *out, tfvk_error *err)
{
    *out = (prompted){0};
    const uint32_t vocab = s->blueprint->settings.vocab;
    const char *name;
    TRY(choose_tokenizer(args, s->saved, &name, err));
    TRY(tokenizer_open(name, &out->tokenizer, err));
    out->tokenizer.learns = false;
    out->known = MIN(vocab, tokenizer_size(&out->tokenizer));
    TRY_IN(tokenizer_encode(&out->tokenizer, bytes_of(text), &out->ids, err), err, "the text");
    for (size_t i = 0; i < out->ids.count; i++)
        if (out->ids.items[i] >= vocab)
            return FAIL_INPUT(err, "the text has token %u, outside the model's vocabulary of %u",
                              out->ids.items[i], vocab);
    out->logits = ARENA_NEW(&h->memory, float, vocab);
    out->ranked = ARENA_NEW(&h->memory, candidate_token, vocab);
    if (!out->logits || !out->ranked)
        return FAIL_MEMORY(err);
    return model_adopt(h->device, s->blueprint, s->saved, FOR_INFERENCE, 0, &out->model, err);
}

void prompted_close(prompted *p)
{
    tfvk_model_destroy(p->model);
    ids_free(&p->ids);
    tokenizer_free(&p->tokenizer);
}

tfvk_status check_logits(const prompted *p, tfvk_error *err)
{
    for (uint32_t id = 0; id < p->known; id++)
        if (!isfinite(p->logits[id]))
            return FAIL(err, TFVK_ERR_RESULT, "the model's logits are not finite");
    return TFVK_OK;
}
