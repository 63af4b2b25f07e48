// A model in words, and the commands that count and list: params, blocks and new.
#include "printers.h"

#include <math.h>
#include <string.h>

static void print_parameters(const json_t *result)
{
    const double own = number_at(result, "parameters"),
                 standard = number_at(result, "standard_parameters");
    printf("parameters  %s", count_words(own).text);
    if (!isnan(standard) && own != standard)
        printf(", %s %s (%.1f%%) against standard's %s", own < standard ? "saving" : "adding",
               count_words(fabs(own - standard)).text, 100 * fabs(number_at(result, "saved")),
               count_words(standard).text);
    putchar('\n');
    if (is_set(result, "note"))
        print_line("", "%s", text_at(result, "note"));
}

void print_model(const json_t *result)
{
    const json_t *config = json_object_get(result, "config"),
                 *device = json_object_get(result, "device");
    print_line("block", "%s", text_at(result, "spec"));
    print_line("model", "%s%.0f layers, %.0f wide, %.0f heads of %.0f, d_ff %.0f, vocabulary %s",
               strcmp(text_at(config, "task"), "seq2seq") ? "" : "2 stacks of ",
               number_at(config, "layers"), number_at(config, "d_model"),
               number_at(config, "heads"), number_at(config, "d_head"), number_at(config, "d_ff"),
               count_words(number_at(config, "vocab")).text);
    print_parameters(result);
    print_line("device", "%s, %s, %s", text_at(device, "name"), text_at(device, "type"),
               text_at(device, "driver"));
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

// The main sizes always have a column, and the other settings where the rows differ in them.
static json_t *shown_settings(const json_t *results)
{
    static const char *const sizes[] = {"d_model", "layers", "heads", "d_head", "d_ff", NULL};
    static const char *const not_settings[] = {"block", "options", NULL};
    json_t *shown = json_array(), *first;
    const char *name;
    json_object_foreach (json_object_get(json_array_get(results, 0), "config"), name, first) {
        bool differs = false;
        EACH_ITEM (result, results)
            differs |= !json_equal(first, json_object_get(json_object_get(result, "config"), name));
        if (is_one_of(name, sizes) || (differs && !is_one_of(name, not_settings)))
            json_array_append_new(shown, json_string(name));
    }
    return shown;
}

static void count_cell(grid *g, double count, bool csv)
{
    if (csv)
        add_cell(g, "%.0f", count);
    else
        add_cell(g, "%s", count_words(count).text);
}

static void add_totals(grid *g, const json_t *result, bool csv)
{
    double last = 0, all = 0;
    EACH_ITEM (layer, json_object_get(result, "layer_parameters"))
        all += last = json_number_value(layer);
    count_cell(g, last, csv);
    count_cell(g, all, csv);
    count_cell(g, number_at(result, "embedding_parameters"), csv);
    count_cell(g, number_at(result, "parameters"), csv);
    if (is_set(result, "saved"))
        add_cell(g, csv ? "%.6f" : "%.2f%%", number_at(result, "saved") * (csv ? 1 : 100));
    else
        skip_cell(g);
}

static void fill_summary(grid *g, const json_t *results, bool csv)
{
    static const char *const totals[][2] = {{"last layer", "last_layer_parameters"},
                                            {"all layers", "all_layer_parameters"},
                                            {"embeddings", "embedding_parameters"},
                                            {"parameters", "parameters"},
                                            {"saved", "saved"}};
    json_t *shown = shown_settings(results);
    text_column(g, "block");
    EACH_ITEM (name, shown)
        number_column(g, json_string_value(name));
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++)
        number_column(g, totals[i][csv]);
    EACH_ITEM (result, results) {
        const json_t *config = json_object_get(result, "config");
        add_cell(g, "%s", text_at(result, "spec"));
        EACH_ITEM (name, shown)
            add_cell(g, "%s", value_words(json_object_get(config, json_string_value(name))).text);
        add_totals(g, result, csv);
    }
    json_decref(shown);
}

static words shape_words(const json_t *shape)
{
    words out = {"["};
    EACH_ITEM (size, shape) {
        const size_t used = strlen(out.text);
        snprintf(out.text + used, sizeof out.text - used, "%.0f%s", json_number_value(size),
                 size_index + 1 < json_array_size(shape) ? ", " : "]");
    }
    return out;
}

