// The settings of a model: their names, defaults, limits and presets.
#pragma once

#include "base/text.h"
#include "blocks/task.h"
#include "io/json.h"

typedef struct setting {
    const char *name;
    enum { SETTING_SIZE, SETTING_CHOICE, SETTING_SWITCH, SETTING_NUMBER } kind;
    size_t offset; // In tfvk_settings.
    double min, max;
    const char *choices;
    const char *help;
} setting;

enum { SETTING_COUNT = 23, MAX_BATCH = 1 << 20 };
extern const setting all_settings[SETTING_COUNT];

#define USUAL_INIT_STD 0.02
#define AUTOMATIC (-1) // A number that is given as its one choice, `auto`. A blueprint has none.

const setting *setting_named(const char *name); // NULL if there is none.
label setting_text(const setting *which, const tfvk_settings *values);
json_t *setting_json(const setting *which, const tfvk_settings *values);

// Settings on their way from a preset, through flags and keys, to a model.
typedef struct settings_draft {
    tfvk_settings values; // A size of 0 is not given yet.
    uint32_t
        given; // A bit for each setting that was asked for, and is not the preset's or a default.
    uint32_t batch;         // The preset's.
    const char *block_keys; // Its one key=value for the blocks that have that option; or NULL.
} settings_draft;

#define PRESET_NAMES                                                                               \
    "check|tiny|small|wide|gpt2|crammed-bert|transformer-base|depth-41m|depth-134m|depth-374m|"    \
    "depth-41m-1k|depth-134m-1k|depth-374m-1k|probe|he-hofmann"

settings_draft settings_defaults(void); // With no sizes.
tfvk_status settings_preset(const char *name, settings_draft *out, tfvk_error *err);
tfvk_status settings_parse(settings_draft *draft, const setting *which, const char *text,
                           tfvk_error *err);

bool settings_has_own(const settings_draft *draft, const char *name);

void settings_classify(tfvk_settings *s, uint32_t classes); // Makes them a classifier's.

// Derives the sizes that were not given, and checks the result.
tfvk_status settings_finish(const settings_draft *draft, tfvk_settings *out, tfvk_error *err);
tfvk_status settings_check(const tfvk_settings *values, tfvk_error *err);
