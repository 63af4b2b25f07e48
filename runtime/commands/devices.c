#include "commands/commands.h"
#include "job/describe.h"

static json_t *matrices_json(const gpu_matrices *matrix)
{
    return matrix->m ? json_pack("{s:[iii], s:b}", "shape", matrix->m, matrix->n, matrix->k, "bf16",
                                 matrix->bfloat16)
                     : json_null();
}

static json_t *listing_json(const gpu_info *info)
{
    const char *unused = info->unused_matrices ? "all" : info->unused_bfloat16 ? "bf16" : NULL;
    json_t *result = device_json(info);
    json_object_update_new(
        result, json_pack("{s:b, s:s?, s:o, s:o, s:s?}", "duplicate", info->duplicate, "unusable",
                          info->unusable, "free_bytes", json_count(gpu_room(info)), "matrices",
                          matrices_json(&info->matrix), "unused_matrices", unused));
    return result;
}

static tfvk_status list_devices(request *req, tfvk_error *err)
{
    arena memory = {0};
    gpu_list devices = {0};
    const tfvk_status status = gpu_enumerate(&memory, &devices, err);
    LIST_EACH (info, devices)
        json_array_append_new(req->results, listing_json(info));
    arena_free(&memory);
    return status;
}

const command devices_command = {.name = "devices",
                                 .summary =
                                     "Lists the devices, and the kernel variants that each can run",
                                 .example = "tfvk devices --json",
                                 .run = list_devices};
