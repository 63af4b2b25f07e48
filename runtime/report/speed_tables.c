// The tables of a benchmark.
#include "base/numbers.h"
#include "report/axis.h"
#include "report/cells.h"
#include "report/report.h"

#include <math.h>

enum { KERNELS_IN_TEXT = 3, KERNELS_ON_A_PAGE = 6 };

const char *part_title(const char *part)
{
    static const char *const titles[][2] = {{"attn", "attention"},
                                            {"ffn", "FFN"},
                                            {"norm", "norms"},
                                            {"embed", "embeddings"},
                                            {"cross", "cross-attention"}};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (!strcmp(part, titles[i][0]))
            return titles[i][1];
    return part;
}

static void add_subject_columns(table *t)
{
    table_column(t, "device", LEFT);
    table_column(t, "block", LEFT);
}

static void add_subject_cells(table *t, const comparison *c, const measurement *m)
{
    table_cell(t, "%s", has_several_devices(c) ? m->device : "");
    table_cell(t, "%s", m->model);
}

label ratio_text(estimate ratio)
{
    return text_format("%.2f (%.2f to %.2f)", ratio.value, ratio.low, ratio.high);
}

static void ratio_cell(table *t, estimate ratio)
{
    if (isfinite(ratio.value + ratio.low + ratio.high))
        table_cell(t, "%s, %s", ratio_text(ratio).text, speedup_conclusion(ratio));
    else
        table_cell(t, "%s", "");
}

estimate own_speedup(const measurement *m, const char *key)
{
    return m->timed && !is_baseline_of(m, key) ? estimate_at(m->json, key) : exactly(NAN);
}

// Against the very same model on the first device that timed it.
static estimate device_speedup(const measurement *all_before, const measurement *m)
{
    for (const measurement *other = all_before; other < m; other++)
        if (other->timed && !strcmp(other->config, m->config) && are_comparable(other, m))
            return other->device == m->device ? exactly(NAN)
                                              : estimate_ratio(m->speed, other->speed);
    return exactly(NAN);
}

static void add_sensors_table(page *p, const comparison *c)
{
    static const char *const readings[][2] = {
        {"watts", "W"}, {"clock_mhz", "MHz"}, {"celsius", "Celsius"}};
    bool has_readings = false;
    LIST_EACH (m, *c)
        for (size_t i = 0; i < COUNT_OF(readings); i++)
            has_readings |= !isnan(json_number_at((*m)->json, readings[i][0]));
    if (!has_readings)
        return;
    table t = {0};
    add_subject_columns(&t);
    table_column(&t, "mJ/token", RIGHT);
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        table_column(&t, readings[i][1], RIGHT);
    LIST_EACH (m, *c) {
        add_subject_cells(&t, c, *m);
        count_cell(&t, 1e3 * json_number_at((*m)->json, "joules_per_token"));
        for (size_t i = 0; i < COUNT_OF(readings); i++)
            number_cell(&t, "%.0f", json_number_at((*m)->json, readings[i][0]));
    }
    page_table(p, &t);
}

void add_speed_table(page *p, const comparison *c)
{
    static const char *const numbers[] = {"tokens/s", "interval",    "ms/step",     "parameters",
                                          "saved",    "MFLOP/token", "utilization", "MiB"};
    table t = {0};
    add_subject_columns(&t);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_column(&t, numbers[i], RIGHT);
    table_column(&t, "against the first block", LEFT);
    table_column(&t, "against the first settings", LEFT);
    table_column(&t, "against the first device", LEFT);
    LIST_EACH (each, *c) {
        const measurement *m = *each;
        add_subject_cells(&t, c, m);
        if (m->timed)
            count_cell(&t, m->speed.value);
        else
            table_cell(&t, "%s", json_text_at(m->json, "status"));
        interval_cell(&t, m->speed.value < 100, m->speed);
        number_cell(&t, "%.2f", 1e3 * m->step_seconds.value);
        count_cell(&t, json_number_at(m->json, "parameters") > 0
                           ? json_number_at(m->json, "parameters")
                           : NAN);
        share_cell(&t, json_number_at(m->json, "saved"));
        number_cell(&t, "%.2f", json_number_at(m->json, "flops_per_token") / 1e6);
        share_cell(&t, json_number_at(m->json, "utilization"));
        number_cell(&t, "%.1f", json_number_at(m->json, "peak_device_bytes") / MIB);
        ratio_cell(&t, own_speedup(m, "speedup"));
        ratio_cell(&t, own_speedup(m, "settings_speedup"));
        ratio_cell(&t, device_speedup(c->items[0], m));
    }
    page_table(p, &t);
    add_sensors_table(p, c);
}

