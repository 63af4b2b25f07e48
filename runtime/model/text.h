// Text to and from a model, through its own tokenizer.
#pragma once

#include "model/model.h"

// Fails if the model has no tokenizer that tfvk can read.
tfvk_status model_check_tokenizer(const model *m, tfvk_error *err);

uint32_t model_known_tokens(const model *m); // Those that both it and its tokenizer have.

// Appends the ids. Fails on one that is outside the model's vocabulary.
tfvk_status model_tokenize(model *m, bytes text, id_list *ids, tfvk_error *err);

// The same into an empty list, after the tokenizer's start token.
tfvk_status model_open_text(model *m, const char *text, id_list *ids, tfvk_error *err);

// As tokenizer_decode.
tfvk_status model_detokenize(const model *m, uint32_t id, growing_text *text, tfvk_error *err);

// Appends to the message about a number that is not finite, if the precision may be its cause.
void advise_on_range(const model *m, tfvk_error *err);
tfvk_status check_finite_logits(const model *m, const float *logits, size_t count, tfvk_error *err);
