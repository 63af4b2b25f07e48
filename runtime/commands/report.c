#include "report/report.h"
#include "base/folder.h"
#include "commands/commands.h"
#include "job/results.h"
#include "train/log_file.h"

#include <stdlib.h>

static tfvk_status read_file(const request *req, const char *name, findings *all, tfvk_error *err)
{
    input_file file;
    TRY(refuse_overwriting("--out", option_text(req, "out"), name, err));
    TRY(file_open_within(input_name(name), MAX_JSON_BYTES, &file, err));
    const tfvk_status status = findings_parse(all, file.content, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name);
    return TFVK_OK;
}

static tfvk_status read_run(const request *req, const char *folder, findings *all, tfvk_error *err)
{
    json_t *log;
    TRY(refuse_overwriting("--out", option_text(req, "out"),
                           path_format("%s/log.jsonl", folder).text, err));
    tfvk_status status = log_read(folder, &log, err);
    json_object_set_new(log, "run", json_text(folder));
    json_t *results = json_pack("[o?]", log), *file = results_json(req, results);
    if (status == TFVK_OK)
        status = findings_add(all, file, err);
    json_decref(file);
    json_decref(results);
    return status;
}

static tfvk_status read_folder(const request *req, const char *folder, findings *all,
                               tfvk_error *err)
{
    static const char *const names[] = {"compare.json", "sweep.json"};
    if (path_exists(path_format("%s/log.jsonl", folder).text))
        return read_run(req, folder, all, err);
    size_t found = 0;
    ARRAY_EACH (name, names, COUNT_OF(names)) {
        const path file = path_format("%s/%s", folder, *name);
        found += path_exists(file.text);
        TRY(path_exists(file.text) ? read_file(req, file.text, all, err) : TFVK_OK);
    }
    return found ? TFVK_OK
                 : FAIL_INPUT(err,
                              "%s holds no run, and no sweep or comparison that has finished; each "
                              "folder in a sweep's runs/ is a run",
                              folder);
}

static tfvk_status read_all(const request *req, findings *all, tfvk_error *err)
{
    LIST_EACH (name, req->operands)
        TRY(is_folder(*name) ? read_folder(req, *name, all, err) : read_file(req, *name, all, err));
    return TFVK_OK;
}

static tfvk_status choose_format(const request *req, uint32_t *format, tfvk_error *err)
{
    const char *out = option_text(req, "out");
    if (!out || option_text(req, "format"))
        return option_choice(req, "format", PAGE_FORMAT_NAMES, format, err);
    const char *dot = strrchr(out, '.');
    if (parse_choice(text_lowered(dot ? dot + 1 : "").text, PAGE_FORMAT_NAMES, format, err) !=
        TFVK_OK)
        return FAIL_INPUT(
            err, "--out %s: end its name in .html, .md, .csv, .tex, .svg or .txt, or give --format",
            out);
    return TFVK_OK;
}

static tfvk_status tell_page(const request *req, findings *all, page_format format, tfvk_error *err)
{
    char *text;
    TRY(report_text(all, format, &text, err));
    tell_event(req->listener, TFVK_EVENT_OUTPUT, bytes_of(text));
    free(text);
    return TFVK_OK;
}

static tfvk_status report(request *req, tfvk_error *err)
{
    const char *out = option_text(req, "out");
    uint32_t format = AS_TEXT;
    TRY(choose_format(req, &format, err));
    findings all = {0};
    tfvk_status status = read_all(req, &all, err);
    if (status == TFVK_OK && out)
        status = report_save(&all, format, out, err);
    else if (status == TFVK_OK && req->as_text)
        status = tell_page(req, &all, format, err);
    if (status == TFVK_OK && option_text(req, "figures"))
        status = report_figures(&all, option_text(req, "figures"), err);
    if (!req->as_text)
        json_array_extend(req->results, all.results);
    findings_free(&all);
    return status;
}

static const option report_options[] = {
    {"out", "FILE",
     "a page (.html), Markdown (.md), a sheet (.csv), tables (.tex) or the first chart (.svg)"},
    {"figures", "DIR", "also gets each chart as SVG"},
    {"format", PAGE_FORMAT_NAMES, "in place of the one that --out implies (txt)"},
    {0},
};

const command report_command = {
    .name = "report",
    .summary = "Makes tables and charts of result files from any machines, or of a run's folder",
    .example = "tfvk report amd.json intel.json nvidia.json --out report.html",
    .groups = {{"Report", report_options}},
    .run = report,
    .operands = "FILE...",
};
