// A model without its numbers: a block, settings, and the parameters that follow. Needs no device.
#pragma once

#include "model/settings.h"
#include "plugin/recorder.h"

// Zero is an empty blueprint.
typedef struct blueprint {
    block_spec block;
    tfvk_settings settings;
    tfvk_settings requested; // Before the block reshaped them.
    char note[256];          // What the block said about that.
    parameter_list parameters;
    uint64_t total;
    arena memory;
} blueprint;

// Reads NAME[:key=value,...] or PATH.so[:key=value,...]. A key that is no option of the block
// is a setting, and goes into the draft.
tfvk_status block_spec_parse(catalog *c, const char *text, block_spec *out, settings_draft *draft,
                             tfvk_error *err);

size_t block_name_length(const char *text); // Up to its keys.

// With `reshape`, the block may change the settings first. Free it whether or not this succeeds.
tfvk_status blueprint_make(const block_spec *block, const tfvk_settings *settings, bool reshape,
                           blueprint *out, tfvk_error *err);
void blueprint_free(blueprint *b);

// The parameters of one layer, from 1; or with 0, of everything outside the layers.
uint64_t blueprint_layer_total(const blueprint *b, uint32_t layer);
uint64_t blueprint_embedding_total(const blueprint *b); // Embeddings and head.
