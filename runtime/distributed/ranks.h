// The processes that mpirun started. A NULL world is one process alone, for which every call here
// does nothing. MPI itself is in a module that is loaded only under mpirun.
#pragma once

#include "io/json.h"

// What the module gives. A call is false if it failed.
typedef struct mpi_world {
    uint32_t rank, size;
    uint32_t host;       // The lowest rank on its host.
    uint32_t local_rank; // Among the processes of its host.
    bool (*sum_to_first)(float *values, int count);
    bool (*sum)(double *values, int count);
    bool (*share)(void *data, int size, int from);
    void (*leave)(int exit_status); // Other than 0, it ends every rank.
} mpi_world;

#define RANKS_JOIN_SYMBOL "tfvk_mpi_world"

// Gives NULL unless a launcher started several processes.
tfvk_status ranks_join(const mpi_world **out, tfvk_error *err);

static inline uint32_t rank_of(const mpi_world *world)
{
    return world ? world->rank : 0;
}

static inline uint32_t rank_count(const mpi_world *world)
{
    return world ? world->size : 1;
}

// All ranks make these calls together.
tfvk_status ranks_wait(const mpi_world *world, tfvk_error *err);
tfvk_status ranks_sum(const mpi_world *world, double *values, size_t count, tfvk_error *err);
tfvk_status ranks_sum_to_first(const mpi_world *world, float *values, size_t count,
                               tfvk_error *err);
tfvk_status ranks_share(const mpi_world *world, void *data, size_t size, uint32_t from,
                        tfvk_error *err);

// Gives every rank a new reference to the object that rank `from` passes.
tfvk_status ranks_share_json(const mpi_world *world, json_t *object, uint32_t from, json_t **out,
                             tfvk_error *err);

// Fails, naming the key, on a rank whose object differs from the first rank's.
tfvk_status ranks_agree(const mpi_world *world, json_t *object, tfvk_error *err);
