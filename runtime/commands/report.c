#include "report/report.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/results.h"

#include <stdlib.h>

static tfvk_status read_all(const request *req, findings *all, tfvk_error *err)
{
    LIST_EACH (name, req->operands) {
        input_file file;
        TRY(file_open_within(*name, MAX_JSON_BYTES, &file, err));
        const tfvk_status status = findings_parse(all, file.content, err);
        file_close(&file);
        TRY_IN(status, err, "%s", *name);
    }
    return TFVK_OK;
}

static tfvk_status write_file(const findings *all, page_format format, const char *name,
                              tfvk_error *err)
{
    output_file file;
    TRY(file_create(name, &file, err));
    tfvk_status status = report_write(all, format, file.stream, err);
    if (status == TFVK_OK)
        status = file_commit(&file, err);
    file_discard(&file);
    return status;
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
            err, "--out %s: end its name in .html, .md, .csv, .svg or .txt, or give --format", out);
    return TFVK_OK;
}

static tfvk_status tell_page(const request *req, const findings *all, page_format format,
                             tfvk_error *err)
{
    char *text;
    TRY(report_text(all, format, &text, err));
    tell(req->listener, TFVK_EVENT_OUTPUT, bytes_of(text));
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
        status = write_file(&all, format, out, err);
    else if (status == TFVK_OK && req->as_text)
        status = tell_page(req, &all, format, err);
    if (!req->as_text)
        json_array_extend(req->results, all.results);
    findings_free(&all);
    return status;
}

static const option report_options[] = {
    {"out", "FILE", "a page (.html), Markdown (.md), a sheet (.csv) or the first chart (.svg)"},
    {"format", PAGE_FORMAT_NAMES, "in place of the one that --out implies (txt)"},
    {0},
};

const command report_command = {
    .name = "report",
    .summary = "Merges result files from any machines into tables and charts",
    .example = "tfvk report amd.json intel.json nvidia.json --out report.html",
    .groups = {{"Report", report_options}},
    .run = report,
    .operands = "FILE...",
};
