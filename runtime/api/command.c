// Commands as calls.
#include "api/api.h"
#include "base/spelling.h"
#include "commands/commands.h"
#include "job/results.h"

#define KNOWN_FLAGS (TFVK_COMMAND_NAME_FLAGS | TFVK_COMMAND_AS_TEXT)

// MPI starts once in a process, and holds all of it.
static const mpi_world *world;

static tfvk_status join(uint32_t *rank, uint32_t *count, tfvk_error *err)
{
    REQUIRE(rank && count, "the place for the rank or the count", err);
    const tfvk_status status = world ? TFVK_OK : ranks_join(&world, err);
    *rank = rank_of(world);
    *count = rank_count(world);
    return status;
}

tfvk_status tfvk_mpi_join(uint32_t *rank, uint32_t *count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, join(rank, count, api_enter(&call, err)));
}

void tfvk_mpi_leave(int exit_status)
{
    if (world)
        world->leave(exit_status);
    world = NULL;
}

// Takes over the value.
static tfvk_status give_json(json_t *value, char **out, tfvk_error *err)
{
    *out = json_dumps(value, JSON_PRINTED);
    json_decref(value);
    return *out ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status run_request(request *req, const tfvk_command_desc *desc, char **json,
                               tfvk_error *err)
{
    TRY(command_named(desc->name, &req->command, err));
    req->ranks = req->command->uses_mpi ? world : NULL;
    TRY(request_take_arguments(req, desc->arguments, desc->argument_count, err));
    if (!(req->results = json_array()))
        return FAIL_MEMORY(err);
    const tfvk_status status = req->command->run(req, err);
    if (status == TFVK_OK || req->results_stand)
        TRY(give_json(results_json(req, req->results), json, err));
    return status;
}

static tfvk_status run_named(const tfvk_command_desc *desc, char **json, tfvk_error *err)
{
    REQUIRE(json, "the place for the JSON", err);
    *json = NULL;
    tfvk_command_desc own;
    TRY(READ_SIZED(tfvk_command_desc, loader, &own, desc, err));
    TRY(check_flags("tfvk_command_desc", own.flags, KNOWN_FLAGS, err));
    REQUIRE(own.name, "the command's name", err);
    REQUIRE(own.arguments || own.argument_count == 0, "the array of arguments", err);
    spell_as_flags(own.flags & TFVK_COMMAND_NAME_FLAGS);
    request req = {.listener = &(listener){.callback = own.listener},
                   .loader = own.loader,
                   .renderer = own.renderer,
                   .as_text = own.flags & TFVK_COMMAND_AS_TEXT};
    const tfvk_status status = run_request(&req, &own, json, err);
    json_decref(req.results);
    json_decref(req.provenance);
    arena_free(&req.memory);
    return status;
}

tfvk_status tfvk_command_run(const tfvk_command_desc *desc, char **json, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, run_named(desc, json, api_enter(&call, err)));
}

static tfvk_status list(uint32_t flags, char **json, tfvk_error *err)
{
    REQUIRE(json, "the place for the JSON", err);
    *json = NULL;
    TRY(check_flags("list of commands", flags, KNOWN_FLAGS, err));
    spell_as_flags(flags & TFVK_COMMAND_NAME_FLAGS);
    return give_json(commands_json(), json, err);
}

tfvk_status tfvk_command_list(uint32_t flags, char **json, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, list(flags, json, api_enter(&call, err)));
}
