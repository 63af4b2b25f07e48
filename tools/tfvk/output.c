#include "output.h"

#include "base/system.h"

#include <unistd.h>

enum { BAR_WIDTH = 24 };

static bool bar_is_shown;

void print_plain(FILE *stream, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fputc(*c < ' ' || *c == 127 ? '?' : *c, stream);
}

void print_line(const char *title, const char *text)
{
    printf("%-12s", title);
    print_plain(stdout, text);
    putchar('\n');
}

void complain(const char *severity, const char *format, ...)
{
    tfvk_error line;
    va_list values;
    va_start(values, format);
    error_set_list(&line, TFVK_OK, format, values);
    va_end(values);

    progress_clear();
    fflush(stdout);
    fprintf(stderr, "tfvk: %s: ", severity);
    print_plain(stderr, line.message);
    fputc('\n', stderr);
}

void set_estimate(json_t *object, const char *key, estimate e)
{
    json_object_set_new(object, key, json_number(e.value));
    json_object_set_new(object, text_format("%s_interval", key).text,
                        json_pack("[oo]", json_number(e.low), json_number(e.high)));
}

bool wants_json(const arguments *args)
{
    return argument_text(args, "json") != NULL;
}

json_t *results_json(const arguments *args, json_t *results)
{
    return json_pack("{s:s, s:i, s:s, s:o}", "tfvk", TFVK_VERSION, "format_version",
                     RESULTS_FORMAT_VERSION, "command", args->command->name, "results", results);
}

tfvk_status finish_results(const arguments *args, tfvk_status status, json_t *results,
                           tfvk_error *err)
{
    json_t *all = results_json(args, results);
    progress_clear();
    if (status == TFVK_OK && !all)
        return FAIL_MEMORY(err);
    if (status == TFVK_OK && wants_json(args))
        json_print(stdout, all);
    json_decref(all);
    return status;
}

void progress_show(double share_done, double seconds_left, const char *status)
{
    static double last_shown;
    if ((bar_is_shown && clock_seconds() - last_shown < 0.1) || !isatty(STDERR_FILENO))
        return;
    last_shown = clock_seconds();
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

void progress_estimate(double share_done, const char *status)
{
    static double started;
    if (share_done == 0)
        started = clock_seconds();
    progress_show(share_done,
                  share_done > 0 ? (clock_seconds() - started) * (1 - share_done) / share_done : 0,
                  status);
}

void progress_clear(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}