static void fill_tensors(grid *g, const json_t *results, bool csv)
{
    text_column(g, "block");
    text_column(g, "tensor");
    text_column(g, "shape");
    number_column(g, "parameters");
    EACH_ITEM (result, results) {
        EACH_ITEM (tensor, json_object_get(result, "tensors")) {
            add_cell(g, "%s", text_at(result, "spec"));
            add_cell(g, "%s", text_at(tensor, "name"));
            add_cell(g, "%s", shape_words(json_object_get(tensor, "shape")).text);
            count_cell(g, number_at(tensor, "parameters"), csv);
        }
    }
}

static tfvk_status print_params(printing *p, json_t *results, tfvk_error *err)
{
    grid g = {0};
    (p->line->tensors ? fill_tensors : fill_summary)(&g, results, p->line->csv);
    const tfvk_status status = print_grid(&g, p->line->csv ? "csv" : "txt", err);
    const char *gap = "\n";
    EACH_ITEM (result, results) {
        if (p->line->csv || !is_set(result, "note"))
            continue;
        printf("%s%s: ", gap, text_at(result, "block"));
        print_plain(stdout, text_at(result, "note"));
        putchar('\n');
        gap = "";
    }
    return status;
}

const printer params_printer = {.command = "params", .end = print_params};

// The families share most of their options.
static bool was_listed(const json_t *blocks, size_t before, const json_t *option)
{
    for (size_t i = 0; i < before; i++)
        EACH_ITEM (other, json_object_get(json_array_get(blocks, i), "options"))
            if (json_equal(other, option))
                return true;
    return false;
}

static tfvk_status print_options(const json_t *blocks, size_t index, tfvk_error *err)
{
    const json_t *options = json_object_get(json_array_get(blocks, index), "options");
    size_t repeated = 0;
    EACH_ITEM (option, options)
        if (was_listed(blocks, index, option))
            printf("%s %s", repeated++ ? "," : "  as above:", text_at(option, "name"));
    if (repeated)
        putchar('\n');
    if (repeated == json_array_size(options))
        return TFVK_OK;
    grid g = {0};
    text_column(&g, "  option");
    text_column(&g, "default");
    text_column(&g, "");
    EACH_ITEM (option, options) {
        if (was_listed(blocks, index, option))
            continue;
        add_cell(&g, "  %s=%s", text_at(option, "name"), text_at(option, "takes"));
        add_cell(&g, "%s", text_at(option, "default"));
        add_cell(&g, "%s", text_at(option, "help"));
    }
    return print_grid(&g, "txt", err);
}

static tfvk_status print_blocks(printing *p, json_t *results, tfvk_error *err)
{
    (void)p;
    EACH_ITEM (block, results) {
        printf("%s%s: ", block_index ? "\n" : "", text_at(block, "name"));
        print_plain(stdout, text_at(block, "help"));
        fputs("\n  ", stdout);
        print_plain(stdout, text_at(block, "path"));
        EACH_ITEM (type, json_object_get(block, "model_types")) {
            fputs(type_index ? ", " : "\n  reads and exports Hugging Face's ", stdout);
            print_plain(stdout, json_string_value(type));
        }
        putchar('\n');
        if (print_options(results, block_index, err) != TFVK_OK)
            return err->status;
    }
    return TFVK_OK;
}

const printer blocks_printer = {.command = "blocks", .end = print_blocks};

// As one word of a shell's command.
static void print_path(const char *before, const char *path, const char *after)
{
    const char *quote = strpbrk(path, " \t&;()*?$\"'`<>|#!\\[]{}~") ? "'" : "";
    printf("%s%s", before, quote);
    for (; *path; path++)
        printf(*path == '\'' ? "'\\''" : "%c", *path);
    printf("%s%s", quote, after);
}

static tfvk_status print_new(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    const json_t *project = json_array_get(results, 0);
    const char *folder = text_at(project, "folder"), *plugin = text_at(project, "plugin");
    if (*folder) {
        printf("The block is in %s/%s.c. To build, check and time it:\n\n", folder,
               text_at(project, "name"));
        print_path("  cmake -S ", folder, "");
        print_path(" -B ", folder, "/build");
        print_path(" && cmake --build ", folder, "/build\n");
    } else {
        printf("The block is in %s. To check and time it:\n\n", plugin);
    }
    print_path("  tfvk check --block ", plugin, "\n");
    print_path("  tfvk bench --block standard --block ", plugin, "\n");
    return TFVK_OK;
}

const printer new_printer = {.command = "new", .end = print_new};
