// A model as code for transformers.
#pragma once

#include "io/json.h"
#include "model/blueprint.h"

// Gives the text of the file, to be freed, and the keys of its config that the code reads.
tfvk_status write_modeling(const blueprint *b, char **text, json_t **config, tfvk_error *err);

label modeling_module(const blueprint *b); // The file's name, without ".py".
