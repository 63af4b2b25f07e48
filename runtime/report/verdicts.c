// The page of a comparison.
#include "report/cells.h"
#include "report/report.h"

#include <math.h>

static bool is_baseline(const measurement *m)
{
    return json_is_true(json_object_get(m->json, "baseline"));
}

static void say_differences(page *p, const measurement *m, const measurement *baseline)
{
    path list = {""};
    const char *setting;
    json_t *values;
    json_object_foreach (json_object_get(m->json, "differs_in"), setting, values)
        list = path_format("%s%s%s %s against %s", list.text, *list.text ? ", " : "", setting,
                           json_brief(json_array_get(values, 1)).text,
                           json_brief(json_array_get(values, 0)).text);
    if (*list.text)
        page_paragraph(p, "Its settings differ from those of %s: %s.", baseline->model, list.text);
}

static label points_text(estimate e)
{
    return isnan(e.low) ? text_format("%+.1f points", 100 * e.value)
                        : text_format("%+.1f points (%+.1f to %+.1f)", 100 * e.value, 100 * e.low,
                                      100 * e.high);
}

static void say_grades(page *p, const measurement *m)
{
    const estimate plain = estimate_at(m->json, "accuracy_difference");
    if (!isnan(plain.value))
        page_paragraph(
            p, "On %s its accuracy differs by %s, and with each choice's length divided out by %s.",
            json_text_at(m->json, "score_file"), points_text(plain).text,
            points_text(estimate_at(m->json, "accuracy_norm_difference")).text);
}

static void say_compute(page *p, const measurement *m, const measurement *baseline)
{
    const json_t *fit = json_object_get(m->json, "fit");
    const estimate ratio = estimate_at(fit, "compute_ratio");
    const char *own = json_text_at(m->json, "typed"), *base = json_text_at(baseline->json, "typed");
    if (!fit)
        return;
    if (!json_object_get(fit, "compute_ratio"))
        page_paragraph(
            p, "There are too few sizes to fit the loss of %s against compute, which takes three.",
            own);
    else if (isnan(ratio.low + ratio.high))
        page_paragraph(p,
                       "The loss of %s does not fall clearly enough with compute to say how much "
                       "it would need to match %s.",
                       base, own);
    else
        page_paragraph(p,
                       "To match %s at its largest size, %s would need %.3g times its compute "
                       "(%.3g to %.3g), by a fit over %.0f sizes.",
                       own, base, ratio.value, ratio.low, ratio.high, json_number_at(fit, "sizes"));
}

static void say_verdict(page *p, const measurement *m, const measurement *baseline)
{
    const char *verdict = json_text_at(m->json, "verdict"), *equal = json_text_at(m->json, "equal");
    const estimate d = estimate_at(m->json, "difference");
    const double seeds = json_number_at(m->json, "seeds");
    const path claim = !strcmp(verdict, "same")
                           ? path_format("%s is the same as %s, to within %g,", m->model,
                                         baseline->model, json_number_at(m->json, "margin"))
                       : !strcmp(verdict, "inconclusive")
                           ? path_format("It is inconclusive whether %s is better than %s",
                                         m->model, baseline->model)
                           : path_format("%s is %s than %s", m->model, verdict, baseline->model);
    const label interval =
        isnan(d.low) ? text_format(" in one seed")
                     : text_format(" (%+.4f to %+.4f) over %.0f seeds", d.low, d.high, seeds);
    if (isnan(d.value))
        page_paragraph(p, "%s at equal %s: %s.", claim.text, equal,
                       strcmp(verdict, "worse") ? "a run diverged at the chosen values"
                                                : "it diverged at every rate");
    else
        page_paragraph(p, "%s at equal %s: its validation loss differs by %+.4f%s.%s", claim.text,
                       equal, d.value, interval.text,
                       strcmp(verdict, "inconclusive") ? "" : " More seeds may settle it.");
    say_grades(p, m);
    say_differences(p, m, baseline);
    if (is_at_edge(m) && is_at_edge(baseline))
        page_paragraph(p,
                       "The best rates of both %s and %s are at the end of those tried, so either "
                       "may do better still.",
                       m->model, baseline->model);
    else if (is_at_edge(m) || is_at_edge(baseline))
        page_paragraph(
            p, "The best rate of %s is at the end of those tried, so it may do better still.",
            is_at_edge(m) ? m->model : baseline->model);
}

