// A model's score on multiple choice.
#pragma once

#include "data/quiz.h"
#include "train/evaluate.h"

// The model's answer is its likeliest choice. Sets `questions`, `questions_cut`, `accuracy`, and
// `accuracy_norm`, for which a log-likelihood is divided by its choice's characters. The job's data
// and length are the quiz's.
tfvk_status grade(evaluation job, const quiz *q, json_t *result, tfvk_error *err);
