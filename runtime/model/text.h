// Text to and from a model, through its own tokenizer.
#pragma once

#include "model/model.h"

// Fails if the model has no tokenizer that tfvk can read.
tfvk_status model_check_tokenizer(const model *m, tfvk_error *err);

uint32_t model_known_tokens(const model *m); // Those that both it and its tokenizer have.

// Appends the ids. Fails on one that is outside the model's vocabulary.
tfvk_status model_tokenize(model *m, bytes text, id_list *ids, tfvk_error *err);

// Zero is an empty text.
typedef struct growing_text {
    LIST(uint8_t) bytes;
    bool in_line; // Something stands before the next token on its line.
    arena memory;
} growing_text;

// Appends a token, after a space if it is a word.
tfvk_status model_detokenize(const model *m, uint32_t id, growing_text *text, tfvk_error *err);

tfvk_status check_finite_logits(const float *logits, size_t count, tfvk_error *err);