static double part_share(const measurement *m, const char *part, const char *direction)
{
    size_t i;
    const json_t *each;
    json_array_foreach (json_object_get(m->json, "parts"), i, each)
        if (!strcmp(json_text_at(each, "part"), part) &&
            !strcmp(json_text_at(each, "direction"), direction))
            return json_number_at(each, "share");
    return 0;
}

void add_parts_table(page *p, const comparison *c)
{
    static const char *const parts[] = {"attn", "cross", "ffn",      "norm",
                                        "head", "embed", "optimizer"};
    table t = {0};
    add_subject_columns(&t);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        table_column(&t, part_title(parts[i]), RIGHT);
    table_column(&t, "other", RIGHT);
    LIST_EACH (m, *c) {
        if (!(*m)->timed)
            continue;
        add_subject_cells(&t, c, *m);
        double rest = 100;
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            const double forward = 100 * part_share(*m, parts[i], "forward");
            const double backward = 100 * part_share(*m, parts[i], "backward");
            if (backward > 0)
                table_cell(&t, "%.1f + %.1f", forward, backward);
            else
                number_cell(&t, "%.1f", forward > 0 ? forward : NAN);
            rest -= forward + backward;
        }
        number_cell(&t, "%.1f", rest >= 0.05 ? rest : NAN);
    }
    page_heading(p, 3, "Percent of kernel time%s",
                 strcmp(c->items[0]->mode, "train") ? "" : ", forward + backward");
    page_table(p, &t);
}

void add_kernels_table(page *p, const comparison *c)
{
    static const char *const shares[][2] = {{"share", "of time"},
                                            {"arithmetic_share", "of arithmetic"},
                                            {"matrix_share", "of matrix units"},
                                            {"bandwidth_share", "of bandwidth"}};
    table t = {0};
    add_subject_columns(&t);
    table_column(&t, "kernel", LEFT);
    table_column(&t, "in", LEFT);
    table_column(&t, "ms", RIGHT);
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        table_column(&t, shares[i][1], RIGHT);
    table_column(&t, "note", LEFT);
    LIST_EACH (m, *c) {
        const json_t *kernels = (*m)->timed ? json_object_get((*m)->json, "kernels") : NULL;
        const size_t most = p->format == AS_TEXT ? KERNELS_IN_TEXT : KERNELS_ON_A_PAGE;
        for (size_t k = 0; k < json_array_size(kernels); k++) {
            const json_t *kernel = json_array_get(kernels, k);
            const bool is_above = json_switch_at(kernel, "above_ceiling", false),
                       is_cached = is_above && json_number_at(kernel, "bandwidth_share") > 1;
            if (k >= most && (!is_above || is_cached))
                continue;
            const char *fused = json_text_at(kernel, "fused");
            add_subject_cells(&t, c, *m);
            table_cell(&t, "%s%s%s", json_text_at(kernel, "name"), *fused ? " + " : "", fused);
            table_cell(&t, "%s %s", part_title(json_text_at(kernel, "part")),
                       json_text_at(kernel, "direction"));
            number_cell(&t, "%.2f", 1e3 * json_number_at(kernel, "seconds"));
            for (size_t i = 0; i < COUNT_OF(shares); i++)
                share_cell(&t, json_number_at(kernel, shares[i][0]));
            table_cell(&t, "%s",
                       is_cached  ? "above the ceiling: its data is in a cache"
                       : is_above ? "above the ceiling, which is too low"
                                  : "");
        }
    }
    page_heading(p, 3, "The longest kernels, and their shares of the device's ceilings");
    page_table(p, &t);
}

