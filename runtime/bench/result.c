#include "bench/result.h"

#include "job/results.h"

#include <math.h>
#include <string.h>

// Rises when a preset, the tokens or the work in a step changes, so that old results stay apart.
enum { WORKLOAD_VERSION = 1 };

static bool shapes_the_tokens(const setting *which)
{
    return is_choice(which->name, "vocab|context|task|classes");
}

// What the models of a comparison share: the preset, and where the options depart from it.
static json_t *workload_of(const finished_benchmark *f, const model_spec *s)
{
    const model_specs *set = f->specs;
    json_t *changes = json_object();
    for (const setting *which = all_settings; which < all_settings + SETTING_COUNT && !s->saved;
         which++) {
        const tfvk_settings *own = shapes_the_tokens(which) ? &s->blueprint->settings : &s->given;
        if ((shapes_the_tokens(which) || !is_varied(set, which)) &&
            strcmp(setting_text(which, own).text, setting_text(which, &set->preset_values).text) !=
                0)
            json_object_set_new(changes, which->name, setting_json(which, own));
    }
    if (f->benchmark->target->recompute)
        json_object_set_new(changes, "recompute", json_true());
    return json_pack("{s:s, s:i, s:i, s:i, s:o}", "name", s->saved ? "checkpoint" : set->preset,
                     "version", WORKLOAD_VERSION, "batch", s->shape.rows, "length", s->shape.length,
                     "changes", changes);
}

// Against the first model of the same workload that has the same settings, or the same block.
static void set_speedup(const finished_benchmark *f, size_t index, bool same_settings,
                        const char *key, json_t *result)
{
    const model_spec *all = f->specs->list.items;
    size_t baseline = 0;
    for (bool found = false; !found; baseline += !found) {
        json_t *workload = workload_of(f, &all[baseline]);
        found = baseline == index ||
                (json_equal(workload, json_object_get(result, "workload")) &&
                 (same_settings ? all[baseline].combination == all[index].combination
                                : all[baseline].title == all[index].title));
        json_decref(workload);
    }
    const estimate speedup =
        bench_case_speedup(&f->benchmark->cases[index], &f->benchmark->cases[baseline]);
    set_estimate(result, key, speedup);
    const bool is_known = !isnan(speedup.value), is_baseline = baseline == index;
    json_object_set_new(result, text_format("%s_conclusion", key).text,
                        is_known
                            ? json_string(is_baseline ? "baseline" : speedup_conclusion(speedup))
                            : json_null());
}

static json_t *total_json(const launch_total *total, bool by_kernel, double step_seconds,
                          const ceilings *most)
{
    const timed_launch *sum = &total->sum;
    const bool on_matrices =
        most->matrix_flops > 0 && (!strncmp(sum->variant, "cooperative", strlen("cooperative")) ||
                                   !strcmp(sum->variant, "tensor"));
    json_t *object = by_kernel ? json_pack("{s:o, s:s, s:s}", "name", json_text(sum->kernel),
                                           "variant", sum->variant, "fused", sum->fused)
                               : json_object();
    json_object_update_new(
        object,
        json_pack("{s:s, s:s, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "part", sum->scope.part,
                  "direction", sum->scope.backward ? "backward" : "forward", "launches",
                  total->count, "seconds", json_number(sum->seconds), "share",
                  json_number(sum->seconds / step_seconds), "flops", json_number(sum->flops),
                  "bytes", json_number(sum->bytes), "arithmetic_share",
                  json_number(sum->flops / sum->seconds / most->flops), "matrix_share",
                  json_number(on_matrices ? sum->flops / sum->seconds / most->matrix_flops : NAN),
                  "bandwidth_share", json_number(sum->bytes / sum->seconds / most->bytes)));
    const double most_flops = on_matrices ? most->matrix_flops : most->flops;
    if (by_kernel)
        json_object_set_new(object, "above_ceiling",
                            json_boolean(sum->flops > most_flops * sum->seconds ||
                                         sum->bytes > most->bytes * sum->seconds));
    return object;
}

static tfvk_status set_totals(const finished_benchmark *f, const bench_case *c, bool by_kernel,
                              json_t *result, tfvk_error *err)
{
    launch_totals totals;
    TRY(breakdown_totals(&c->launches, by_kernel, f->benchmark->memory, &totals, err));
    double seconds = 0;
    LIST_EACH (total, totals)
        seconds += total->sum.seconds;
    json_t *list = json_array();
    LIST_EACH (total, totals)
        json_array_append_new(list, total_json(total, by_kernel, seconds, &f->ceilings));
    json_object_set_new(result, by_kernel ? "kernels" : "parts", list);
    return TFVK_OK;
}

