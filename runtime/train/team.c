#include "train/team.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

// Open MPI sets the first, and MPICH and its kin the second.
static bool was_launched(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (!size)
        size = getenv("PMI_SIZE");
    return size && strtol(size, NULL, 10) > 1;
}

tfvk_status team_join(const team **out, tfvk_error *err)
{
    *out = NULL;
    if (!was_launched())
        return TFVK_OK;
    void *module;
    TRY_IN(library_open_globally(path_format("%s/lib/tfvk/mpi.so", install_prefix().text).text,
                                 &module, err),
           err, "mpirun started several processes, and this tfvk has no working MPI module");
    const team *(*const *join)(void) = library_symbol(module, TEAM_JOIN_SYMBOL);
    if (!join || !(*out = (*join)()))
        return FAIL(err, TFVK_ERR_SYSTEM, "MPI did not start");
    if ((*out)->size == 1)
        return FAIL(err, TFVK_ERR_SYSTEM,
                    "this tfvk was built with another MPI than this mpirun's");
    return TFVK_OK;
}

static tfvk_status outcome(bool done, tfvk_error *err)
{
    return done ? TFVK_OK
                : FAIL(err, TFVK_ERR_SYSTEM,
                       "MPI failed: another process has ended, or cannot be reached");
}

tfvk_status team_wait(const team *t, tfvk_error *err)
{
    double nothing = 0;
    return team_sum(t, &nothing, 1, err);
}

tfvk_status team_sum(const team *t, double *values, size_t count, tfvk_error *err)
{
    return outcome(!t || t->sum(values, (int)count), err);
}

tfvk_status team_sum_to_first(const team *t, float *values, size_t count, tfvk_error *err)
{
    return outcome(!t || t->sum_to_first(values, (int)count), err);
}

tfvk_status team_share(const team *t, void *data, size_t size, uint32_t from, tfvk_error *err)
{
    return outcome(!t || t->share(data, (int)size, (int)from), err);
}

tfvk_status team_share_json(const team *t, json_t *object, uint32_t from, json_t **out,
                            tfvk_error *err)
{
    const bool sends = team_rank(t) == from;
    char *text = sends ? json_dumps(object, JSON_COMPACT) : NULL;
    uint64_t size = text ? strlen(text) : 0;
    tfvk_status status = team_share(t, &size, sizeof size, from, err);
    text = sends ? text : malloc(size + 1);
    if (status == TFVK_OK)
        status = text ? team_share(t, text, size, from, err) : FAIL_MEMORY(err);
    *out = NULL;
    if (status == TFVK_OK)
        status = json_parse_object((bytes){(const uint8_t *)text, size}, out, err);
    free(text);
    return status;
}

tfvk_status team_agree(const team *t, json_t *object, tfvk_error *err)
{
    json_t *first;
    TRY(team_share_json(t, object, 0, &first, err));
    const char *key = json_first_difference(object, first);
    const tfvk_status status = key ? FAIL_INPUT(err, "its %s is %s, and rank 0 has %s", key,
                                                json_brief(json_object_get(object, key)).text,
                                                json_brief(json_object_get(first, key)).text)
                                   : TFVK_OK;
    json_decref(first);
    return status;
}
