#include "base/folder.h"
#include "commands/commands.h"
#include "data/data_file.h"
#include "data/tasks/published.h"

enum { USUAL_DRAWN_ROWS = 100000, MAX_DRAWN_ROWS = 1000000 };

static tfvk_status read_task(const request *req, const char *file, pair_tables *out,
                             tfvk_error *err)
{
    const bool is_grammar = !strcmp(file_extension(file).text, "gr");
    uint32_t by_query = false;
    uint64_t rows = USUAL_DRAWN_ROWS;
    if (!is_grammar && strcmp(file_extension(file).text, "json") != 0)
        return FAIL_INPUT(err,
                          "%s is neither text2sql-data's .json nor passivization's .gr; tables "
                          "such as COGS and GLUE need no preparing",
                          file);
    if (option_text(req, is_grammar ? "split" : "rows"))
        return FAIL_INPUT(err, "--split is for a .json, and --rows for a .gr");
    TRY(option_choice(req, "split", "question|query", &by_query, err));
    TRY(option_integer(req, "rows", 1, MAX_DRAWN_ROWS, &rows, err));
    TRY(is_grammar ? draw_passivization(file, rows, out, err)
                   : read_text_to_sql(file, by_query, out, err));
    return out->rows[SPLIT_TRAIN] ? TFVK_OK : FAIL_INPUT(err, "%s has nothing to train on", file);
}

static tfvk_status write_tables(void *context, const char *folder, tfvk_error *err)
{
    const pair_tables *tables = context;
    for (split which = 0; which < SPLIT_COUNT; which++)
        if (tables->rows[which])
            TRY(file_write(
                path_format("%s/%s.tsv", folder, choice_name(SPLIT_NAMES, which).text).text,
                buffer_bytes(&tables->of[which]), err));
    return TFVK_OK;
}

static tfvk_status prepare(request *req, tfvk_error *err)
{
    static const char *const own_files[] = {"train.tsv", "valid.tsv", "test.tsv", "gen.tsv", NULL};
    TRY(require_option(req, "out", err));
    const char *folder = option_text(req, "out");
    if (folder_has_entries(folder))
        return FAIL_INPUT(err, "--out %s is not empty; name another", folder);
    pair_tables tables = {0};
    tfvk_status status = read_task(req, *req->operands.items, &tables, err);
    if (status == TFVK_OK)
        status = folder_replace(folder, own_files, write_tables, &tables, err);
    json_t *rows = json_object();
    for (split which = 0; which < SPLIT_COUNT; which++) {
        json_object_set_new(rows, choice_name(SPLIT_NAMES, which).text,
                            json_count(tables.rows[which]));
        buffer_free(&tables.of[which]);
    }
    json_array_append_new(req->results,
                          json_pack("{s:o, s:o}", "out", json_text(folder), "rows", rows));
    return status;
}

static const option prepare_options[] = {
    {"out", "DIR", "gets a TSV of pairs for each split"},
    {"split", "question|query", "of a .json: query trains on no query of the test (question)"},
    {"rows", "N", "of a .gr: the training pairs to draw from it (100,000)"},
    {0},
};

const command prepare_command = {
    .name = "prepare",
    .summary = "Turns GeoQuery or English passivization, as published, into a folder for --data",
    .example = "tfvk prepare text2sql-data/data/geography.json --out geoquery",
    .groups = {{"Folder", prepare_options}},
    .run = prepare,
    .operands = "FILE",
};
