// What data-parallel ranks pass between the backward pass and the next step. Only the first rank
// updates, and the others take its weights, so all hold the same bits however their drivers round.
#pragma once

#include "distributed/ranks.h"
#include "model/model.h"

// Leaves the sums of all ranks' gradients and losses on the first.
tfvk_status exchange_gradients(const mpi_world *world, const model *m, tfvk_error *err);

// Gives every rank the first's weights, loss and loss scale.
tfvk_status exchange_weights(const mpi_world *world, const model *m, tfvk_error *err);
