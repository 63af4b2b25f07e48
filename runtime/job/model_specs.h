// The models that a request names: each block at each combination of settings, or a
// checkpoint.
#pragma once

#include "checkpoint/checkpoint.h"
#include "config/request.h"
#include "model/batch.h"

extern const option model_options[];
extern const option checkpoint_options[]; // For commands that take a saved model alone.

extern const option adaptation_options[];
#define QUANTIZE_OPTION                                                                            \
    {                                                                                              \
        "quantize", "8|4|none", "hold the layers' frozen matrices in that many bits"               \
    }
#define MODEL_OPTION_GROUPS                                                                        \
    {"Model", model_options}, {"What trains", adaptation_options},                                 \
    {                                                                                              \
        "Settings (each may be a list, 512,1024, or a range, 1..12)", NULL                         \
    }

typedef struct model_spec {
    const char *title;  // The block, as it was typed, with one value of each of its keys' lists.
    const char *typed;  // With the lists.
    size_t block_index; // Among those that were typed.
    const blueprint *blueprint;
    const checkpoint *saved; // NULL for a model that starts afresh.
    bool is_derived;         // The request has made that from the saved one.
    uint64_t standard_total; // The standard block's parameters at the same settings; 0 if unknown.
    batch_shape shape;
    size_t combination;  // Of the settings that were given as lists.
    tfvk_settings given; // Before the block's own keys.
    const char *refusal; // Why the block does not take these settings, or NULL.
} model_spec;

// Zero is an empty set.
typedef struct model_specs {
    LIST(model_spec) list;
    uint64_t batch; // 0 leaves each its preset's.
    const char *preset;
    tfvk_settings preset_values;
    catalog catalog;
    checkpoint saved;
    LIST(checkpoint *) derived;
    LIST(blueprint *) owned;
    arena memory;
} model_specs;

typedef struct model_defaults {
    // Optional: the checkpoint of a run that is resumed, and its batch. Of the request's options,
    // only the block's name then counts, so a saved run can never name a plugin's path.
    const char *resumed;
    batch_shape resumed_shape;
    const char *preset;
    uint32_t length;   // In place of that preset's context, unless it is 0.
    bool may_lengthen; // A saved model's --context may be beyond its own.
    bool all_blocks;   // Without --block: every block, or else the standard one.
    bool keep_refused; // A block that refuses its settings is listed still, unless all do.
    // Optional: changes a fresh model's settings, after its options and keys.
    tfvk_status (*adapt)(void *context, settings_draft *draft, tfvk_error *err);
    // Optional: takes --task and --classes, and changes a saved model before its tensors are read.
    tfvk_status (*adapt_saved)(void *context, checkpoint *saved, tfvk_error *err);
    void *context;
} model_defaults;

// Close them whether or not this succeeds.
tfvk_status model_specs_resolve(const request *req, model_defaults defaults, model_specs *out,
                                tfvk_error *err);
void model_specs_close(model_specs *set);

tfvk_status add_spec(model_specs *set, model_spec s, tfvk_error *err);
tfvk_status require_model(const request *req, tfvk_error *err); // --model or --weights.

// Loads the usual plugins, and warns of those that do not load.
tfvk_status open_catalog(const request *req, catalog *c, tfvk_error *err);

double share_saved(const model_spec *s); // As a share of the standard total; NaN if unknown.
json_t *model_json(const model_spec *s); // The keys that every result about a model has.

// Whether a setting was given as a list, and those settings of one model.
bool is_varied(const model_specs *set, const setting *which);
json_t *varied_json(const model_specs *set, const model_spec *s);
