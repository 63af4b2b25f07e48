// Between steps, the first rank needs a whole model, to measure it and to save it. All ranks make
// these calls together. With one rank alone they do nothing.
#pragma once

#include "distributed/exchange.h"

// Gives every rank the first's weights.
tfvk_status share_weights(const mpi_world *world, const model *m, tfvk_error *err);

// Gives the first rank every share of the WEIGHTS in fp32, or of the summed GRADIENTS.
tfvk_status gather_part(const exchange *e, bank_part part, tfvk_error *err);

// A model that borrows all else, and has whole moments in the host's memory. Zero is an empty one.
typedef struct whole_model {
    model model;
    LIST(gpu_buffer *) buffers;
    arena memory;
} whole_model;

// Free it whether or not these succeed. The first gives it the ranks' moments, on the first rank.
tfvk_status gather_moments(const exchange *e, whole_model *out, tfvk_error *err);
tfvk_status whole_model_create(const model *m, whole_model *out, tfvk_error *err);
void whole_model_free(whole_model *whole);

tfvk_status take_own_moments(const whole_model *whole, const model *m, tfvk_error *err);
