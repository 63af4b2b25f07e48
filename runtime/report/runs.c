// The page of one run, from its log.
#include "report/cells.h"
#include "report/report.h"

#include <math.h>

const layer_statistic layer_statistics_shown[LAYER_STATISTIC_COUNT] = {
    {"output_rms", "Size of the output"},
    {"gradient_rms", "Size of the gradients"},
    {"update_ratio", "Updates against weights"},
    {"largest_score", "Largest attention score"},
};

enum { MOST_LAYERS_DRAWN = 8 };

// Of a gain for each head, the mean.
static double gain_value(const json_t *gain)
{
    double sum = 0;
    JSON_EACH (head, gain)
        sum += json_number_value(head) / (double)json_array_size(gain);
    return json_is_number(gain) ? json_number_value(gain) : sum;
}

void start_layer_table(table *t)
{
    table_column(t, "block", LEFT);
    table_column(t, "layer", RIGHT);
    ARRAY_EACH (shown, layer_statistics_shown, LAYER_STATISTIC_COUNT)
        table_column(t, shown->key, RIGHT);
    table_column(t, "gains", LEFT);
}

void add_layer_rows(table *t, const char *model, const json_t *layers)
{
    JSON_EACH (layer, layers) {
        table_cell(t, "%s", model);
        table_cell(t, "%zu", layer_index);
        ARRAY_EACH (shown, layer_statistics_shown, LAYER_STATISTIC_COUNT)
            number_cell(t, "%.3g", json_number_at(layer, shown->key));
        path gains = {""};
        const char *name;
        json_t *gain;
        json_object_foreach (json_object_get(layer, "gains"), name, gain)
            gains = path_format("%s%s%s=%.3g", gains.text, *gains.text ? " " : "", name,
                                gain_value(gain));
        table_cell(t, "%s", gains.text);
    }
}

static void add_points(chart *c, const char *series, const json_t *lines, const char *key)
{
    JSON_EACH (line, lines)
        chart_add_point(c, series, json_number_at(line, "step"),
                        exactly(json_number_at(line, key)));
}

static chart against_steps(const char *title, const char *y_title)
{
    return (chart){.kind = LINES, .title = title, .x_title = "steps", .y_title = y_title};
}

// Of a deep model, evenly spaced layers and the last.
static void add_layer_chart(page *p, const json_t *validations, const layer_statistic *shown)
{
    chart lines = against_steps(shown->title, shown->key);
    JSON_EACH (line, validations) {
        const size_t count = json_array_size(json_object_get(line, "layers"));
        JSON_EACH (layer, json_object_get(line, "layers"))
            if ((count - 1 - layer_index) % DIV_UP(count, MOST_LAYERS_DRAWN) == 0)
                chart_add_point(&lines, text_format("layer %zu", layer_index).text,
                                json_number_at(line, "step"),
                                exactly(json_number_at(layer, shown->key)));
    }
    page_chart(p, &lines);
}

static void add_gain_chart(page *p, const json_t *validations)
{
    chart lines = against_steps("Gains, as the mean of their sizes over the layers", "gain");
    JSON_EACH (line, validations) {
        const json_t *layers = json_object_get(line, "layers");
        const char *name;
        json_t *gain;
        json_object_foreach (json_object_get(json_array_get(layers, 0), "gains"), name, gain) {
            double sum = 0, count = 0;
            JSON_EACH (layer, layers) {
                const json_t *own = json_object_get(json_object_get(layer, "gains"), name);
                sum += fabs(gain_value(own));
                count += own != NULL;
            }
            chart_add_point(&lines, name, json_number_at(line, "step"), exactly(sum / count));
        }
    }
    page_chart(p, &lines);
}

void add_run(page *p, const json_t *log)
{
    const json_t *steps = json_object_get(log, "steps"),
                 *validations = json_object_get(log, "validations"),
                 *latest = json_array_get(validations, json_array_size(validations) - 1);
    page_heading(p, 2, "The run in %s", json_text_at(log, "run"));
    if (latest)
        page_paragraph(
            p, "At step %.0f, after %.0f seconds of training, its validation loss was %.4f%s.",
            json_number_at(latest, "step"), json_number_at(latest, "seconds"),
            json_number_at(latest, "valid_loss"),
            json_number_at(latest, "valid_perplexity") > 0
                ? text_format(", which is a perplexity of %.2f",
                              json_number_at(latest, "valid_perplexity"))
                      .text
                : "");
    else
        page_paragraph(p, "It has not been validated yet.");
    chart loss = against_steps("Loss", "loss"), rate = against_steps("Learning rate", "rate"),
          norm = against_steps("Norm of the gradients", "norm");
    add_points(&loss, "training", steps, "loss");
    add_points(&loss, "validation", validations, "valid_loss");
    add_points(&rate, "rate", steps, "lr");
    add_points(&norm, "before clipping", steps, "gradient_norm");
    chart perplexity = against_steps("Perplexity", "perplexity");
    add_points(&perplexity, "validation", validations, "valid_perplexity");
    page_chart(p, &loss);
    page_chart(p, &perplexity);
    page_chart(p, &rate);
    page_chart(p, &norm);
    ARRAY_EACH (shown, layer_statistics_shown, LAYER_STATISTIC_COUNT)
        add_layer_chart(p, validations, shown);
    add_gain_chart(p, validations);
    if (!json_object_get(latest, "layers"))
        return;
    table t = {0};
    start_layer_table(&t);
    add_layer_rows(&t, "", json_object_get(latest, "layers"));
    page_table(p, &t);
}

void add_run_sheet(page *p, const findings *all)
{
    static const char *const keys[] = {"step", "seconds", "valid_loss"};
    table t = {0};
    table_column(&t, "run", LEFT);
    ARRAY_EACH (key, keys, COUNT_OF(keys))
        table_column(&t, *key, RIGHT);
    LIST_EACH (log, all->logs) {
        JSON_EACH (line, json_object_get(*log, "validations")) {
            table_cell(&t, "%s", json_text_at(*log, "run"));
            ARRAY_EACH (key, keys, COUNT_OF(keys))
                number_cell(&t, "%.10g", json_number_at(line, *key));
        }
    }
    page_table(p, &t);
}
