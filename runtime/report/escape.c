#include "report/escape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_control(char c)
{
    return (unsigned char)c < ' ' || c == 127;
}

void write_plain_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        fputc(is_control(*text) ? '?' : *text, stream);
}

void write_html_text(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(is_control(*text) ? ' ' : *text, stream);
    }
}

// Addresses turn into links unasked, and an underscore is markup only at the edge of a word.
static bool is_markup(const char *text, const char *c)
{
    if (*c == '_')
        return c == text || !isalnum((unsigned char)c[-1]) || !isalnum((unsigned char)c[1]);
    return strchr("\\`*[]|~#$!@", *c) || !strncmp(c, "://", 3) ||
           (c - text >= 3 && !strncmp(c - 3, "www.", 4));
}

void write_markdown_text(FILE *stream, const char *text)
{
    for (const char *c = text; *c; c++) {
        if (strchr("&<>", *c))
            fputs(*c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;", stream);
        else
            fprintf(stream, is_markup(text, c) ? "\\%c" : "%c", is_control(*c) ? ' ' : *c);
    }
}

// A bracket or a star that starts a row would be read as an option of the line break before it.
void write_latex_text(FILE *stream, const char *text, bool is_number)
{
    for (; *text; text++) {
        if (strchr("#$%&_{}", *text))
            fprintf(stream, "\\%c", *text);
        else if (strchr("\\^~", *text))
            fprintf(stream, "\\text%s{}",
                    *text == '^'   ? "asciicircum"
                    : *text == '~' ? "asciitilde"
                                   : "backslash");
        else if (strchr("<>|", *text) || (is_number && *text == '-'))
            fprintf(stream, "$%c$", *text);
        else
            fprintf(stream, strchr("[*", *text) ? "{%c}" : "%c", is_control(*text) ? ' ' : *text);
    }
}

void write_csv_cell(FILE *stream, const char *text, bool is_number)
{
    // Where a semicolon or a tab separates cells, a formula could start after one.
    const bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    const char first = text[strspn(text, " \t\r\n")];
    if (quoted)
        fputc('"', stream);
    if (!is_number && first && strchr("=+-@", first))
        fputc('\'', stream);
    for (; *text; text++)
        fprintf(stream, *text == '"' ? "\"%c" : "%c", is_control(*text) ? ' ' : *text);
    if (quoted)
        fputc('"', stream);
}

int text_width(const char *text)
{
    int characters = 0;
    for (; *text; text++)
        characters += (*text & 0xc0) != 0x80;
    return characters;
}
