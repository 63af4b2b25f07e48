// A document of headings, paragraphs, tables and charts. Each format keeps what it can hold: CSV
// the tables, and SVG the first chart. A page remembers its first failure.
#pragma once

#include "report/chart.h"
#include "report/table.h"

typedef struct page {
    page_format format;
    FILE *stream;
    bool started, in_charts;
    size_t charts;
    tfvk_error error;
} page;

page page_begin(page_format format, FILE *stream, const char *title);
tfvk_status page_end(page *p, tfvk_error *err);

// All text is taken as text, never as markup.
PRINTF_LIKE(3) void page_heading(page *p, int level, const char *format, ...);
PRINTF_LIKE(2) void page_paragraph(page *p, const char *format, ...);

// These free what they are given. A chart with no marks is left out.
void page_table(page *p, table *t);
void page_chart(page *p, chart *c);
