// What a report says, in whichever format.
#pragma once

#include "report/findings.h"
#include "report/page.h"

tfvk_status report_write(findings *all, page_format format, FILE *stream, tfvk_error *err);

tfvk_status report_save(findings *all, page_format format, const char *name, tfvk_error *err);
// Each chart, as a numbered file of SVG.
tfvk_status report_figures(findings *all, const char *folder, tfvk_error *err);
// The report in memory. The caller frees the text.
tfvk_status report_text(findings *all, page_format format, char **text, tfvk_error *err);

// ---- Its parts ---------------------------------------------------------------------------------

// Results that are comparable, in the order in which they were read.
typedef LIST(const measurement *) comparison;

typedef LIST(comparison) comparison_list;

void add_speed_summary(page *p, const comparison_list *all);
void add_suite_table(page *p, const measurement_list *all);
void add_speed_table(page *p, const comparison *c);
void add_parts_table(page *p, const comparison *c);
void add_kernels_table(page *p, const comparison *c);
void add_devices_table(page *p, const findings *all);
void add_speed_sheet(page *p, const findings *all);
void add_throughput_chart(page *p, const comparison *c);
void add_model_charts(page *p, const comparison *c);
void add_kernel_charts(page *p, const comparison *c);

path comparison_title(const comparison *c); // "Training in f32: workload wide v1, 8 x 512 tokens"
label ratio_text(estimate ratio);           // "1.13 (1.10 to 1.23)"

// A speedup that the benchmark took from its own paired samples. NaN for a baseline.
estimate own_speedup(const measurement *m, const char *key);

void add_sweep(page *p, const comparison *c);
void add_sweep_sheet(page *p, const measurement_list *all);
void add_verdicts(page *p, const measurement_list *all);
void add_counts(page *p, const findings *all);
void add_run(page *p, const json_t *log);
void add_run_sheet(page *p, const findings *all);

// Of a sweep's or a comparison's result, or of one of its `rates`.
estimate loss_of(const json_t *result);

bool was_stopped(const json_t *rate);
bool is_at_edge(const measurement *m);
void add_rates(page *p, const comparison *c);

// The mean validation loss over its seeds, and their range, against its steps times a factor.
void add_curve(chart *c, const char *series, const json_t *result, double x_per_step);

// The statistics that a run logs for each layer.
typedef struct layer_statistic {
    const char *key, *title;
} layer_statistic;
enum { LAYER_STATISTIC_COUNT = 4 };
extern const layer_statistic layer_statistics_shown[LAYER_STATISTIC_COUNT];

void start_layer_table(table *t);
void add_layer_rows(table *t, const char *model, const json_t *layers);

// The name, with the device where there are several.
path on_device(const comparison *c, const char *name, const measurement *m);

// A line is one block at several depths, however the depth was given. A chart of one depth is left
// out.
path depth_series(const comparison *c, const measurement *m);
void page_depth_chart(page *p, chart *lines);

// "attention" for "attn".
const char *part_title(const char *part);
bool has_several_devices(const comparison *c);
