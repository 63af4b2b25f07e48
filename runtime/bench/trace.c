// Chrome's trace format, which Perfetto opens.
#include "bench/result.h"

#include <math.h>
#include <string.h>

enum { PARTS_TRACK = 1, KERNELS_TRACK };

static json_t *naming(json_int_t process, int track, const char *name)
{
    return json_pack("{s:s, s:s, s:I, s:i, s:{s:o}}", "name",
                     track ? "thread_name" : "process_name", "ph", "M", "pid", process, "tid",
                     track, "args", "name", json_text(name));
}

// In whole nanoseconds, so that rounding cannot make neighbours overlap.
static json_t *span(json_int_t process, int track, const char *name, double start, double end,
                    json_t *details)
{
    return json_pack("{s:o, s:s, s:I, s:i, s:f, s:f, s:o}", "name", json_text(name), "ph", "X",
                     "pid", process, "tid", track, "ts", round(1e9 * start) / 1e3, "dur",
                     fmax(round(1e9 * end) - round(1e9 * start) - 1, 0) / 1e3, "args", details);
}

static label part_text(scope s)
{
    const char *direction = s.backward ? ", backward" : "";
    return s.layer ? text_format("layer %u: %s%s", s.layer - 1, s.part, direction)
                   : text_format("%s%s", s.part, direction);
}

static void add_step(const breakdown *launches, json_int_t process, json_t *events)
{
    double now = 0, part_start = 0;
    LIST_EACH (each, *launches) {
        const label part = part_text(each->scope);
        json_array_append_new(
            events,
            span(process, KERNELS_TRACK, each->kernel, now, now + each->seconds,
                 json_pack("{s:s, s:s, s:s, s:f, s:f}", "part", part.text, "variant", each->variant,
                           "fused", each->fused, "flops", each->flops, "bytes", each->bytes)));
        now += each->seconds;
        if (each + 1 < launches->items + launches->count &&
            !strcmp(part.text, part_text(each[1].scope).text))
            continue;
        json_array_append_new(
            events, span(process, PARTS_TRACK, part.text, part_start, now, json_object()));
        part_start = now;
    }
}

void bench_add_trace(const finished_benchmark *f, json_t *events)
{
    for (size_t i = 0; i < f->benchmark->count; i++) {
        const bench_case *c = &f->benchmark->cases[i];
        if (c->status != CASE_OK)
            continue;
        const json_t *last = json_array_get(events, json_array_size(events) - 1);
        const json_int_t process = json_integer_value(json_object_get(last, "pid")) + 1;
        const path name =
            path_format("%s, %s, on %s", f->specs->list.items[i].title,
                        choice_name(MODE_NAMES, c->mode).text, f->benchmark->target->device.name);
        json_array_append_new(events, naming(process, 0, name.text));
        json_array_append_new(events, naming(process, PARTS_TRACK, "parts"));
        json_array_append_new(events, naming(process, KERNELS_TRACK, "kernels"));
        add_step(&c->launches, process, events);
    }
}