static json_t *parameters_by_part(const blueprint *b)
{
    json_t *parts = json_object();
    LIST_EACH (p, b->parameters)
        json_object_set_new(
            parts, p->part,
            json_count((uint64_t)json_integer_value(json_object_get(parts, p->part)) +
                       shape_elements(p->shape)));
    return parts;
}

static json_t *efficiency_json(const finished_benchmark *f, const bench_case *c)
{
    const bool ok = c->status == CASE_OK;
    const double tokens = (double)bench_case_step_tokens(c),
                 seconds = bench_case_step_seconds(c).value;
    const double flops = ok ? c->model_flops : NAN, watts = ok ? c->watts : NAN;
    const double peak = lacks_matrices(f->benchmark->target)
                            ? f->ceilings.flops
                            : fmax(f->ceilings.flops, f->ceilings.matrix_flops);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b}", "model_flops_per_token",
        json_number(flops / tokens), "utilization", json_number(flops / seconds / peak), "watts",
        json_number(watts), "joules_per_token", json_number(watts * seconds / tokens), "clock_mhz",
        json_number(bench_case_megahertz(c)), "celsius", json_number(ok ? c->celsius : NAN),
        "clock_fell", bench_case_clock_fall(c) > 0, "noisy", bench_case_is_noisy(c));
}

static json_t *timing_json(const finished_benchmark *f, const bench_case *c)
{
    const bool ok = c->status == CASE_OK;
    const double tokens = (double)bench_case_step_tokens(c);
    const ceilings *most = &f->ceilings;
    json_t *samples = json_array();
    for (size_t i = 0; ok && i < c->step_seconds.count; i++)
        json_array_append_new(samples, json_number(c->step_seconds.items[i]));
    double flops = ok ? 0 : NAN;
    LIST_EACH (each, c->launches)
        flops += each->flops;

    json_t *timing =
        json_pack("{s:o, s:o, s:o, s:b, s:i, s:o, s:o, s:s, s:{s:o, s:o, s:o}}", "step_seconds",
                  samples, "steps_per_sample", json_count(c->steps_per_sample), "warm_up_steps",
                  json_count(c->warm_up_steps), "steady", c->steady, "heat", c->group,
                  "flops_per_token", json_number(flops / tokens), "peak_device_bytes",
                  ok ? json_count(c->device_bytes) : json_null(), "kernel_clock",
                  f->benchmark->target->device.timestamps ? "device" : "host", "ceilings",
                  "flops_per_second", json_number(most->flops), "matrix_flops_per_second",
                  json_number(most->matrix_flops > 0 ? most->matrix_flops : NAN),
                  "bytes_per_second", json_number(most->bytes));
    const estimate step = bench_case_step_seconds(c);
    set_estimate(timing, "median_step_seconds", step);
    set_estimate(timing, "tokens_per_second",
                 estimate_ratio((estimate){.value = tokens, .low = tokens, .high = tokens}, step));
    return timing;
}

tfvk_status bench_add_results(const finished_benchmark *f, json_t *results, tfvk_error *err)
{
    for (size_t i = 0; i < f->benchmark->count; i++) {
        const model_spec *s = &f->specs->list.items[i];
        const bench_case *c = &f->benchmark->cases[i];
        json_t *result = workload_json(s, f->benchmark->target);
        if (json_array_append_new(results, result) != 0)
            return FAIL_MEMORY(err);
        json_object_update_new(result,
                               json_pack("{s:s, s:o, s:o, s:s, s:o, s:o}", "mode",
                                         choice_name(MODE_NAMES, c->mode).text, "workload",
                                         workload_of(f, s), "varied", varied_json(f->specs, s),
                                         "status", choice_name(CASE_STATUS_NAMES, c->status).text,
                                         "cause", c->cause ? json_text(c->cause) : json_null(),
                                         "parameters_by_part", parameters_by_part(s->blueprint)));
        json_object_update_new(result, timing_json(f, c));
        json_object_update_new(result, efficiency_json(f, c));
        set_speedup(f, i, true, "speedup", result);
        set_speedup(f, i, false, "settings_speedup", result);
        TRY(set_totals(f, c, false, result, err));
        TRY(set_totals(f, c, true, result, err));
    }
    return TFVK_OK;
}
