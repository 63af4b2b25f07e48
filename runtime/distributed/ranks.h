// The processes that mpirun started. A NULL world is one process alone, for which every call here
// does nothing. MPI itself is in a module that is loaded only under mpirun.
#pragma once

#include "io/json.h"

// Pieces of a buffer, one for each rank, are counted in units, so that an int can hold their sizes.
enum { PIECE_UNIT = 128 };

typedef struct rank_pieces {
    void *data;
    int *sizes, *starts;
} rank_pieces;

typedef struct mpi_request mpi_request; // NULL once it has ended.

// What the module gives. A call is false if it failed.
typedef struct mpi_world {
    uint32_t rank, size;
    uint32_t host;       // The lowest rank on its host.
    uint32_t local_rank; // Among the processes of its host.
    // Each rank's piece goes to that rank; and each rank's own goes to all, or to the first.
    bool (*start_scatter)(rank_pieces sent, rank_pieces received, mpi_request **out);
    bool (*start_gather)(rank_pieces all, mpi_request **out);
    bool (*gather_to_first)(rank_pieces all);
    bool (*advance)(mpi_request **started); // Returns at once.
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

tfvk_status mpi_status(bool done, tfvk_error *err); // Of one of the module's calls.

// All ranks make these calls together.
tfvk_status ranks_wait(const mpi_world *world, tfvk_error *err);
tfvk_status ranks_sum(const mpi_world *world, double *values, size_t count, tfvk_error *err);
tfvk_status ranks_share(const mpi_world *world, void *data, size_t size, uint32_t from,
                        tfvk_error *err);

// Gives every rank a new reference to the object that rank `from` passes.
tfvk_status ranks_share_json(const mpi_world *world, json_t *object, uint32_t from, json_t **out,
                             tfvk_error *err);

// Fails, naming the key, on a rank whose object differs from the first rank's.
tfvk_status ranks_agree(const mpi_world *world, json_t *object, tfvk_error *err);
