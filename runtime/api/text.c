// Tokenizing and generating.
#include "api/api.h"
#include "generate/generate.h"

static tfvk_status tokenize(tfvk_model *handle, const char *text, size_t size, uint32_t **ids,
                            size_t *count, tfvk_error *err)
{
    REQUIRE(ids && count, "the place for the ids or their count", err);
    *ids = NULL;
    *count = 0;
    REQUIRE(handle, "the model", err);
    REQUIRE(text, "the text", err);
    id_list list = {0};
    const tfvk_status status =
        model_tokenize(&handle->model, (bytes){(const uint8_t *)text, size}, &list, err);
    if (status != TFVK_OK)
        ids_free(&list);
    TRY(status);
    *ids = list.items;
    *count = list.count;
    return TFVK_OK;
}

tfvk_status tfvk_model_tokenize(tfvk_model *handle, const char *text, size_t size, uint32_t **ids,
                                size_t *count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, tokenize(handle, text, size, ids, count, api_enter(&call, err)));
}

static tfvk_status detokenize(tfvk_model *handle, const uint32_t *ids, size_t count, char **text,
                              size_t *size, tfvk_error *err)
{
    REQUIRE(text, "the place for the text", err);
    *text = NULL;
    REQUIRE(handle, "the model", err);
    REQUIRE(ids || count == 0, "the array of ids", err);
    growing_text joined = {0};
    tfvk_status status = TFVK_OK;
    for (size_t i = 0; i < count && status == TFVK_OK; i++)
        status = model_detokenize(&handle->model, ids[i], &joined, err);
    if (status == TFVK_OK)
        status = give_text(buffer_bytes(&joined.bytes), text, size, err);
    buffer_free(&joined.bytes);
    return status;
}

tfvk_status tfvk_model_detokenize(tfvk_model *handle, const uint32_t *ids, size_t count,
                                  char **text, size_t *size, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, detokenize(handle, ids, count, text, size, api_enter(&call, err)));
}

static tfvk_status generate_text(tfvk_model *handle, const tfvk_generate_desc *desc, char **text,
                                 size_t *size, tfvk_error *err)
{
    REQUIRE(text, "the place for the text", err);
    *text = NULL;
    REQUIRE(handle, "the model", err);
    tfvk_generate_desc own;
    TRY(READ_SIZED(tfvk_generate_desc, listener, &own, desc, err));
    TRY(check_flags("tfvk_generate_desc", own.flags, TFVK_GENERATE_PAIRS | TFVK_GENERATE_AS_MODEL,
                    err));
    if (!(own.temperature >= 0 && own.temperature <= MAX_TEMPERATURE && own.top_p >= 0 &&
          own.top_p <= 1))
        return FAIL_INPUT(err, "--temperature must be from 0 to %d, and --top-p from 0 to 1",
                          MAX_TEMPERATURE);
    TRY(finish_sound_steps(handle, err));
    listener heard = {.callback = own.listener};
    const bool as_model = own.flags & TFVK_GENERATE_AS_MODEL;
    const double unset = as_model ? MODELS_OWN : 0;
    const asked_sampling asked = {.temperature = own.temperature > 0 ? own.temperature : unset,
                                  .top_k = own.top_k ? own.top_k : unset,
                                  .top_p = own.top_p > 0 ? own.top_p
                                           : as_model    ? MODELS_OWN
                                                         : 1,
                                  .repetition_penalty = MODELS_OWN};
    generate_options options = {
        .prompt = own.prompt ? own.prompt : "",
        .pairs = own.flags & TFVK_GENERATE_PAIRS,
        .length = tfvk_model_settings(handle)->context,
        .max_tokens = own.max_tokens ? own.max_tokens : USUAL_MAX_TOKENS,
        .seed = own.seed,
        .listener = &heard,
    };
    TRY(generation_sampling(handle->model.generation, asked, &heard, &options.sampling, err));
    generated made;
    tfvk_status status = generate(&handle->model, &options, &made, err);
    if (status == TFVK_OK)
        status = give_text(buffer_bytes(&made.text.bytes), text, size, err);
    generated_free(&made);
    return status;
}

tfvk_status tfvk_model_generate(tfvk_model *handle, const tfvk_generate_desc *desc, char **text,
                                size_t *size, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, generate_text(handle, desc, text, size, api_enter(&call, err)));
}
