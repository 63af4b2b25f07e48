// The processes that mpirun started. A NULL team is one process alone, for which every call here
// does nothing. MPI itself lies in a module that is loaded only under mpirun, so tfvk starts
// without.
#pragma once

#include "io/json.h"

// What the module gives. A call is false if it failed.
typedef struct team_calls {
    uint32_t rank, size;
    uint32_t host;       // The lowest rank on its host.
    uint32_t local_rank; // Among the processes of its host.
    bool (*sum_to_first)(float *values, int count);
    bool (*sum)(double *values, int count);
    bool (*share)(void *data, int size, int from);
    void (*leave)(int exit_status); // Other than 0, it ends every rank.
} team;

#define TEAM_JOIN_SYMBOL "tfvk_team_join"

// Gives NULL unless a launcher started several processes.
tfvk_status team_join(const team **out, tfvk_error *err);

static inline uint32_t team_rank(const team *t)
{
    return t ? t->rank : 0;
}

static inline uint32_t team_size(const team *t)
{
    return t ? t->size : 1;
}

// All ranks make these calls together.
tfvk_status team_wait(const team *t, tfvk_error *err);
tfvk_status team_sum(const team *t, double *values, size_t count, tfvk_error *err);
tfvk_status team_sum_to_first(const team *t, float *values, size_t count, tfvk_error *err);
tfvk_status team_share(const team *t, void *data, size_t size, uint32_t from, tfvk_error *err);

// Gives every rank a new reference to the object that rank `from` passes.
tfvk_status team_share_json(const team *t, json_t *object, uint32_t from, json_t **out,
                            tfvk_error *err);

// Fails, naming the key, on a rank whose object differs from the first rank's.
tfvk_status team_agree(const team *t, json_t *object, tfvk_error *err);
