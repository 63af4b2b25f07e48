// The layouts of multiple-choice questions, worded as lm-evaluation-harness words them.
#pragma once

#include "io/json.h"

enum { MAX_CHOICES = 256 };

bool is_question(const json_t *record);

// Gives {"question": TEXT, "choices": [TEXT, ...], "answer": INDEX}, which the caller releases.
// `given_label` is the answer where a file of labels has it; or "".
tfvk_status word_question(const json_t *record, const char *given_label, json_t **out,
                          tfvk_error *err);
