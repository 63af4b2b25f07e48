// Text from a file or a plugin, written so that whatever reads the output takes it as text.
#pragma once

#include <stdbool.h>
#include <stdio.h>

void write_plain_text(FILE *stream, const char *text); // With nothing that a terminal acts on.
void write_html_text(FILE *stream, const char *text);  // For SVG and attributes too.
void write_markdown_text(FILE *stream, const char *text);
void write_latex_text(FILE *stream, const char *text, bool is_number);
void write_csv_cell(FILE *stream, const char *text, bool is_number);

int text_width(const char *text); // In characters.
