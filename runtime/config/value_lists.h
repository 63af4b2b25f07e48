// Values that are given as a list, a,b,c, whose items may be ranges, a..b.
#pragma once

#include "config/request.h"
#include "model/blueprint.h"

enum { MAX_COMBINATIONS = 2048 };

typedef enum value_kind { AS_WORDS, AS_WHOLE_NUMBERS, AS_NUMBERS, AS_RATES } value_kind;

// A range of whole numbers has them all. Any other has a few, or more if the request searches among
// them: evenly spaced, or in a constant ratio if it is of rates or spans a factor of 4.
tfvk_status expand_values(const request *req, const char *list, value_kind kind, arena *memory,
                          name_list *values, tfvk_error *err);

// Appends the block once for each combination of its keys' lists, as in
// simplified:ffn_gain=0.1,0.2.
tfvk_status expand_block(const request *req, catalog *c, const char *text, arena *memory,
                         name_list *blocks, tfvk_error *err);

value_kind kind_of_setting(const setting *which);
