#include "bench/breakdown.h"

#include "base/system.h"
#include "bench/statistics.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS = 3 };

// Fills seconds [RUNS, count].
static tfvk_status time_on_device(const plan *p, gpu *device, double *seconds, tfvk_error *err)
{
    const size_t count = p->schedule.order.count;
    gpu_program *program;
    tfvk_status status = gpu_program_create(device, p->commands, count, true, &program, err);
    for (size_t run = 0; run < RUNS && status == TFVK_OK; run++)
        if ((status = gpu_run(program, err)) == TFVK_OK)
            status = gpu_program_times(program, seconds + run * count, err);
    gpu_program_destroy(program);
    return status;
}

static tfvk_status time_on_host(const plan *p, gpu *device, double *seconds, tfvk_error *err)
{
    const size_t count = p->schedule.order.count;
    for (size_t i = 0; i < RUNS * count; i++) {
        gpu_program *program;
        TRY(gpu_program_create(device, &p->commands[i % count], 1, false, &program, err));
        const double start = clock_seconds();
        const tfvk_status status = gpu_run(program, err);
        seconds[i] = clock_seconds() - start;
        gpu_program_destroy(program);
        TRY(status);
    }
    return TFVK_OK;
}

// The plan, and the plugin's strings in it, may go before the breakdown does.
static bool append(const launch *what, double seconds, arena *memory, breakdown *out)
{
    const node *n = what->node;
    const timed_launch timed = {
        .kernel = arena_format(memory, "%s", what->shader.name),
        .variant = variant_name_of(what),
        .fused =
            arena_format(memory, "%s", what->epilogue ? epilogue_text(what->epilogue).text : ""),
        .scope = {.part = arena_format(memory, "%s", n->scope.part ? n->scope.part : "other"),
                  .layer = n->scope.layer,
                  .backward = n->scope.backward},
        .flops = what->flops,
        .bytes = (double)launch_bytes(what),
        .seconds = seconds,
    };
    return timed.kernel && timed.fused && timed.scope.part && LIST_PUSH(memory, *out, timed);
}

tfvk_status breakdown_measure(const plan *p, gpu *device, arena *memory, breakdown *out,
                              tfvk_error *err)
{
    const size_t count = p->schedule.order.count;
    double *seconds = ARENA_NEW(memory, double, (RUNS * count));
    if (!seconds)
        return FAIL_MEMORY(err);
    TRY((gpu_describe(device)->timestamps ? time_on_device : time_on_host)(p, device, seconds,
                                                                           err));
    for (size_t i = 0; i < count; i++) {
        double runs[RUNS];
        for (size_t run = 0; run < RUNS; run++)
            runs[run] = seconds[run * count + i];
        if (!append(p->schedule.order.items[i].launch, estimate_median(runs, RUNS).value, memory,
                    out))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

static bool are_alike(const timed_launch *a, const timed_launch *b, bool by_kernel)
{
    return !strcmp(a->scope.part, b->scope.part) && a->scope.backward == b->scope.backward &&
           (!by_kernel || (!strcmp(a->kernel, b->kernel) && !strcmp(a->variant, b->variant) &&
                           !strcmp(a->fused, b->fused)));
}

static int longest_first(const void *a, const void *b)
{
    const double first = ((const launch_total *)a)->sum.seconds;
    const double second = ((const launch_total *)b)->sum.seconds;
    return (first < second) - (first > second);
}

tfvk_status breakdown_totals(const breakdown *launches, bool by_kernel, arena *memory,
                             launch_totals *out, tfvk_error *err)
{
    *out = (launch_totals){0};
    LIST_EACH (each, *launches) {
        size_t i = 0;
        while (i < out->count && !are_alike(&out->items[i].sum, each, by_kernel))
            i++;
        if (i == out->count && !LIST_PUSH(memory, *out,
                                          (launch_total){.sum = {.kernel = each->kernel,
                                                                 .variant = each->variant,
                                                                 .fused = each->fused,
                                                                 .scope = each->scope}}))
            return FAIL_MEMORY(err);
        launch_total *total = &out->items[i];
        total->sum.flops += each->flops;
        total->sum.bytes += each->bytes;
        total->sum.seconds += each->seconds;
        total->count++;
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, longest_first);
    return TFVK_OK;
}
