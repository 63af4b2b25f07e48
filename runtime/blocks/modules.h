// How a family's rule cuts one of our parameters into its tensors.
#pragma once

#include "base/file.h"
#include "blocks/options.h"

typedef struct module_pieces {
    uint32_t count; // 0 if the rule does not fit.
    uint32_t rows[TFVK_MAX_PIECES];
    label
        stems[TFVK_MAX_PIECES]; // Their names, without ".weight". An expert's number is still '*'.
} module_pieces;

label numbered(const char *pattern, char mark, uint32_t number);

// What follows the rule's module in the parameter's name, or NULL. Layers count from 1.
const char *after_module(const tfvk_module *rule, const char *name, uint32_t layer);
module_pieces pieces_by_rule(const block_spec *spec, const tfvk_settings *settings,
                             const tfvk_module *rule, uint32_t layer, uint32_t rows);
// By the rule of the model's own family. With none, it is one piece with no name.
module_pieces pieces_of_weight(const block_spec *spec, const tfvk_settings *settings,
                               const char *name, uint32_t layer, uint32_t rows);
