// A run's recipe: its options as they are saved, from which `train --resume` goes on.
#pragma once

#include "config/run_options.h"
#include "data/dataset.h"

json_t *recipe_json(const run_options *o, const dataset *data);

// Adds the options that chose the model, so that typing them again can be told from changing them.
void add_model_options(const request *req, json_t *recipe);

// The saved options, with those that are typed again and may change. It fails on a difference that
// would make it another run. They borrow the recipe's texts.
tfvk_status resumed_options(const request *req, const json_t *recipe, arena *memory,
                            run_options *out, tfvk_error *err);

// Fails unless the new recipe has the saved one's tokens, and gives it the saved model's options.
tfvk_status continue_recipe(const json_t *saved, json_t *recipe, tfvk_error *err);
