// The models that a command line names: each block at each combination of settings, or a
// checkpoint.
#pragma once

#include "arguments.h"
#include "model/batch.h"
#include "model/checkpoint.h"

extern const flag model_flags[];
extern const flag checkpoint_flags[]; // For commands that take a saved model alone.

#define MODEL_FLAG_GROUPS                                                                          \
    {"Model", model_flags},                                                                        \
    {                                                                                              \
        "Settings (each may be a list, 512,1024, and sizes a range, 1..12)", NULL                  \
    }

typedef struct subject {
    const char *title; // The block, as it was typed.
    const blueprint *blueprint;
    const checkpoint *saved; // NULL for a model that starts afresh.
    uint64_t standard_total; // The standard block's parameters at the same settings; 0 if unknown.
    batch_shape shape;
    size_t combination;    // Of the settings that were given as lists.
    tfvk_settings flagged; // Before the block's own keys.
    const char *refusal;   // Why the block does not take these settings, or NULL.
} subject;

// Zero is an empty set.
typedef struct subjects {
    LIST(subject) list;
    uint64_t batch; // 0 leaves each its preset's.
    const char *preset;
    tfvk_settings preset_values;
    catalog catalog;
    checkpoint saved;
    LIST(blueprint *) owned;
    arena memory;
} subjects;

typedef struct subject_defaults {
    const char *preset;
    bool all_blocks;   // Without --block: every block, or else the standard one.
    bool keep_refused; // A block that refuses its settings is a subject still, unless all do.
    // Optional: changes a fresh model's settings, after its flags and keys.
    tfvk_status (*adapt)(void *context, settings_draft *draft, tfvk_error *err);
    void *context;
} subject_defaults;

// Close them whether or not this succeeds.
tfvk_status subjects_resolve(const arguments *args, subject_defaults defaults, subjects *out,
                             tfvk_error *err);
void subjects_close(subjects *set);

// Loads the usual plugins, and warns of those that do not load.
tfvk_status open_catalog(catalog *c, tfvk_error *err);

double subject_saved(const subject *s); // As a share of the standard total; NaN if unknown.
json_t *subject_json(const subject *s); // The keys that every result about a model has.

// Whether a setting was given as a list, and those settings of one subject.
bool is_varied(const subjects *set, const setting *which);
json_t *varied_json(const subjects *set, const subject *s);