static void add_summary(page *p, const comparison *c)
{
    static const char *const numbers[] = {"difference", "interval",   "valid loss",
                                          "bits/byte",  "accuracy",   "by length",
                                          "seeds",      "parameters", "speed"};
    table t = {0};
    table_column(&t, "block", LEFT);
    table_column(&t, "verdict", LEFT);
    ARRAY_EACH (title, numbers, COUNT_OF(numbers))
        table_column(&t, *title, RIGHT);
    LIST_EACH (m, *c) {
        const json_t *result = (*m)->json;
        table_cell(&t, "%s", (*m)->model);
        table_cell(&t, "%s", is_baseline(*m) ? "baseline" : json_text_at(result, "verdict"));
        number_cell(&t, "%+.4f", json_number_at(result, "difference"));
        interval_cell(&t, 4, estimate_at(result, "difference"));
        number_cell(&t, "%.4f", json_number_at(result, "mean"));
        number_cell(&t, "%.4f", json_number_at(result, "bits_per_byte"));
        share_cell(&t, json_number_at(result, "accuracy"));
        share_cell(&t, json_number_at(result, "accuracy_norm"));
        count_cell(&t, json_number_at(result, "seeds"));
        count_cell(&t, json_number_at(result, "parameters"));
        number_cell(&t, "%.2f", json_number_at(result, "speedup"));
    }
    page_table(p, &t);
}

static void add_recipes(page *p, const comparison *c)
{
    static const char *const numbers[] = {"layers", "d_model", "d_ff", "steps", "rate", "ms/step"};
    table t = {0};
    table_column(&t, "block", LEFT);
    ARRAY_EACH (title, numbers, COUNT_OF(numbers))
        table_column(&t, *title, RIGHT);
    table_column(&t, "chosen", LEFT);
    LIST_EACH (m, *c) {
        const json_t *result = (*m)->json;
        table_cell(&t, "%s", (*m)->model);
        ARRAY_EACH (setting, numbers, 3)
            count_cell(&t, json_number_at(json_object_get(result, "config"), *setting));
        count_cell(&t, json_number_at(result, "steps"));
        number_cell(&t, "%g", json_number_at(result, "lr"));
        number_cell(&t, "%.2f", 1e3 * json_number_at(result, "mean_step_seconds"));
        table_cell(&t, "%s", settings_summary(json_object_get(result, "values")).text);
    }
    page_table(p, &t);
}

// At each rate, the best of the runs that finished.
static void add_rate_curve(chart *c, const measurement *m)
{
    const json_t *rates = json_object_get(m->json, "rates");
    double done = 0;
    for (;;) {
        double next = INFINITY, loss = NAN;
        JSON_EACH (rate, rates) {
            const double lr = json_number_at(rate, "lr"), own = json_number_at(rate, "mean");
            if (lr > done && lr <= next && !was_stopped(rate)) {
                loss = lr < next ? own : fmin(loss, own);
                next = lr;
            }
        }
        if (isinf(next))
            return;
        chart_add_point(c, m->model, next, exactly(loss));
        done = next;
    }
}

static void add_loss_charts(page *p, const comparison *c)
{
    const bool has_tokens = json_number_at(c->items[0]->json, "step_tokens") > 0;
    chart tokens = {.kind = LINES,
                    .title = has_tokens ? "Validation loss against tokens"
                                        : "Validation loss against steps",
                    .x_title = has_tokens ? "tokens" : "steps",
                    .y_title = "loss"};
    chart time = {.kind = LINES,
                  .title = "Validation loss against time",
                  .x_title = "seconds of training",
                  .y_title = "loss"};
    chart rate = {.kind = LINES,
                  .title = "Validation loss against rate",
                  .x_title = "peak rate",
                  .y_title = "loss",
                  .logarithmic_x = true};
    LIST_EACH (m, *c) {
        add_curve(&tokens, (*m)->model, (*m)->json,
                  has_tokens ? json_number_at((*m)->json, "step_tokens") : 1);
        add_curve(&time, (*m)->model, (*m)->json, json_number_at((*m)->json, "mean_step_seconds"));
        add_rate_curve(&rate, *m);
    }
    page_chart(p, &tokens);
    page_chart(p, &time);
    page_chart(p, &rate);
}

