// A document of headings, paragraphs, tables and charts. Each format keeps what it can hold: CSV
// and LaTeX the tables, and SVG the first chart. A page remembers its first failure.
#pragma once

#include "report/chart.h"
#include "report/table.h"

typedef struct page {
    page_format format;
    FILE *stream;
    bool started, in_charts;
    size_t charts;
    const char *figures; // Optional: a folder that gets each chart as a file.
    tfvk_error error;
} page;

page page_begin(page_format format, FILE *stream, const char *title);
tfvk_status page_end(page *p, tfvk_error *err);

// All text is taken as text, never as markup.
PRINTF_LIKE(3) void page_heading(page *p, int level, const char *format, ...);
PRINTF_LIKE(2) void page_paragraph(page *p, const char *format, ...);

// What comes between these is hidden until the reader asks for it, where the format can do that.
void page_fold(page *p, const char *title);
void page_end_fold(page *p);

// The charts that follow start a row of their own.
void page_end_charts(page *p);

// These free what they are given. A chart with no marks is left out.
void page_table(page *p, table *t);
void page_chart(page *p, chart *c);
