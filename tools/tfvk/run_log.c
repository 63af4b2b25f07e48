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

static void print_heading(const run_log *log)
{
    static const char *const doing[] = {"training", "inference", "decoding"};
    const target *t = &log->device->target;
    print_model(log->subject, t);
    print_line("data", log->data);
    printf("%-12s%u rows of %u token%s a step, in %s%s\n\n", doing[log->mode], log->shape.rows,
           step_length(log), step_length(log) > 1 ? "s" : "",
           choice_name(PRECISION_NAMES, t->precision).text,
           t->recompute && log->mode == MODE_TRAIN ? ", recomputing" : "");
}

static json_t *step_json(const run_log *log, uint64_t peak_bytes)
{
    json_t *result = workload_json(log->subject, &log->device->target);
    json_object_set_new(result, "batch", json_count(log->shape.rows));
    json_object_set_new(result, "mode", json_string(choice_name(MODE_NAMES, log->mode).text));
    json_object_set_new(result, "length", json_count(log->shape.length));
    json_object_set_new(result, "peak_device_bytes", json_count(peak_bytes));
    return result;
}

json_t *run_log_cost(const run_log *log, step_cost cost)
{
    const gpu_info *device = &log->device->target.device;
    const bool fits = cost.peak_bytes <= gpu_room(device);
    if (!log->quiet) {
        print_heading(log);
        print_line("launches", text_count(cost.launches).text);
        printf("arithmetic  %.4g GFLOP\n", cost.flops / 1e9);
        printf("traffic     %s read and written\n", text_bytes(cost.bytes).text);
        printf("memory      %s, of which %s are activations; the device has %s\n",
               text_bytes(cost.peak_bytes).text, text_bytes(cost.activation_bytes).text,
               gpu_room_text(device).text);
    }
    if (!fits)
        complain("warning", "this step does not fit the device%s",
                 log->mode == MODE_TRAIN && !log->device->target.recompute
                     ? "; try --recompute or a smaller --batch"
                     : "");
    json_t *result = step_json(log, cost.peak_bytes);
    json_object_update_new(
        result, json_pack("{s:o, s:o, s:o, s:o, s:b}", "launches", json_count(cost.launches),
                          "flops", json_number(cost.flops), "bytes", json_count(cost.bytes),
                          "activation_bytes", json_count(cost.activation_bytes), "fits", fits));
    return result;
}

void run_log_begin(run_log *log)
{
    if (!log->quiet) {
        print_heading(log);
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
    json_t *result = step_json(log, peak);
    json_object_set_new(result, "steps", json_count(log->done));
    json_object_set_new(result, "skipped_steps", json_count(log->skipped));
    json_object_set_new(result, "tokens_per_second", json_number(tokens_per_second(log)));
    json_object_set_new(result, "loss_first", json_number(log->losses[0]));
    json_object_set_new(result, "loss_last", json_number(log->losses[log->done - 1]));
    json_object_set_new(result, "losses", losses);
    return result;
}
