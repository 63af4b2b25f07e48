#include "report/page.h"

#include "base/file.h"
#include "base/text.h"
#include "report/escape.h"

#include <ctype.h>

static const char html_head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--page:#fff;--text:#1f2328;--rule:#d1d9e0}\n"
    "@media (prefers-color-scheme:dark){:root{--page:#0d1117;--text:#e6edf3;--rule:#3d444d}}\n"
    "body{background:var(--page);color:var(--text);font:15px/1.5 "
    "system-ui,sans-serif;max-width:90rem;margin:0 auto;padding:.5rem .75rem 2rem}\n"
    "h1,h2,h3,p{overflow-wrap:anywhere}p{max-width:48rem}h2{margin-top:2.5rem;font-size:1.25rem}h3{"
    "font-size:1rem}\n"
    ".table{overflow-x:auto;margin:1rem 0}\n"
    "table{border-collapse:collapse;font-size:.875rem;font-variant-numeric:tabular-nums}\n"
    "th,td{border-bottom:1px solid var(--rule);padding:.3rem "
    ".6rem;text-align:left}\n"
    "td{min-width:7rem}.number{text-align:right}td.number{min-width:0;white-space:nowrap}\n"
    "td:first-child{min-width:9rem}summary{cursor:pointer;margin:1rem 0}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(22rem,100%),1fr));"
    "gap:.75rem;align-items:start;margin:1rem 0}\n"
    ".chart{display:block;width:100%;max-width:34rem;"
    "box-sizing:border-box;border:1px solid var(--rule);border-radius:6px}\n"
    "@media "
    "print{body{font-size:10pt;max-width:none}.table{overflow:visible}table{font-size:8pt}td,td:"
    "first-child{min-width:0}"
    ".charts{grid-template-columns:1fr 1fr}.chart,tr{break-inside:avoid}h2,h3{break-after:avoid}}\n"
    "</style>\n";

void page_end_charts(page *p)
{
    if (p->in_charts)
        fputs("</div>\n", p->stream);
    p->in_charts = false;
}

static void start_block(page *p)
{
    page_end_charts(p);
    if (p->started && p->format != AS_HTML && p->format != AS_SVG)
        fputc('\n', p->stream);
    p->started = true;
}

static void write_element(FILE *stream, const char *tag, const char *text)
{
    fprintf(stream, "<%s>", tag);
    write_html_text(stream, text);
    fprintf(stream, "</%s>\n", tag);
}

// Level 0 is a paragraph.
static void write_block(page *p, int level, const char *format, va_list values)
{
    if (p->format == AS_CSV || p->format == AS_SVG)
        return;
    arena memory = {0};
    const char *text = arena_format_list(&memory, format, values);
    start_block(p);
    if (!text) {
        (void)FAIL_MEMORY(&p->error);
    } else if (p->format == AS_HTML) {
        write_element(p->stream, level ? text_format("h%d", level).text : "p", text);
    } else {
        fputs(p->format == AS_LATEX ? "% " : "", p->stream);
        if (p->format == AS_MARKDOWN && level)
            fprintf(p->stream, "%.*s ", level, "###");
        (p->format == AS_MARKDOWN ? write_markdown_text : write_plain_text)(p->stream, text);
        fputc('\n', p->stream);
    }
    arena_free(&memory);
}

void page_heading(page *p, int level, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_block(p, level, format, values);
    va_end(values);
}

void page_paragraph(page *p, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_block(p, 0, format, values);
    va_end(values);
}

page page_begin(page_format format, FILE *stream, const char *title)
{
    page p = {.format = format, .stream = stream};
    if (format == AS_HTML) {
        fputs(html_head, stream);
        write_element(stream, "title", title);
    }
    if (format != AS_TEXT)
        page_heading(&p, 1, "%s", title);
    return p;
}

void page_fold(page *p, const char *title)
{
    if (p->format != AS_HTML && p->format != AS_MARKDOWN)
        return;
    start_block(p);
    fputs("<details>\n", p->stream);
    write_element(p->stream, "summary", title);
}

void page_end_fold(page *p)
{
    if (p->format != AS_HTML && p->format != AS_MARKDOWN)
        return;
    start_block(p);
    fputs("</details>\n", p->stream);
}

void page_table(page *p, table *t)
{
    start_block(p);
    table_write(t, p->format, p->stream, &p->error);
}

static tfvk_status save_figure(page *p, const chart *c, tfvk_error *err)
{
    label name = text_lowered(c->title);
    for (char *letter = name.text; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '-';
    output_file file;
    TRY(file_create(path_format("%s/%02zu-%s.svg", p->figures, ++p->charts, name.text).text, &file,
                    err));
    chart_draw(c, file.stream);
    return file_commit(&file, err);
}

void page_chart(page *p, chart *c)
{
    if (c->out_of_memory) {
        (void)FAIL_MEMORY(&p->error);
    } else if (p->figures && c->marks.count) {
        save_figure(p, c, &p->error);
    } else if (c->marks.count &&
               (p->format == AS_HTML || (p->format == AS_SVG && p->charts == 0))) {
        if (p->format == AS_HTML && !p->in_charts)
            fputs("<div class=\"charts\">\n", p->stream);
        p->in_charts = p->format == AS_HTML;
        p->charts++;
        chart_draw(c, p->stream);
    }
    arena_free(&c->memory);
}

tfvk_status page_end(page *p, tfvk_error *err)
{
    page_end_charts(p);
    if (p->format == AS_HTML)
        fputs("</html>\n", p->stream);
    if (p->format == AS_SVG && p->charts == 0)
        return FAIL_INPUT(err, "no result has anything to draw");
    if (p->error.status != TFVK_OK)
        *err = p->error;
    return p->error.status;
}
