// What it takes to resume a run that release 0.1 or 0.2 began. The readers of data keep those
// releases' rules, which data/rules.h names.
#pragma once

#include "data/dataset.h"
#include "model/blueprint.h"

// Their Muon took whatever decayed and had two dimensions, filters and tables too. A run keeps
// that.
void migrate_groups(const json_t *recipe, blueprint *b);

// Opens the data by the rules that give the tokens which the recipe's run began with. If none do,
// it opens it by the first that it tried.
tfvk_status dataset_open_as_before(dataset_spec spec, const json_t *recipe, dataset *out,
                                   tfvk_error *err);
