#include "terminal.h"

#include <stdarg.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, MAX_LINE = 8192 };

static bool bar_is_shown;

void print_plain(FILE *stream, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fputc(*c < ' ' || *c == 127 ? '?' : *c, stream);
}

static void print_rest(FILE *stream, const char *format, va_list values)
{
    char line[MAX_LINE];
    vsnprintf(line, sizeof line, format, values);
    print_plain(stream, line);
    fputc('\n', stream);
}

void print_line(const char *title, const char *format, ...)
{
    printf("%-12s", title);
    va_list values;
    va_start(values, format);
    print_rest(stdout, format, values);
    va_end(values);
}

void complain(const char *severity, const char *format, ...)
{
    progress_clear();
    fflush(stdout);
    fprintf(stderr, "tfvk: %s: ", severity);
    va_list values;
    va_start(values, format);
    print_rest(stderr, format, values);
    va_end(values);
}

void progress_show(double share_done, double seconds_left, const char *status)
{
    static double last_shown;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if ((bar_is_shown && now - last_shown < 0.1) || !isatty(STDERR_FILENO))
        return;
    last_shown = now;
    fflush(stdout);
    fputs("\r[", stderr);
    for (int i = 0; i < BAR_WIDTH; i++)
        fputc(i < share_done * BAR_WIDTH ? '#' : '.', stderr);
    fprintf(stderr, "] %s", status);
    if (seconds_left > 0)
        fprintf(stderr, ", %ld:%02ld left", (long)seconds_left / 60, (long)seconds_left % 60);
    fputs("\033[K", stderr);
    bar_is_shown = true;
}

void progress_clear(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}
