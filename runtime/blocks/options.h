// A block with values for its options.
#pragma once

#include "base/text.h"
#include "blocks/adaptation.h"
#include "blocks/catalog.h"
#include "io/json.h"

enum { MAX_PATTERN = 1024 };

typedef struct option_value {
    double number;
    bool set;
    bool percent;                     // An amount that is a share.
    uint8_t pattern[MAX_PATTERN / 8]; // A bit for each of `number` layers.
} option_value;

typedef struct block_spec {
    const plugin *plugin;
    option_value values[MAX_BLOCK_OPTIONS];
    // The block of the model that this one is grafted into, whose parts are the standard ones; or
    // NULL.
    const plugin *base_plugin;
    option_value base_values[MAX_BLOCK_OPTIONS];
    adaptation adaptation;
} block_spec;

block_spec base_of(const block_spec *spec); // Itself, if it is no graft.
void set_base(block_spec *spec, const block_spec *base);

tfvk_status block_spec_defaults(const plugin *p, block_spec *out, tfvk_error *err);

// The option's index, or -1.
int block_option_index(const block_spec *spec, const char *name);
tfvk_status block_option_parse(block_spec *spec, int index, const char *text, tfvk_error *err);

// What a block reads. A share is of `whole`.
double option_number_in(const tfvk_option_desc *option, const option_value *value, uint32_t layer,
                        double whole);
json_t *option_json(const tfvk_option_desc *option, const option_value *value);

// What an option takes, for help: "pre|post", "1..1024".
label option_syntax(const tfvk_option_desc *option);
json_t *block_options_json(const block_spec *spec);
