#include "report/report.h"
#include "base/text.h"
#include "commands.h"
#include "output.h"

#include <string.h>

static tfvk_status read_all(const arguments *args, findings *all, tfvk_error *err)
{
    LIST_EACH (name, args->operands) {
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

static tfvk_status choose_format(const arguments *args, uint32_t *format, tfvk_error *err)
{
    const char *out = argument_text(args, "out");
    if (!out || argument_text(args, "format"))
        return argument_choice(args, "format", PAGE_FORMAT_NAMES, format, err);
    const char *dot = strrchr(out, '.');
    if (parse_choice(text_lowered(dot ? dot + 1 : "").text, PAGE_FORMAT_NAMES, format, err) !=
        TFVK_OK)
        return FAIL_INPUT(
            err, "--out %s: end its name in .html, .md, .csv, .svg or .txt, or give --format", out);
    return TFVK_OK;
}

static tfvk_status report(const arguments *args, tfvk_error *err)
{
    const char *out = argument_text(args, "out");
    uint32_t format = AS_TEXT;
    TRY(choose_format(args, &format, err));
    findings all = {0};
    tfvk_status status = read_all(args, &all, err);
    if (status == TFVK_OK && out)
        status = write_file(&all, format, out, err);
    else if (status == TFVK_OK && !wants_json(args))
        status = report_write(&all, format, stdout, err);
    status = finish_results(args, status, json_incref(all.results), err);
    findings_free(&all);
    return status;
}

static const flag report_flags[] = {
    {"out", "FILE", "a page (.html), Markdown (.md), a sheet (.csv) or the first chart (.svg)"},
    {"format", PAGE_FORMAT_NAMES, "in place of the one that --out implies (txt)"},
    {0},
};

const command report_command = {
    "report",
    "Merges result files from any machines into tables and charts",
    "tfvk report amd.json intel.json nvidia.json --out report.html",
    {{"Report", report_flags}},
    report,
    .operands = "FILE...",
};
