#include "job/saved_model.h"

enum { MAX_BYTE_VOCAB = UINT8_MAX + 1 + ROLE_COUNT };

tfvk_status tokenizer_for(const checkpoint *saved, const char *given, listener *warnings,
                          const char **out, tfvk_error *err)
{
    TRY(choose_tokenizer(saved, given, out, err));
    if (saved && !given && !folder_has_tokenizer(saved->folder.text) &&
        saved->blueprint.settings.vocab > MAX_BYTE_VOCAB)
        tell_warning(warnings,
                     "%s has no tokenizer, so it reads bytes, though its vocabulary is %u; "
                     "--tokenizer gives it one",
                     saved->folder.text, saved->blueprint.settings.vocab);
    return TFVK_OK;
}

tfvk_status open_known_tokenizer(const char *name, tokenizer *out, tfvk_error *err)
{
    TRY(tokenizer_open(name, out, err));
    return is_choice(name, "char|word")
               ? FAIL_INPUT(
                     err, "--tokenizer %s is learnt from data, and this model has none saved", name)
               : TFVK_OK;
}

tfvk_status saved_model_create(const request *req, const device_job *job,
                               const batch_shape *decoded, model *out, tfvk_error *err)
{
    const model_spec *s = job->models->list.items;
    const char *name;
    *out = (model){0};
    TRY(tokenizer_for(s->saved, option_text(req, "tokenizer"), req->listener, &name, err));
    tokenizer chosen;
    const model_desc desc = {.blueprint = s->blueprint,
                             .saved = s->saved,
                             .tokenizer = &chosen,
                             .decoded = decoded,
                             .use = inference_on(&job->device->target)};
    tfvk_status status = open_known_tokenizer(name, &chosen, err);
    if (status == TFVK_OK)
        status = model_create(&desc, job->device->gpu, &job->device->target, out, err);
    tokenizer_free(&chosen);
    return status;
}
