#include "compiler/plan/timing.h"

#include "base/system.h"

#include <math.h>

// A sample is long enough for the cost of submitting it not to matter.
#define SAMPLE_SECONDS 4e-3
enum { SAMPLES = 5, MAX_REPEATS = 128 };

typedef LIST(gpu_command) command_list;

static tfvk_status record_repeats(const plan *p, gpu *device, const node *n, uint32_t repeats,
                                  gpu_program **out, tfvk_error *err)
{
    arena memory = {0};
    command_list commands = {0};
    bool listed = true;
    while (repeats--) {
        uint32_t level = UINT32_MAX;
        LIST_EACH (entry, p->schedule.order) {
            if (entry->launch->node != n)
                continue;
            gpu_command command = p->commands[entry - p->schedule.order.items];
            command.barrier = entry->level != level;
            level = entry->level;
            listed &= LIST_PUSH(&memory, commands, command);
        }
    }
    *out = NULL;
    const tfvk_status status =
        listed ? gpu_program_create(device, commands.items, commands.count, false, out, err)
               : FAIL_MEMORY(err);
    arena_free(&memory);
    return status;
}

static tfvk_status least_time(const plan *p, gpu *device, const node *n, uint32_t repeats,
                              int samples, double *seconds, tfvk_error *err)
{
    gpu_program *program;
    tfvk_status status = record_repeats(p, device, n, repeats, &program, err);
    *seconds = INFINITY;
    while (status == TFVK_OK && samples--) {
        const double start = clock_seconds();
        status = gpu_run(program, err);
        *seconds = fmin(*seconds, (clock_seconds() - start) / repeats);
    }
    gpu_program_destroy(program);
    return status;
}

tfvk_status time_node(const plan *p, gpu *device, const node *n, double hopeless, double *seconds,
                      tfvk_error *err)
{
    TRY(least_time(p, device, n, 1, 1, seconds, err));
    if (*seconds > fmax(hopeless, SAMPLE_SECONDS))
        return TFVK_OK;
    const int samples = (int)fmin(ceil(SAMPLES * 2 * SAMPLE_SECONDS / *seconds), SAMPLES);
    return least_time(p, device, n, (uint32_t)fmin(ceil(SAMPLE_SECONDS / *seconds), MAX_REPEATS),
                      samples, seconds, err);
}
