// Chats, as a model's own template lays them out.
#pragma once

#include "text/tokenizer.h"

// In a chat's ids, this marks a token that the loss leaves out.
#define UNASKED (UINT32_C(1) << 31)

typedef struct chat_format {
    tokenizer *tokenizer;
    tfvk_renderer renderer;
    label date; // Some templates write it: "2026-12-30".
} chat_format;

label today(void);
bool has_chat_template(const tokenizer *t);

// A chat is an object with "messages", and perhaps "tools" and "chat_template_kwargs".
// This gives its text, and then the start of the assistant's next turn.
tfvk_status chat_prompt(const chat_format *format, json_t *chat, buffer *text, tfvk_error *err);
// Appends its ids. All but those of the assistant's turns are UNASKED.
tfvk_status chat_encode(const chat_format *format, json_t *chat, id_list *ids, tfvk_error *err);