static const json_t *layers_of(const measurement *m)
{
    return json_object_get(json_array_get(json_object_get(m->json, "runs"), 0), "layers");
}

static void add_layers(page *p, const comparison *c)
{
    page_heading(p, 3, "Each layer, at the end of the first fresh seed");
    ARRAY_EACH (shown, layer_statistics_shown, LAYER_STATISTIC_COUNT) {
        chart lines = {.kind = LINES,
                       .title = shown->title,
                       .x_title = "layer",
                       .y_title = shown->key,
                       .from_zero = true};
        LIST_EACH (m, *c)
            JSON_EACH (layer, layers_of(*m))
                chart_add_point(&lines, (*m)->model, (double)layer_index,
                                exactly(json_number_at(layer, shown->key)));
        page_chart(p, &lines);
    }
    table t = {0};
    start_layer_table(&t);
    LIST_EACH (m, *c)
        add_layer_rows(&t, (*m)->model, layers_of(*m));
    page_table(p, &t);
}

static void add_size(page *p, const comparison *c)
{
    const measurement *baseline = c->items[0];
    page_heading(p, 2, "Against %s in %s: %s", baseline->model, baseline->precision,
                 baseline->workload);
    page_paragraph(p,
                   "On %s. The seeds are fresh, and paired by the order of the data. The intervals "
                   "hold together with 95%% confidence. Speeds were measured side by side.",
                   baseline->device);
    const char *command_line = json_text_at(baseline->json, "command_line");
    page_paragraph(p, "The context is %.0f tokens, and the vocabulary %.0f%s%s.",
                   json_number_at(baseline->json, "length"),
                   json_number_at(json_object_get(baseline->json, "config"), "vocab"),
                   *command_line ? "; the tokenizer is " : "",
                   json_text_at(baseline->json, "tokenizer"));
    if (*command_line && p->format != AS_TEXT)
        page_paragraph(p, "The command: %s", command_line);
    add_summary(p, c);
    add_recipes(p, c);
    add_loss_charts(p, c);
    if (p->format == AS_HTML)
        page_paragraph(p, "A line is the mean of the seeds, and its band their range.");
    add_layers(p, c);
    add_rates(p, c);
}

static void add_scaling(page *p, const measurement_list *all)
{
    chart lines = {.kind = LINES,
                   .title = "Validation loss against compute",
                   .x_title = "FLOPs of training",
                   .y_title = "loss",
                   .logarithmic_x = true};
    bool has_sizes = false;
    LIST_EACH (m, *all) {
        has_sizes |= json_number_at(m->json, "size") > 0;
        chart_add_point(&lines, json_text_at(m->json, "typed"), json_number_at(m->json, "flops"),
                        loss_of(m->json));
    }
    if (has_sizes)
        page_chart(p, &lines);
    arena_free(&lines.memory);
}

void add_verdicts(page *p, const measurement_list *all)
{
    const measurement *baseline = all->items;
    LIST_EACH (m, *all) {
        baseline = is_baseline(m) ? m : baseline;
        if (m != baseline)
            say_verdict(p, m, baseline);
    }
    LIST_EACH (m, *all) {
        baseline = is_baseline(m) ? m : baseline;
        if (m != baseline)
            say_compute(p, m, baseline);
    }
    add_scaling(p, all);
    arena memory = {0};
    comparison size = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (!LIST_PUSH(&memory, size, &all->items[i])) {
            (void)FAIL_MEMORY(&p->error);
            break;
        }
        if (i + 1 == all->count || is_baseline(&all->items[i + 1])) {
            add_size(p, &size);
            size.count = 0;
        }
    }
    arena_free(&memory);
}
