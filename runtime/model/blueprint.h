// A model without its numbers: a block, settings, and the parameters that follow. Needs no device.
#pragma once

#include "blocks/recorder.h"
#include "blocks/settings.h"

// What recording the block has shown.
typedef struct block_traits {
    uint64_t fingerprint; // Of its mathematics. It must not change with tfvk's version.
    uint32_t reach;       // Its longest window or filter.
    bool adds_loss, reads_step;
} block_traits;

// Zero is an empty blueprint. It keeps its plugin loaded.
typedef struct blueprint {
    block_spec block;
    tfvk_settings settings;
    tfvk_settings requested; // Before the block reshaped them.
    char note[256];          // What the block said about that.
    parameter_list parameters;
    uint64_t total;
    uint32_t scored_length; // Rows may be this long, though that is beyond the context.
    block_traits traits;
    arena memory;
} blueprint;

// Reads a name or a path, and then any :key=value,... after it. A key that is no option of the
// block is a setting, and goes into the draft.
tfvk_status block_spec_parse(catalog *c, const char *text, block_spec *out, settings_draft *draft,
                             tfvk_error *err);

// Its two steps. In the first, the block's own defaults replace the settings that were not given.
tfvk_status block_spec_start(const plugin *p, block_spec *out, settings_draft *draft,
                             tfvk_error *err);
tfvk_status block_spec_set(block_spec *spec, const char *keys, settings_draft *draft,
                           tfvk_error *err);

size_t block_name_length(const char *text); // Up to its keys.

// With `reshape`, the block may change the settings first. Free it whether or not this succeeds.
tfvk_status blueprint_make(const block_spec *block, const tfvk_settings *settings, bool reshape,
                           blueprint *out, tfvk_error *err);
tfvk_status blueprint_remake(blueprint *b, tfvk_settings settings, tfvk_error *err); // In place.
tfvk_status blueprint_copy(const blueprint *b, blueprint *out, tfvk_error *err);
void blueprint_free(blueprint *b);

label fingerprint_text(const blueprint *b);

// A fingerprint sees one token, and no gradient. This is a hash of all that the block records to
// train on such a batch, and of its initial values. It may change with tfvk's version.
tfvk_status blueprint_digest(const blueprint *b, uint32_t rows, uint32_t length, uint64_t *out,
                             tfvk_error *err);

uint64_t blueprint_embedding_total(const blueprint *b); // Embeddings and head.
uint64_t blueprint_trained_total(const blueprint *b);
const parameter *blueprint_find(const blueprint *b, const char *name); // NULL if there is none.
