#include "distributed/ranks.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

// Open MPI sets the first, and MPICH and its kin the second. PMIx gives no size, but srun does.
static bool was_launched(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (!size)
        size = getenv("PMI_SIZE");
    if (!size && getenv("PMIX_RANK"))
        size = getenv("SLURM_STEP_NUM_TASKS");
    return size && strtol(size, NULL, 10) > 1;
}

tfvk_status ranks_join(const mpi_world **out, tfvk_error *err)
{
    *out = NULL;
    if (!was_launched())
        return TFVK_OK;
    void *module;
    TRY_IN(library_open_globally(module_file("mpi").text, &module, err), err,
           "mpirun started several processes, and this tfvk has no working MPI module. Build tfvk "
           "from source where MPI is installed");
    const mpi_world *(*const *join)(void) = library_symbol(module, RANKS_JOIN_SYMBOL);
    if (!join || !(*out = (*join)()))
        return FAIL(err, TFVK_ERR_SYSTEM, "MPI did not start");
    if ((*out)->size == 1)
        return FAIL(err, TFVK_ERR_SYSTEM,
                    "this tfvk was built with another MPI than this mpirun's");
    return TFVK_OK;
}

tfvk_status mpi_status(bool done, tfvk_error *err)
{
    return done ? TFVK_OK
                : FAIL(err, TFVK_ERR_SYSTEM,
                       "MPI failed: another process has ended, or cannot be reached");
}

tfvk_status ranks_wait(const mpi_world *world, tfvk_error *err)
{
    double nothing = 0;
    return ranks_sum(world, &nothing, 1, err);
}

tfvk_status ranks_sum(const mpi_world *world, double *values, size_t count, tfvk_error *err)
{
    return mpi_status(!world || world->sum(values, (int)count), err);
}

tfvk_status ranks_share(const mpi_world *world, void *data, size_t size, uint32_t from,
                        tfvk_error *err)
{
    return mpi_status(!world || world->share(data, (int)size, (int)from), err);
}

tfvk_status ranks_share_json(const mpi_world *world, json_t *object, uint32_t from, json_t **out,
                             tfvk_error *err)
{
    const bool sends = rank_of(world) == from;
    char *text = sends ? json_dumps(object, JSON_COMPACT) : NULL;
    uint64_t size = text ? strlen(text) : 0;
    tfvk_status status = ranks_share(world, &size, sizeof size, from, err);
    text = sends ? text : malloc(size + 1);
    if (status == TFVK_OK)
        status = text ? ranks_share(world, text, size, from, err) : FAIL_MEMORY(err);
    *out = NULL;
    if (status == TFVK_OK)
        status = json_parse_object((bytes){(const uint8_t *)text, size}, out, err);
    free(text);
    return status;
}

tfvk_status ranks_agree(const mpi_world *world, json_t *object, tfvk_error *err)
{
    json_t *first;
    TRY(ranks_share_json(world, object, 0, &first, err));
    const char *key = json_first_difference(object, first);
    const tfvk_status status = key ? FAIL_INPUT(err, "its %s is %s, and rank 0 has %s", key,
                                                json_brief(json_object_get(object, key)).text,
                                                json_brief(json_object_get(first, key)).text)
                                   : TFVK_OK;
    json_decref(first);
    return status;
}
