// A file of multiple-choice questions. Each choice is a pair, whose source is its question.
#pragma once

#include "data/dataset.h"

typedef struct quiz_choice {
    uint32_t characters;
    bool is_first, is_right;
} quiz_choice;

// Zero is an empty one.
typedef struct quiz {
    dataset rows;              // In its test split.
    LIST(quiz_choice) choices; // By pair.
    size_t questions, cut;     // The latter have lost their start, to fit the context.
} quiz;

bool holds_questions(const char *file); // False too if it cannot be read.

// Free its rows whether or not this succeeds.
tfvk_status quiz_open(const char *file, const tokenizer *t, const tfvk_settings *settings,
                      uint32_t length, quiz *out, tfvk_error *err);
