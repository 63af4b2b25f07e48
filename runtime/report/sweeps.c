// The tables and charts of a sweep.
#include "base/numbers.h"
#include "report/cells.h"
#include "report/report.h"

#include <math.h>

// What is known of a model at its best rate, beside its validation loss.
static const struct measure {
    const char *key, *title;
    double factor;
    const char *format;
} measures[] = {
    {"test_perplexity", "test perplexity", 1, "%.2f"},
    {"test_exact_match", "exact match, test", 100, "%.1f%%"},
    {"gen_exact_match", "exact match, gen", 100, "%.1f%%"},
    {"lexical_exact_match", "lexical", 100, "%.1f%%"},
    {"structural_exact_match", "structural", 100, "%.1f%%"},
    {"test_accuracy", "accuracy, test", 100, "%.1f%%"},
    {"gen_accuracy", "accuracy, gen", 100, "%.1f%%"},
    {"mean_step_seconds", "ms/step", 1e3, "%.2f"},
    {"pretrain_perplexity", "pretraining perplexity", 1, "%.2f"},
    {"valid_accuracy", "accuracy, valid", 100, "%.1f%%"},
    {"valid_f1", "F1", 1, "%.3f"},
    {"valid_matthews", "Matthews", 1, "%.3f"},
    {"valid_spearman", "Spearman", 1, "%.3f"},
    {"bits_per_byte", "bits/byte", 1, "%.4f"},
};
enum {
    PERPLEXITY,
    TEST_MATCH,
    GEN_MATCH,
    LEXICAL,
    STRUCTURAL,
    TEST_ACCURACY,
    GEN_ACCURACY,
    STEP_TIME,
    PRETRAIN_PERPLEXITY
};

#define FAR_SMALLER_THAN_PETTY 1e7

estimate loss_of(const json_t *result)
{
    const json_t *pair = json_object_get(result, "interval");
    const bool given =
        json_is_number(json_array_get(pair, 0)) && json_is_number(json_array_get(pair, 1));
    return (estimate){.value = json_number_at(result, "mean"),
                      .low = given ? json_number_value(json_array_get(pair, 0)) : NAN,
                      .high = given ? json_number_value(json_array_get(pair, 1)) : NAN};
}

static estimate measured(const measurement *m, size_t which)
{
    const estimate e = estimate_at(m->json, measures[which].key);
    const double factor = measures[which].factor;
    return (estimate){.value = factor * e.value, .low = factor * e.low, .high = factor * e.high};
}

// Whether a rate beyond those that were tried might do better still.
bool is_at_edge(const measurement *m)
{
    bool lower = false, higher = false;
    size_t i;
    const json_t *rate;
    json_array_foreach (json_object_get(m->json, "rates"), i, rate) {
        lower |= json_number_at(rate, "lr") < json_number_at(m->json, "lr");
        higher |= json_number_at(rate, "lr") > json_number_at(m->json, "lr");
    }
    return lower != higher;
}

