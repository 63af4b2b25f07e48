// Continuing a prompt, a token at a time.
#pragma once

#include "base/listener.h"
#include "generate/generation.h"
#include "model/text.h"

enum { USUAL_MAX_TOKENS = 100 };

typedef struct generate_options {
    const char *prompt;
    bool pairs;   // The prompt is a source, even if the model does not say so.
    bool is_chat; // The prompt is a chat template's whole text, and the reply ends at an end token.
    bool echo;    // The output starts with the prompt, unless that is a source.
    uint32_t length; // The most tokens that the model sees at a time.
    uint64_t max_tokens, seed;
    sampling sampling;
    listener *listener; // Hears each token's text as output.
} generate_options;

// What follows the prompt. Zero is an empty one.
typedef struct generated {
    id_list ids;
    growing_text text;
    double tokens_per_second;
} generated;

// Free it whether or not this succeeds.
tfvk_status generate(model *m, const generate_options *options, generated *out, tfvk_error *err);
void generated_free(generated *g);
