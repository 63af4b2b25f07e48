// A model on disk: a folder with config.json and model.safetensors.
#pragma once

#include "io/safetensors.h"
#include "model/model.h"

enum { CHECKPOINT_FORMAT_VERSION = 1 };

// The contents of config.json.
json_t *config_json(const blueprint *b);

// A config names its block, which must be in the catalog: it can never make tfvk load a path.
tfvk_status config_parse(const json_t *config, const catalog *c, blueprint *out, tfvk_error *err);

// Zero is a closed checkpoint.
typedef struct checkpoint {
    blueprint blueprint;
    safetensors tensors;
} checkpoint;

// Checks that the tensors are the blueprint's. Close it whether or not this succeeds.
tfvk_status checkpoint_open(const char *folder, const catalog *c, checkpoint *out, tfvk_error *err);
tfvk_status checkpoint_load(const checkpoint *saved, const model *m, tfvk_error *err);
void checkpoint_close(checkpoint *saved);

// An entry for safetensors_write.
stored_tensor stored_like(const char *name, tfvk_shape shape);