// A rank counts only the models that are clearly ahead, so those whose intervals overlap share one.
static void add_ranking(page *p, const comparison *c)
{
    static const char *const numbers[] = {"parameters", "layers",     "best rate",
                                          "seeds",      "valid loss", "interval"};
    table t = {0};
    table_column(&t, "rank", RIGHT);
    table_column(&t, "block", LEFT);
    table_column(&t, "device", LEFT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_column(&t, numbers[i], RIGHT);
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        table_column(&t, measures[i].title, RIGHT);
    table_column(&t, "note", LEFT);
    LIST_EACH (each, *c) {
        const measurement *m = *each;
        const estimate loss = loss_of(m->json);
        double rank = isnan(loss.value) ? NAN : 1;
        LIST_EACH (other, *c)
            rank += loss_of((*other)->json).high < loss.low;
        number_cell(&t, "%.0f", isnan(loss.low) ? NAN : rank);
        table_cell(&t, "%s", m->model);
        table_cell(&t, "%s", has_several_devices(c) ? m->device : "");
        count_cell(&t, json_number_at(m->json, "parameters"));
        number_cell(&t, "%.0f", json_number_at(json_object_get(m->json, "config"), "layers"));
        number_cell(&t, "%g", isnan(loss.value) ? NAN : json_number_at(m->json, "lr"));
        table_cell(&t, "%zu", json_array_size(json_object_get(m->json, "runs")));
        number_cell(&t, "%.4f", loss.value);
        interval_cell(&t, 4, loss);
        for (size_t i = 0; i < COUNT_OF(measures); i++)
            number_cell(&t, measures[i].format, measured(m, i).value);
        table_cell(&t, "%s",
                   isnan(loss.value) ? "diverged at every rate"
                   : is_at_edge(m)   ? "best at the end of the rates tried"
                                     : "");
    }
    page_table(p, &t);
}

bool was_stopped(const json_t *rate)
{
    return !strcmp(json_text_at(json_array_get(json_object_get(rate, "runs"), 0), "status"),
                   "stopped");
}

void add_rates(page *p, const comparison *c)
{
    table t = {0};
    table_column(&t, "block", LEFT);
    table_column(&t, "values", LEFT);
    table_column(&t, "rate", RIGHT);
    table_column(&t, "valid loss", RIGHT);
    table_column(&t, "interval", RIGHT);
    table_column(&t, "note", LEFT);
    size_t rows = 0;
    LIST_EACH (m, *c) {
        size_t i;
        const json_t *rate;
        json_array_foreach (json_object_get((*m)->json, "rates"), i, rate) {
            table_cell(&t, "%s", (*m)->model);
            table_cell(&t, "%s", settings_summary(json_object_get(rate, "values")).text);
            number_cell(&t, "%g", json_number_at(rate, "lr"));
            table_cell(&t, isnan(loss_of(rate).value) ? "diverged" : "%.4f", loss_of(rate).value);
            interval_cell(&t, 4, loss_of(rate));
            table_cell(&t, "%s", was_stopped(rate) ? "stopped as hopeless" : "");
            rows++;
        }
    }
    if (rows > c->count) {
        page_heading(p, 3, "Every rate");
        page_table(p, &t);
    }
    arena_free(&t.memory);
}

void add_curve(chart *c, const char *series, const json_t *result, double x_per_step)
{
    const json_t *runs = json_object_get(result, "runs");
    c->has_bands = true;
    JSON_EACH (point, json_object_get(json_array_get(runs, 0), "validations")) {
        estimate loss = {.low = INFINITY, .high = -INFINITY};
        JSON_EACH (run, runs) {
            const double own = json_number_at(
                json_array_get(json_object_get(run, "validations"), point_index), "loss");
            loss = (estimate){.value = loss.value + own / (double)json_array_size(runs),
                              .low = fmin(loss.low, own),
                              .high = fmax(loss.high, own)};
        }
        chart_add_point(c, series, x_per_step * json_number_at(point, "step"), loss);
    }
}

static void add_curves(page *p, const comparison *c, bool by_time, chart lines)
{
    LIST_EACH (m, *c)
        add_curve(&lines, on_device(c, (*m)->model, *m).text, (*m)->json,
                  by_time ? json_number_at((*m)->json, "mean_step_seconds") : 1);
    page_chart(p, &lines);
}

static void add_depth_charts(page *p, const comparison *c)
{
    chart loss = {.kind = LINES,
                  .title = "Validation loss against depth",
                  .x_title = "layers",
                  .y_title = "loss"};
    chart perplexity = {.kind = LINES,
                        .title = "Perplexity after pretraining, against depth",
                        .x_title = "layers",
                        .y_title = "perplexity"};
    chart match = {.kind = LINES,
                   .title = "Exact match against depth",
                   .x_title = "layers",
                   .y_title = "percent",
                   .from_zero = true};
    chart time = {.kind = LINES,
                  .title = "Step time against depth",
                  .x_title = "layers",
                  .y_title = "ms",
                  .from_zero = true};
    LIST_EACH (each, *c) {
        const measurement *m = *each;
        const double layers = json_number_at(json_object_get(m->json, "config"), "layers");
        const path line = depth_series(c, m);
        chart_add_point(&loss, line.text, layers, loss_of(m->json));
        chart_add_point(&perplexity, line.text, layers, measured(m, PRETRAIN_PERPLEXITY));
        chart_add_point(&time, line.text, layers, measured(m, STEP_TIME));
        const bool is_split = !isnan(measured(m, STRUCTURAL).value);
        for (size_t i = TEST_MATCH; i <= STRUCTURAL; i++)
            if (i != GEN_MATCH || !is_split)
                chart_add_point(&match,
                                path_format("%s: %s",
                                            i == TEST_MATCH  ? "test"
                                            : i == GEN_MATCH ? "gen"
                                                             : measures[i].title,
                                            line.text)
                                    .text,
                                layers, measured(m, i));
    }
    page_depth_chart(p, &perplexity);
    page_depth_chart(p, &loss);
    page_depth_chart(p, &match);
    page_depth_chart(p, &time);
}

static void add_cases(page *p, const comparison *c)
{
    json_t *cases = json_object_get(c->items[0]->json, "gen_cases"), *each;
    if (json_object_size(cases) < 2)
        return;
    table t = {0};
    table_column(&t, "case", LEFT);
    LIST_EACH (m, *c)
        table_column(&t, on_device(c, (*m)->model, *m).text, RIGHT);
    const char *name;
    json_object_foreach (cases, name, each) {
        table_cell(&t, "%s", name);
        LIST_EACH (m, *c)
            number_cell(&t, "%.1f%%",
                        100 * json_number_at(
                                  json_object_get(json_object_get((*m)->json, "gen_cases"), name),
                                  "exact_match"));
    }
    page_heading(p, 3, "Exact match in each case of generalization");
    page_table(p, &t);
}

void add_sweep(page *p, const comparison *c)
{
    page_heading(p, 2, "Learning in %s: %s", c->items[0]->precision, c->items[0]->workload);
    if (!has_several_devices(c))
        page_paragraph(p, "On %s. Losses are means over the seeds, with 95%% confidence intervals.",
                       c->items[0]->device);
    add_ranking(p, c);
    if (!isnan(measured(c->items[0], STRUCTURAL).value) &&
        json_number_at(c->items[0]->json, "parameters") < FAR_SMALLER_THAN_PETTY &&
        !json_is_true(json_object_get(c->items[0]->json, "fine_tuned")))
        page_paragraph(p, "These models are far smaller than those of Petty et al.'s depth study "
                          "(41M parameters and up), and unlike theirs they were not pretrained.");
    add_curves(p, c, false,
               (chart){.kind = LINES,
                       .title = "Validation loss against steps",
                       .x_title = "steps",
                       .y_title = "loss"});
    add_curves(p, c, true,
               (chart){.kind = LINES,
                       .title = "Validation loss against time",
                       .x_title = "seconds of training",
                       .y_title = "loss"});
    add_depth_charts(p, c);
    add_cases(p, c);
    add_rates(p, c);
}

void add_sweep_sheet(page *p, const measurement_list *all)
{
    table t = {0};
    table_column(&t, "block", LEFT);
    table_column(&t, "workload", LEFT);
    table_column(&t, "device", LEFT);
    table_column(&t, "precision", LEFT);
    table_column(&t, "parameters", RIGHT);
    table_column(&t, "layers", RIGHT);
    table_column(&t, "lr", RIGHT);
    estimate_columns(&t, "valid_loss");
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        estimate_columns(&t, measures[i].key);
    const bool has_verdicts = json_object_get(all->items->json, "equal");
    if (has_verdicts) {
        table_column(&t, "verdict", LEFT);
        estimate_columns(&t, "difference");
    }
    LIST_EACH (m, *all) {
        table_cell(&t, "%s", m->model);
        table_cell(&t, "%s", m->workload);
        table_cell(&t, "%s", m->device);
        table_cell(&t, "%s", m->precision);
        number_cell(&t, "%.0f", json_number_at(m->json, "parameters"));
        number_cell(&t, "%.0f", json_number_at(json_object_get(m->json, "config"), "layers"));
        number_cell(&t, "%.10g", json_number_at(m->json, "lr"));
        estimate_cells(&t, loss_of(m->json));
        for (size_t i = 0; i < COUNT_OF(measures); i++)
            estimate_cells(&t, estimate_at(m->json, measures[i].key));
        if (has_verdicts) {
            table_cell(&t, "%s", json_text_at(m->json, "verdict"));
            estimate_cells(&t, estimate_at(m->json, "difference"));
        }
    }
    page_table(p, &t);
}
