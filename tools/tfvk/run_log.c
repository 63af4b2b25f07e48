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

static double tokens_per_second(const run_log *log)
{
    return (double)log->shape.batch * log->shape.length / seconds_per_step(log);
}

static void print_line(const char *title, const char *text)
{
    printf("%-12s", title);
    print_plain(stdout, text);
    putchar('\n');
}

static void print_parameters(const subject *s)
{
    const uint64_t own = s->blueprint->total;
    const uint64_t standard = s->standard_total;
    printf("parameters  %s", text_count(own).text);
    if (standard && own != standard)
        printf(", %s %s (%.1f%%) against standard's %s", own < standard ? "saving" : "adding",
               text_count(MAX(own, standard) - MIN(own, standard)).text,
               100 * fabs(subject_saved(s)), text_count(standard).text);
    putchar('\n');
    if (*s->blueprint->note)
        print_line("", s->blueprint->note);
}

void run_log_begin(run_log *log)
{
    const tfvk_settings *s = &log->subject->blueprint->settings;
    const target *t = &log->hardware->target;
    if (!log->quiet) {
        print_line("block", log->subject->title);
        printf("model       %u layers, %u wide, %u heads of %u, d_ff %u, vocabulary %u\n",
               s->layers, s->d_model, s->heads, s->d_head, s->d_ff, s->vocab);
        print_parameters(log->subject);
        printf("device      %s, %s, %s\n", t->device.name, gpu_type_name(t->device.type),
               t->device.driver);
        print_line("data", log->data);
        printf("%-12s%u rows of %u tokens a step, in %s\n\n",
               log->shape.gradients ? "training" : "inference", log->shape.batch, log->shape.length,
               choice_name(PRECISION_NAMES, t->precision).text);
        printf("%10s  %7s\n", "step", "loss");
        fflush(stdout);
    }
    progress_show(0, 0, "compiling kernels");
    log->warm = clock_seconds();
}

void run_log_step(run_log *log, const step_result *result)
{
    log->losses[log->done++] = result->loss;
    log->finished = result->finished;
    if (log->done == warm_up_steps(log))
        log->warm = result->finished;
    if (result->skipped) {
        log->skipped++;
        complain("note", "step %" PRIu64 " overflowed and was skipped; the loss scale is now %g",
                 log->done, result->loss_scale);
    }

    if (!log->quiet && (log->done == 1 || log->done == log->steps ||
                        log->done % DIV_UP(log->steps, LOSS_LINES) == 0)) {
        progress_clear();
        printf("%10" PRIu64 "  %7.4f  ", log->done, result->loss);
        for (int i = 0; i < fmin(result->loss / log->losses[0], 1.25) * LOSS_BAR_WIDTH; i++)
            putchar('#');
        putchar('\n');
        fflush(stdout);
    }
    progress_show((double)log->done / (double)log->steps,
                  seconds_per_step(log) * (double)(log->steps - log->done),
                  text_format("step %" PRIu64 " of %" PRIu64 ", loss %.4f", log->done, log->steps,
                              result->loss)
                      .text);
}

json_t *run_log_end(const run_log *log)
{
    const target *t = &log->hardware->target;
    const uint64_t peak = gpu_peak_bytes(log->hardware->device);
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
    json_t *result = workload_json(log->subject, t, log->shape.batch);
    json_object_set_new(
        result, "mode",
        json_string(choice_name(MODE_NAMES, log->shape.gradients ? MODE_TRAIN : MODE_INFER).text));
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
