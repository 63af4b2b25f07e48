// Hugging Face's folders, as tfvk's standard block.
#pragma once

#include "model/settings.h"

enum { MAX_PIECES = 3 };

// One of our modules and theirs, without ".weight" or ".bias". A '#' is the layer's number.
typedef struct renaming {
    const char *ours;
    const char *theirs[MAX_PIECES]; // Several are joined along their first dimension.
    bool transposed;                // Their weight is [in, out].
} renaming;

typedef struct importer {
    const char *model_type;
    const char *architectures; // Those whose head is ours, with bars between.
    const char *block;
    const char *prefix; // Which the names of a model with a head have, and a bare model's have not.
    tfvk_status (*read_settings)(const json_t *config, settings_draft *draft, tfvk_error *err);
    const renaming *renamings; // Up to one with no name.
} importer;

// By config.json's model_type. Fails, naming it, on a type or an architecture that has none.
tfvk_status importer_for(const json_t *config, const importer **out, tfvk_error *err);
