// The commands that give text: generate, export, fill, tokenize, and those that end in a report.
#include "printers.h"

#include <string.h>

static tfvk_status print_speed(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    const json_t *result = json_array_get(results, json_array_size(results) - 1),
                 *device = json_object_get(result, "device");
    if (!result) // A chat with no turns.
        return TFVK_OK;
    putchar('\n');
    complain("note", "%zu tokens at %.1f tokens/s, on %s (%s)",
             json_array_size(json_object_get(result, "ids")),
             number_at(result, "tokens_per_second"), text_at(device, "name"),
             text_at(device, "type"));
    return TFVK_OK;
}

const printer generate_printer = {.command = "generate", .end = print_speed, .streams = true};
const printer tokenize_printer = {.command = "tokenize", .streams = true};
const printer report_printer = {.command = "report", .streams = true};

static tfvk_status print_exported(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    const json_t *result = json_array_get(results, 0);
    if (strcmp(text_at(result, "model_type"), "peft") == 0)
        printf("Wrote %s, an adapter in %s, for peft's from_pretrained.\n", text_at(result, "out"),
               text_at(result, "dtype"));
    else if (strcmp(text_at(result, "model_type"), "tfvk") == 0)
        printf("Wrote %s, a model in %s with its own code, for transformers' from_pretrained with "
               "trust_remote_code=True.\n",
               text_at(result, "out"), text_at(result, "dtype"));
    else
        printf("Wrote %s, a %s model in %s, for transformers' from_pretrained.\n",
               text_at(result, "out"), text_at(result, "model_type"), text_at(result, "dtype"));
    return TFVK_OK;
}

const printer export_printer = {.command = "export", .end = print_exported};

static tfvk_status print_prepared(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    const json_t *result = json_array_get(results, 0);
    const char *name;
    json_t *rows;
    json_object_foreach (json_object_get(result, "rows"), name, rows)
        if (json_number_value(rows) > 0)
            print_line(name, "%s pairs, in %s/%s.tsv", count_words(json_number_value(rows)).text,
                       text_at(result, "out"), name);
    return TFVK_OK;
}

const printer prepare_printer = {.command = "prepare", .end = print_prepared};

static tfvk_status print_candidates(printing *p, json_t *results, tfvk_error *err)
{
    (void)p;
    grid g = {0};
    number_column(&g, "mask");
    text_column(&g, "token");
    number_column(&g, "probability");
    EACH_ITEM (mask, results) {
        EACH_ITEM (candidate, json_object_get(mask, "candidates")) {
            if (candidate_index)
                skip_cell(&g);
            else
                add_cell(&g, "%zu", mask_index + 1);
            add_cell(&g, "%s", text_at(candidate, "token"));
            add_cell(&g, "%.1f%%", 100 * number_at(candidate, "probability"));
        }
    }
    return print_grid(&g, "txt", err);
}

const printer fill_printer = {.command = "fill", .end = print_candidates};

static tfvk_status print_report(printing *p, json_t *results, tfvk_error *err)
{
    (void)results;
    char *text;
    if (tfvk_format_report(p->json, "txt", &text, err) != TFVK_OK)
        return err->status;
    fputs(text, stdout);
    tfvk_free(text);
    return TFVK_OK;
}

const printer bench_printer = {.command = "bench", .end = print_report};

static tfvk_status print_sweep(printing *p, json_t *results, tfvk_error *err)
{
    const char *folder = flag_value(p->line, "out");
    if (print_report(p, results, err) != TFVK_OK)
        return err->status;
    printf("\nFor the charts: tfvk report %s/sweep.json --out sweep.html\n",
           folder ? folder : "sweep");
    return TFVK_OK;
}

const printer sweep_printer = {.command = "sweep", .end = print_sweep, .saves_work = true};

static tfvk_status print_comparison(printing *p, json_t *results, tfvk_error *err)
{
    const char *folder = flag_value(p->line, "out");
    if (print_report(p, results, err) != TFVK_OK)
        return err->status;
    printf("\nThe charts are in %s/compare.html, and for a paper in figures/ and compare.tex "
           "beside it.\n",
           folder ? folder : "compare");
    return TFVK_OK;
}

const printer compare_printer = {.command = "compare", .end = print_comparison, .saves_work = true};
