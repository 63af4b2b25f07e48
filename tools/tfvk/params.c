#include "commands.h"
#include "model/network.h"
#include "output.h"
#include "report/table.h"
#include "subjects.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static json_t *params_json(const subject *s)
{
    const blueprint *b = s->blueprint;
    json_t *layers = json_array();
    for (uint32_t layer = 1; layer <= layer_count(&b->settings); layer++)
        json_array_append_new(layers, json_count(blueprint_layer_total(b, layer)));
    json_t *tensors = json_array();
    LIST_EACH (p, b->parameters) {
        json_t *shape = json_array();
        for (uint32_t i = 0; i < p->shape.rank; i++)
            json_array_append_new(shape, json_count(p->shape.dims[i]));
        json_array_append_new(tensors,
                              json_pack("{s:s, s:o, s:o}", "name", p->name, "shape", shape,
                                        "parameters", json_count(shape_elements(p->shape))));
    }
    json_t *result = subject_json(s);
    json_object_set_new(result, "embedding_parameters", json_count(blueprint_embedding_total(b)));
    json_object_set_new(result, "layer_parameters", layers);
    json_object_set_new(result, "tensors", tensors);
    return result;
}

// The main sizes always have a column, and the other settings where the rows differ in them.
static bool has_column(const subjects *set, const setting *which)
{
    bool shown =
        strstr(" d_model layers heads d_head d_ff ", text_format(" %s ", which->name).text) != NULL;
    const label first = setting_text(which, &set->list.items[0].blueprint->settings);
    LIST_EACH (s, set->list)
        shown |= strcmp(setting_text(which, &s->blueprint->settings).text, first.text) != 0;
    return shown;
}

static void total_cell(table *t, uint64_t count, bool csv)
{
    table_cell(t, "%s", csv ? text_format("%" PRIu64, count).text : text_count(count).text);
}

static void add_totals(table *t, const subject *s, bool csv)
{
    const blueprint *b = s->blueprint;
    uint64_t in_layers = 0;
    LIST_EACH (p, b->parameters)
        in_layers += p->layer ? shape_elements(p->shape) : 0;
    total_cell(t, blueprint_layer_total(b, layer_count(&b->settings)), csv);
    total_cell(t, in_layers, csv);
    total_cell(t, blueprint_embedding_total(b), csv);
    total_cell(t, b->total, csv);
    if (isnan(subject_saved(s)))
        table_cell(t, "%s", "");
    else
        table_cell(t, csv ? "%.6f" : "%.2f%%", subject_saved(s) * (csv ? 1 : 100));
}

static void fill_summary(table *t, const subjects *set, bool csv)
{
    static const char *const totals[][2] = {{"last layer", "last_layer_parameters"},
                                            {"all layers", "all_layer_parameters"},
                                            {"embeddings", "embedding_parameters"},
                                            {"parameters", "parameters"},
                                            {"saved", "saved"}};
    bool shown[SETTING_COUNT];
    table_column(t, "block", LEFT);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if ((shown[i] = has_column(set, &all_settings[i])))
            table_column(t, all_settings[i].name, RIGHT);
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++)
        table_column(t, totals[i][csv], RIGHT);

    LIST_EACH (s, set->list) {
        table_cell(t, "%s", s->title);
        for (size_t i = 0; i < SETTING_COUNT; i++)
            if (shown[i])
                table_cell(t, "%s", setting_text(&all_settings[i], &s->blueprint->settings).text);
        add_totals(t, s, csv);
    }
}

static void fill_tensors(table *t, const subjects *set, bool csv)
{
    table_column(t, "block", LEFT);
    table_column(t, "tensor", LEFT);
    table_column(t, "shape", LEFT);
    table_column(t, "parameters", RIGHT);
    LIST_EACH (s, set->list) {
        LIST_EACH (p, s->blueprint->parameters) {
            table_cell(t, "%s", s->title);
            table_cell(t, "%s", p->name);
            table_cell(t, "%s", shape_text(p->shape).text);
            total_cell(t, shape_elements(p->shape), csv);
        }
    }
}

static tfvk_status print_table(const arguments *args, const subjects *set, tfvk_error *err)
{
    const bool csv = argument_text(args, "csv") != NULL;
    table t = {0};
    (argument_text(args, "tensors") ? fill_tensors : fill_summary)(&t, set, csv);
    if (csv)
        return table_write(&t, AS_CSV, stdout, err);
    TRY(table_print(&t, err));
    const char *gap = "\n";
    LIST_EACH (s, set->list) {
        if (!*s->blueprint->note)
            continue;
        printf("%s%s: ", gap, s->blueprint->block.plugin->block.name);
        print_plain(stdout, s->blueprint->note);
        putchar('\n');
        gap = "";
    }
    return TFVK_OK;
}

static tfvk_status count_parameters(const arguments *args, tfvk_error *err)
{
    if (wants_json(args) && argument_text(args, "csv"))
        return FAIL_INPUT(err, "give --json or --csv, not both");
    subjects set;
    tfvk_status status =
        subjects_resolve(args, (subject_defaults){"gpt2", .all_blocks = true}, &set, err);
    json_t *results = json_array();
    if (status == TFVK_OK && wants_json(args)) {
        LIST_EACH (s, set.list)
            json_array_append_new(results, params_json(s));
    } else if (status == TFVK_OK) {
        status = print_table(args, &set, err);
    }
    subjects_close(&set);
    return finish_results(args, status, results, err);
}

static const flag table_flags[] = {
    {"tensors", NULL, "a row for each tensor"},
    {"csv", NULL, "print the table as CSV"},
    {0},
};

const command params_command = {
    "params",
    "Counts parameters, with no device; by default of every block, at preset gpt2",
    "tfvk params --block standard --layers 1..12 --d-model 512,1024 --heads 8",
    {MODEL_FLAG_GROUPS, {"Table", table_flags}},
    count_parameters,
};
