#include "generate/conversation.h"

void add_message(json_t *chat, const char *role, bytes content)
{
    json_array_append_new(json_object_get(chat, "messages"),
                          json_pack("{s:s, s:o}", "role", role, "content", json_bytes(content)));
}

tfvk_status converse(model *m, tfvk_renderer renderer, generate_options options, json_t *chat,
                     bytes said, generated *reply, tfvk_error *err)
{
    *reply = (generated){0};
    if (m->blueprint->settings.task != TFVK_TASK_CAUSAL)
        return FAIL_INPUT(err, "--chat is for a model of task causal");
    add_message(chat, "user", said);
    buffer text = {0};
    tfvk_status status = chat_prompt(
        &(chat_format){.tokenizer = &m->tokenizer, .renderer = renderer, .date = today()}, chat,
        &text, err);
    if (status == TFVK_OK &&
        (status = buffer_append(&text, (bytes){(const uint8_t *)"", 1}, err)) == TFVK_OK) {
        options.prompt = (const char *)text.data;
        options.is_chat = true;
        options.echo = false;
        options.seed += json_array_size(json_object_get(chat, "messages")) - 1;
        status = generate(m, &options, reply, err);
    }
    buffer_free(&text);
    add_message(chat, "assistant", buffer_bytes(&reply->text.bytes));
    return status;
}
