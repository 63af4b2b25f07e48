// What a model's own files say about generating from it.
#pragma once

#include "base/listener.h"
#include "generate/logits.h"
#include "io/json.h"

#define GENERATION_FILE "generation_config.json"

// Of that file, or of an older config.json.
bool is_generation_key(const char *name);

// The folder's file, over the generation keys of its config. NULL for a model that
// did not come from transformers.
tfvk_status generation_read(const char *folder, json_t *config, json_t **out, tfvk_error *err);

// These take NULL too.
bool generation_ends_at(const json_t *generation, uint32_t id);
bool generation_has_ends(const json_t *generation);

uint32_t generation_start(const json_t *generation); // NO_TOKEN if it names none.

// What a caller asks for. A negative number leaves that to the model.
#define MODELS_OWN (-1)
typedef struct asked_sampling {
    double temperature, top_k, top_p, repetition_penalty;
} asked_sampling;

// That, over the model's way of sampling, or else the usual one. Warns of keys that tfvk does not
// follow.
tfvk_status generation_sampling(json_t *generation, asked_sampling asked, listener *warnings,
                                sampling *out, tfvk_error *err);
