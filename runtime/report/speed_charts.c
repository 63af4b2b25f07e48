// The charts of a benchmark.
#include "base/numbers.h"
#include "report/report.h"

#include <math.h>
#include <stdlib.h>

// A part keeps its colour from chart to chart.
static void reserve_parts(chart *c)
{
    static const char *const parts[] = {"attn", "ffn", "norm", "head", "embed", "optimizer"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        chart_series(c, part_title(parts[i]));
}

path on_device(const comparison *c, const char *name, const measurement *m)
{
    return has_several_devices(c) ? path_format("%s, %s", name, m->device)
                                  : path_format("%s", name);
}

static double best_speed(const comparison *c, const char *device)
{
    double best = 0;
    LIST_EACH (m, *c)
        best = (*m)->device == device ? fmax(best, (*m)->speed.value) : best;
    return best;
}

typedef struct ranked {
    const measurement *measurement;
    double speed; // Its device's best.
} ranked;

static int fastest_first(const void *a, const void *b)
{
    const ranked *first = a, *second = b;
    return first->speed != second->speed ? (first->speed < second->speed ? 1 : -1)
                                         : (first->measurement > second->measurement ? 1 : -1);
}

void add_throughput_chart(page *p, const comparison *c)
{
    const measurement *first = c->items[0];
    const path title = path_format("Throughput by block: %s, %s", first->mode, first->precision),
               unit = path_format("tokens/s (%s)", first->workload);
    chart bars = {.kind = BARS, .title = title.text, .y_title = unit.text};
    ranked *order = ARENA_NEW(&bars.memory, ranked, c->count);
    bars.out_of_memory = !order;
    for (size_t i = 0; order && i < c->count; i++) {
        order[i] = (ranked){c->items[i], best_speed(c, c->items[i]->device)};
        chart_series(&bars, c->items[i]->model);
    }
    if (order)
        qsort(order, c->count, sizeof *order, fastest_first);
    ARRAY_EACH (each, order, order ? c->count : 0)
        chart_add_bar(&bars, each->measurement->device, each->measurement->model,
                      each->measurement->speed);
    page_chart(p, &bars);
}

static void add_parameters_against_speed(page *p, const comparison *c)
{
    chart points = {.kind = POINTS,
                    .title = "Parameters against throughput",
                    .x_title = "parameters",
                    .y_title = "tokens/s"};
    LIST_EACH (m, *c)
        chart_add_point(&points,
                        has_several_devices(c) ? (*m)->device : json_text_at((*m)->json, "spec"),
                        json_number_at((*m)->json, "parameters"), (*m)->speed);
    page_chart(p, &points);
}

static void add_parameters(page *p, const comparison *c)
{
    chart stacks = {.kind = STACKS, .title = "Where the parameters sit", .y_title = "parameters"};
    reserve_parts(&stacks);
    LIST_EACH (m, *c) {
        bool drawn = false;
        LIST_EACH (row, stacks.rows)
            drawn |= !strcmp(*row, (*m)->model);
        const char *part;
        json_t *count;
        json_object_foreach (drawn ? NULL : json_object_get((*m)->json, "parameters_by_part"), part,
                             count)
            chart_add_bar(&stacks, (*m)->model, part_title(part),
                          exactly(json_number_value(count)));
    }
    page_chart(p, &stacks);
}

// One device at a time, since a fast one's bars would vanish beside a slow one's.
static void add_device_chart(page *p, const comparison *c, const measurement *first,
                             chart_kind kind)
{
    const json_t *ceilings = json_object_get(first->json, "ceilings");
    const double bandwidth = json_number_at(ceilings, "bytes_per_second");
    const double matrices = !strcmp(first->precision, "f32")
                                ? NAN
                                : json_number_at(ceilings, "matrix_flops_per_second");
    const double roof = fmax(json_number_at(ceilings, "flops_per_second"), matrices);
    const path ms = path_format("ms on %s", first->device);
    const path intensity = path_format("FLOP/byte on %s", first->device);
    chart stacks = {.kind = STACKS, .title = "Where the time goes", .y_title = ms.text};
    chart roofline = {.kind = POINTS,
                      .title = "Kernels under the roofline",
                      .x_title = intensity.text,
                      .y_title = "FLOP/s",
                      .logarithmic = true};
    reserve_parts(&stacks);
    reserve_parts(&roofline);

    LIST_EACH (m, *c) {
        // A model that was measured again is drawn once.
        bool wanted = (*m)->timed && (*m)->device == first->device;
        LIST_EACH (row, stacks.rows)
            wanted &= strcmp(*row, (*m)->model) != 0;
        size_t i;
        const json_t *kernel;
        json_array_foreach (wanted ? json_object_get((*m)->json, "kernels") : NULL, i, kernel) {
            const char *part = part_title(json_text_at(kernel, "part"));
            const double flops = json_number_at(kernel, "flops"),
                         seconds = json_number_at(kernel, "seconds");
            chart_add_bar(&stacks, (*m)->model, part, exactly(1e3 * seconds));
            chart_add_point(&roofline, part, flops / json_number_at(kernel, "bytes"),
                            exactly(flops / seconds));
        }
    }

    const double ridge = roof / bandwidth;
    double least = ridge / 2, most = 2 * ridge;
    LIST_EACH (point, roofline.marks) {
        least = fmin(least, point->x);
        most = fmax(most, point->x);
    }
    least = pow(10, floor(log10(least)));
    chart_add_guide(&roofline, least, least * bandwidth);
    chart_add_guide(&roofline, ridge, roof);
    chart_add_guide(&roofline, pow(10, ceil(log10(most))), roof);
    page_chart(p, kind == STACKS ? &stacks : &roofline);
    arena_free(kind == STACKS ? &roofline.memory : &stacks.memory);
}

// In every result of the block that gives the option, it is the number of layers.
static bool sets_depth(const comparison *c, const measurement *m, const char *key)
{
    bool sets = true;
    LIST_EACH (other, *c) {
        const json_t *config = json_object_get((*other)->json, "config");
        const json_t *value = json_object_get(json_object_get(config, "options"), key);
        if (!strcmp(json_text_at((*other)->json, "block"), json_text_at(m->json, "block")))
            sets &= !value || json_equal(value, json_object_get(config, "layers"));
    }
    const json_t *own = json_at_path(m->json, "config.options");
    return names_match(key, "layers") || (sets && json_object_get(own, key));
}

// The block as it was typed, less the keys that set its depth.
static path without_depth(const comparison *c, const measurement *m)
{
    const char *part = json_text_at(m->json, "spec");
    path kept = path_format("%.*s", (int)strcspn(part, ":,"), part);
    for (char separator = ':'; *(part += strcspn(part, ":,"));) {
        part++;
        if (sets_depth(c, m, text_format("%.*s", (int)strcspn(part, "=:,"), part).text))
            continue;
        kept = path_format("%s%c%.*s", kept.text, separator, (int)strcspn(part, ":,"), part);
        separator = ',';
    }
    return kept;
}

path depth_series(const comparison *c, const measurement *m)
{
    json_t *others = json_copy(json_object_get(m->json, "varied"));
    json_object_del(others, "layers");
    const path settings = settings_summary(others);
    json_decref(others);
    return on_device(
        c,
        path_format("%s%s%s", without_depth(c, m).text, *settings.text ? " " : "", settings.text)
            .text,
        m);
}

void page_depth_chart(page *p, chart *lines)
{
    const size_t count = lines->marks.count;
    sort_marks(lines);
    if (count && lines->marks.items[0].x == lines->marks.items[count - 1].x)
        lines->marks.count = 0;
    page_chart(p, lines);
}

static void add_depth(page *p, const comparison *c)
{
    chart lines = {.kind = LINES,
                   .title = "Step time against depth",
                   .x_title = "layers",
                   .y_title = "ms",
                   .from_zero = true};
    LIST_EACH (m, *c) {
        const estimate step = (*m)->step_seconds;
        chart_add_point(
            &lines, depth_series(c, *m).text,
            json_number_at(json_object_get((*m)->json, "config"), "layers"),
            (estimate){.value = 1e3 * step.value, .low = 1e3 * step.low, .high = 1e3 * step.high});
    }
    page_depth_chart(p, &lines);
}

void add_model_charts(page *p, const comparison *c)
{
    add_parameters(p, c);
    add_parameters_against_speed(p, c);
    add_depth(p, c);
    page_end_charts(p);
}

static void add_for_each_device(page *p, const comparison *c, chart_kind kind)
{
    LIST_EACH (m, *c) {
        const measurement *const *first = c->items;
        while ((*first)->device != (*m)->device)
            first++;
        if (first == m)
            add_device_chart(p, c, *m, kind);
    }
    page_end_charts(p);
}

void add_kernel_charts(page *p, const comparison *c)
{
    if (p->format != AS_HTML)
        return;
    add_for_each_device(p, c, STACKS);
    add_for_each_device(p, c, POINTS);
}
