// For the commands that give text to a saved model.
#pragma once

#include "job/device_job.h"
#include "model/create.h"

// As choose_tokenizer, from the request. It warns where reading bytes is likely a mistake.
tfvk_status tokenizer_for(const checkpoint *saved, const char *given, listener *warnings,
                          const char **out, tfvk_error *err);

// The job's first model, for inference. Destroy it whether or not this succeeds.
tfvk_status saved_model_create(const request *req, const device_job *job,
                               const batch_shape *decoded, model *out, tfvk_error *err);

// As tokenizer_open, but it refuses one that has yet to be learnt.
tfvk_status open_known_tokenizer(const char *name, tokenizer *out, tfvk_error *err);
