// A chat with a model, a turn at a time.
#pragma once

#include "generate/generate.h"
#include "text/chat.h"

// Adds the user's words and the model's reply to the chat's "messages". Free the reply whether or
// not this succeeds.
tfvk_status converse(model *m, tfvk_renderer renderer, generate_options options, json_t *chat,
                     bytes said, generated *reply, tfvk_error *err);

void add_message(json_t *chat, const char *role, bytes content);
