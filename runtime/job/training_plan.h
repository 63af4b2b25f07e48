// From the options that `train` and `sweep` share to a plan for a run, and from its outcome to
// JSON.
#pragma once

#include "config/run_options.h"
#include "job/device_job.h"
#include "train/training.h"

// The data of a request, read when the first model tells its task. Set the first two.
typedef struct training_data {
    const request *req;
    run_options options;
    const json_t *resumed;             // The recipe of a run that is resumed; or NULL.
    struct training_data *pretraining; // Its text, which is read with this; or NULL.
    dataset set;
    bool loaded, told;
} training_data;

// For model_defaults.adapt: a fresh model's vocabulary is the tokenizer's, and its context holds
// the longest pair, unless options say otherwise.
tfvk_status fit_to_data(void *context, settings_draft *draft, tfvk_error *err);

// For model_defaults.adapt_saved: with --task classify, an encoder gets a head for the labels.
tfvk_status fit_head_to_data(void *context, checkpoint *saved, tfvk_error *err);

// For --seconds.
double trial_seconds(double seconds); // How long to time the steps for.
uint64_t steps_in(double seconds, double step_seconds);

// `ranks` share the batch, or are NULL. It leaves the folder and the hooks to the caller, who also
// releases the recipe.
tfvk_status plan_training(training_data *c, run_options o, const tfvk_device *device,
                          const model_spec *s, const mpi_world *ranks, training *out,
                          tfvk_error *err);

// Once: what the data was taken for, and what the model's config asks for in vain.
void tell_about_start(training_data *c, const checkpoint *saved);

json_t *outcome_json(const model_spec *s, const training *run, const training_outcome *outcome);

// Refuses a block that lets a token see later ones. tfvk's own blocks have been tested already.
tfvk_status refuse_leak(const request *req, const dataset *data, const tfvk_device *device,
                        const model_spec *s, tfvk_error *err);

// Refuses a block that fails any of those checks, which have bars between.
tfvk_status refuse_faults(const request *req, const dataset *data, const tfvk_device *device,
                          const model_spec *s, const char *checks, tfvk_error *err);
