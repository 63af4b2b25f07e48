#include "run_log.h"

#include "base/numbers.h"
#include "base/system.h"
#include "output.h"

#include <inttypes.h>
#include <math.h>

enum { LOSS_LINES = 10, LOSS_BAR_WIDTH = 40 };

// The first steps compile kernels and fill caches.
static uint64_t warm_up_steps(const run_log *log)
{
    return MIN(log->steps - 1, 2);
}

static double seconds_per_step(const run_log *log)
{
    return log->done > warm_up_steps(log)
               ? (log->finished - log->warm) / (double)(log->done - warm_up_steps(log))
               : 0;
}

static uint32_t step_length(const run_log *log)
{
    return log->mode == MODE_DECODE ? 1 : log->shape.length;
}

static double tokens_per_second(const run_log *log)
{
    return (double)log->shape.rows * step_length(log) / seconds_per_step(log);
}

void run_log_begin(run_log *log)
{
    static const char *const doing[] = {"training", "inference", "decoding"};
    const target *t = &log->device->target;
    if (!log->quiet) {
        print_model(log->subject, t);
        print_line("data", log->data);
        printf("%-12s%u rows of %u token%s a step, in %s\n\n", doing[log->mode], log->shape.rows,
               step_length(log), step_length(log) > 1 ? "s" : "",
               choice_name(PRECISION_NAMES, t->precision).text);
        printf("%10s  %7s\n", "step", "loss");
        fflush(stdout);
    }
    progress_show(0, 0, "compiling kernels");
    log->warm = clock_seconds();
}

void run_log_step(run_log *log, double loss, bool skipped)
{
    log->losses[log->done++] = loss;
    log->finished = clock_seconds();
    if (log->done == warm_up_steps(log))
        log->warm = log->finished;
    if (skipped) {
        log->skipped++;
        complain("note", "step %" PRIu64 " overflowed and was skipped; the loss scale is halved",
                 log->done);
    }

    if (!log->quiet && (log->done == 1 || log->done == log->steps ||
                        log->done % DIV_UP(log->steps, LOSS_LINES) == 0)) {
        progress_clear();
        printf("%10" PRIu64 "  %7.4f  ", log->done, loss);
        for (int i = 0; i < fmin(loss / log->losses[0], 1.25) * LOSS_BAR_WIDTH; i++)
            putchar('#');
        putchar('\n');
        fflush(stdout);
    }
    progress_show(
        (double)log->done / (double)log->steps,
        seconds_per_step(log) * (double)(log->steps - log->done),
        text_format("step %" PRIu64 " of %" PRIu64 ", loss %.4f", log->done, log->steps, loss)
            .text);
}

json_t *run_log_end(const run_log *log)
{
    const target *t = &log->device->target;
    const uint64_t peak = gpu_peak_bytes(log->device->gpu);
    progress_clear();
    if (!log->quiet) {
        printf("\nspeed       %s tokens/s, %.1f ms a step%s\n",
               text_count((uint64_t)round(tokens_per_second(log))).text,
               1e3 * seconds_per_step(log),
               log->steps == 1 ? ", which includes compiling kernels" : "");
        printf("memory      %s on the device\n", text_bytes(peak).text);
    }

    json_t *losses = json_array();
    for (uint64_t i = 0; i < log->done; i++)
        json_array_append_new(losses, json_number(log->losses[i]));
    json_t *result = workload_json(log->subject, t);
    json_object_set_new(result, "batch", json_count(log->shape.rows));
    json_object_set_new(result, "mode", json_string(choice_name(MODE_NAMES, log->mode).text));
    json_object_set_new(result, "length", json_count(log->shape.length));
    json_object_set_new(result, "steps", json_count(log->done));
    json_object_set_new(result, "skipped_steps", json_count(log->skipped));
    json_object_set_new(result, "tokens_per_second", json_number(tokens_per_second(log)));
    json_object_set_new(result, "peak_device_bytes", json_count(peak));
    json_object_set_new(result, "loss_first", json_number(log->losses[0]));
    json_object_set_new(result, "loss_last", json_number(log->losses[log->done - 1]));
    json_object_set_new(result, "losses", losses);
    return result;
}