// Its card's name stands only in the card's first row.
static void add_device_row(table *t, const measurement *m, bool starts_card)
{
    static const char *const ceilings[] = {"flops_per_second", "matrix_flops_per_second",
                                           "bytes_per_second"};
    const json_t *device = json_object_get(m->json, "device"),
                 *system = json_object_get(m->json, "system");
    table_cell(t, "%s", m->device);
    table_cell(t, "%s", starts_card ? json_text_at(device, "name") : "the same card");
    table_cell(t, "%s", json_text_at(device, "driver"));
    ARRAY_EACH (key, ceilings, COUNT_OF(ceilings))
        count_cell(t, json_number_at(json_object_get(m->json, "ceilings"), *key) / 1e9);
    table_cell(t, "%s", json_text_at(system, "os"));
    table_cell(t, "%.10s", json_text_at(m->json, "date"));
    table_cell(t, "%s",
               strcmp(json_text_at(m->json, "kernel_clock"), "host")
                   ? ""
                   : "no timestamps: kernels were timed on the host");
}

static bool is_first(const measurement *m, const measurement *all, bool of_card)
{
    while (of_card ? all->card != m->card : all->device != m->device)
        all++;
    return all == m;
}

void add_devices_table(page *p, const findings *all)
{
    static const char *const titles[] = {"device", "card",   "driver", "GFLOP/s", "on matrix units",
                                         "GB/s",   "system", "date",   "note"};
    table t = {0};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_column(&t, titles[i], i >= 3 && i < 6 ? RIGHT : LEFT);
    const measurement *first = all->measurements.items;
    LIST_EACH (card, all->measurements) {
        if (!is_first(card, first, true))
            continue;
        LIST_EACH (m, all->measurements)
            if (m->card == card->card && is_first(m, first, false))
                add_device_row(&t, m, m == card);
    }
    page_table(p, &t);
}

void add_speed_sheet(page *p, const findings *all)
{
    static const char *const device_keys[] = {"name", "vendor", "type", "driver"};
    static const char *const texts[] = {"mode", "precision", "status", "cause"};
    static const char *const numbers[] = {"parameters", "saved", "flops_per_token",
                                          "peak_device_bytes"};
    static const char *const efficiency[] = {"utilization", "joules_per_token", "watts",
                                             "clock_mhz", "celsius"};
    static const char *const sizes[] = {"layers", "d_model", "heads", "d_head", "d_ff"};
    static const char *const estimates[] = {"tokens_per_second", "median_step_seconds", "speedup",
                                            "settings_speedup"};
    table t = {0};
    table_column(&t, "block", LEFT);
    table_column(&t, "workload", LEFT);
    for (size_t i = 0; i < COUNT_OF(device_keys); i++)
        table_column(&t, i ? device_keys[i] : "device", LEFT);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        table_column(&t, texts[i], LEFT);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        table_column(&t, sizes[i], RIGHT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_column(&t, numbers[i], RIGHT);
    for (size_t i = 0; i < COUNT_OF(estimates); i++)
        estimate_columns(&t, estimates[i]);
    estimate_columns(&t, "device_speedup");
    for (size_t i = 0; i < COUNT_OF(efficiency); i++)
        table_column(&t, efficiency[i], RIGHT);
    table_column(&t, "label", LEFT);

    LIST_EACH (m, all->measurements) {
        table_cell(&t, "%s", m->model);
        table_cell(&t, "%s", m->workload);
        for (size_t i = 0; i < COUNT_OF(device_keys); i++)
            table_cell(&t, "%s", json_text_at(json_object_get(m->json, "device"), device_keys[i]));
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            table_cell(&t, "%s", json_text_at(m->json, texts[i]));
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            number_cell(&t, "%.0f", json_number_at(json_object_get(m->json, "config"), sizes[i]));
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            number_cell(&t, "%.15g", json_number_at(m->json, numbers[i]));
        for (size_t i = 0; i < COUNT_OF(estimates); i++)
            estimate_cells(&t, m->timed ? estimate_at(m->json, estimates[i]) : exactly(NAN));
        estimate_cells(&t, device_speedup(all->measurements.items, m));
        for (size_t i = 0; i < COUNT_OF(efficiency); i++)
            number_cell(&t, "%.10g", json_number_at(m->json, efficiency[i]));
        table_cell(&t, "%s", json_text_at(m->json, "label"));
    }
    page_table(p, &t);
}
