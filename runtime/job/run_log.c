#include "job/run_log.h"

#include "base/numbers.h"
#include "base/system.h"
#include "job/results.h"

#include <inttypes.h>
#include <math.h>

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

static json_t *run_json(const run_log *log)
{
    json_t *result = workload_json(log->spec, &log->device->target);
    json_object_update_new(result,
                           json_pack("{s:i, s:s, s:i, s:o}", "batch", log->shape.rows, "mode",
                                     choice_name(MODE_NAMES, log->mode).text, "length",
                                     log->shape.length, "data", json_text(log->data)));
    return result;
}

json_t *run_log_cost(const run_log *log, step_cost cost)
{
    const target *t = &log->device->target;
    const bool fits = cost.peak_bytes <= gpu_room(&t->device);
    if (!fits)
        tell_warning(log->listener,
                     log->mode == MODE_TRAIN && !t->recompute
                         ? "this step does not fit the device; try --recompute or a smaller --batch"
                         : "this step does not fit the device");
    json_t *result = run_json(log);
    json_object_update_new(
        result, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "peak_device_bytes",
                          json_count(cost.peak_bytes), "launches", json_count(cost.launches),
                          "flops", json_number(cost.flops), "bytes", json_count(cost.bytes),
                          "activation_bytes", json_count(cost.activation_bytes), "free_bytes",
                          json_count(gpu_room(&t->device)), "fits", fits));
    return result;
}

tfvk_status run_log_begin(run_log *log, tfvk_error *err)
{
    json_t *start = run_json(log);
    json_object_set_new(start, "steps", json_count(log->steps));
    tell_json(log->listener, TFVK_EVENT_START, start);
    log->warm = clock_seconds();
    return tell_progress(log->listener, 0, "compiling kernels", err);
}

tfvk_status run_log_step(run_log *log, double loss, double aux_loss, bool skipped, tfvk_error *err)
{
    log->first_aux_loss = log->done ? log->first_aux_loss : aux_loss;
    log->last_aux_loss = aux_loss;
    log->losses[log->done++] = loss;
    log->finished = clock_seconds();
    if (log->done == warm_up_steps(log))
        log->warm = log->finished;
    if (skipped) {
        log->skipped++;
        tell_note(log->listener,
                  "step %" PRIu64 " overflowed and was skipped; the loss scale is halved",
                  log->done);
    }
    tell_step(log->listener, log->done, log->steps, loss, aux_loss);
    return tell_progress_and_time(
        log->listener, (double)log->done / (double)log->steps,
        seconds_per_step(log) * (double)(log->steps - log->done),
        text_format("step %" PRIu64 " of %" PRIu64 ", loss %.4f", log->done, log->steps, loss).text,
        err);
}

json_t *run_log_end(const run_log *log)
{
    json_t *losses = json_array();
    for (uint64_t i = 0; i < log->done; i++)
        json_array_append_new(losses, json_number(log->losses[i]));
    json_t *result = run_json(log);
    json_object_set_new(result, "peak_device_bytes", json_count(gpu_peak_bytes(log->device->gpu)));
    json_object_set_new(result, "steps", json_count(log->done));
    json_object_set_new(result, "skipped_steps", json_count(log->skipped));
    json_object_set_new(result, "tokens_per_second", json_number(tokens_per_second(log)));
    json_object_set_new(result, "loss_first", json_number(log->losses[0]));
    json_object_set_new(result, "loss_last", json_number(log->losses[log->done - 1]));
    json_object_set_new(result, "losses", losses);
    if (!isnan(log->last_aux_loss)) {
        json_object_set_new(result, "aux_loss_first", json_number(log->first_aux_loss));
        json_object_set_new(result, "aux_loss_last", json_number(log->last_aux_loss));
    }
    return result;
}
