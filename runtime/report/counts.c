// The table and the chart of `tfvk params`.
#include "report/cells.h"
#include "report/report.h"

void add_counts(page *p, const findings *all)
{
    if (!all->counts.count)
        return;
    static const char *const keys[] = {"config.layers", "config.d_model", "config.heads",
                                       "config.d_ff",   "parameters",     "embedding_parameters"};
    static const char *const titles[] = {"layers", "d_model",    "heads",
                                         "d_ff",   "parameters", "in embeddings"};
    chart lines = {.kind = LINES,
                   .title = "Parameters against layers",
                   .x_title = "layers",
                   .y_title = "parameters",
                   .from_zero = true};
    table t = {0};
    table_column(&t, "block", LEFT);
    ARRAY_EACH (title, titles, COUNT_OF(titles))
        table_column(&t, *title, RIGHT);
    LIST_EACH (each, all->counts) {
        const json_t *config = json_object_get(*each, "config");
        table_cell(&t, "%s", json_text_at(*each, "spec"));
        ARRAY_EACH (key, keys, COUNT_OF(keys)) {
            const double count = json_number_value(json_at_path(*each, *key));
            if (p->format == AS_CSV)
                number_cell(&t, "%.0f", count);
            else
                count_cell(&t, count);
        }
        json_t *others = json_copy(json_object_get(*each, "varied"));
        json_object_del(others, "layers");
        json_object_del(others, "d_model");
        chart_add_point(
            &lines,
            path_format("%s, %.0f wide%s%s", json_text_at(*each, "block"),
                        json_number_at(config, "d_model"), json_object_size(others) ? ", " : "",
                        settings_summary(others).text)
                .text,
            json_number_at(config, "layers"), exactly(json_number_at(*each, "parameters")));
        json_decref(others);
    }
    page_heading(p, 2, "Parameters");
    sort_marks(&lines);
    page_chart(p, &lines);
    page_table(p, &t);
}
