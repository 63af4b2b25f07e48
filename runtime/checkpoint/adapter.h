// LoRA's adapters as peft keeps them, and merged into their weights.
#pragma once

#include "checkpoint/checkpoint.h"

#define ADAPTER_CONFIG "adapter_config.json"

bool holds_peft_adapter(const char *folder);
// As checkpoint_open_config and checkpoint_open_tensors, once the folder is known.
tfvk_status adapter_open_config(checkpoint *saved, checkpoint_source source, catalog *c,
                                listener *warnings, tfvk_error *err);
tfvk_status adapter_open_tensors(checkpoint *saved, tfvk_error *err);

tfvk_status adapter_export(const checkpoint *saved, precision format, const char *folder,
                           tfvk_error *err);

// As origin_read, for whole rows of a parameter, with what its adapters add.
tfvk_status read_merged(const checkpoint *saved, size_t index, size_t first, size_t count,
                        float *values, tfvk_error *err);
