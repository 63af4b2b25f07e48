// Ranks with the same card and driver run the same kernels, so that a job's bits do not depend on
// what each host has in its cache. All ranks make these calls together.
#pragma once

#include "compiler/codegen/target.h"
#include "distributed/ranks.h"

tfvk_status ranks_first_with_card(const mpi_world *ranks, const target *t, bool *is_first,
                                  tfvk_error *err);

// Each takes the choices of the first rank with its card. `others`, if it is not NULL, is an array
// that gains those for the other cards, as tuning_json gives them.
tfvk_status ranks_share_tuning(const mpi_world *ranks, target *t, arena *memory, json_t *others,
                               tfvk_error *err);
