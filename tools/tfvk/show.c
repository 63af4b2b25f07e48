#include "show.h"

#include "console.h"
#include "printers.h"

#include <string.h>
#include <unistd.h>

static const printer *const printers[] = {
    &run_printer,     &bench_printer,   &report_printer,   &new_printer,     &check_printer,
    &compare_printer, &train_printer,   &sweep_printer,    &eval_printer,    &generate_printer,
    &fill_printer,    &export_printer,  &tokenize_printer, &prepare_printer, &params_printer,
    &blocks_printer,  &devices_printer, &tune_printer,     &kernels_printer,
};

typedef struct show {
    printer printer;
    printing printing;
    tfvk_error failure; // Of printing an event.
} show;

// A model may write anything, and a terminal must not act on it.
static void print_output(const char *text, size_t size)
{
    const bool on_terminal = isatty(STDOUT_FILENO);
    for (const unsigned char *c = (const unsigned char *)text; size > 0; size--, c++)
        putchar(on_terminal && *c < ' ' && *c != '\n' && *c != '\t' ? '?' : *c);
    fflush(stdout);
}

static void print_event(show *s, print_function print, const tfvk_event *event)
{
    if (!print)
        return;
    if (event->kind != TFVK_EVENT_STEP) // Most steps print nothing.
        progress_clear();
    json_t *value = json_loads(event->text, 0, NULL);
    print(&s->printing, value, &s->failure);
    json_decref(value);
    fflush(stdout);
}

static bool hear(void *context, const tfvk_event *event)
{
    show *s = context;
    const printer *p = &s->printer;
    switch (event->kind) {
    case TFVK_EVENT_PROGRESS:
        if (!p->streams)
            progress_show(event->share_done, event->seconds_left, event->text);
        break;
    case TFVK_EVENT_WARNING:
    case TFVK_EVENT_NOTE:
        complain(event->kind == TFVK_EVENT_NOTE ? "note" : "warning", "%s", event->text);
        break;
    case TFVK_EVENT_OUTPUT:
        if (p->streams)
            print_output(event->text, event->size);
        break;
    case TFVK_EVENT_START:
        if (p->saves_work)
            catch_interrupts();
        print_event(s, p->start, event);
        break;
    case TFVK_EVENT_STEP:
        print_event(s, p->step, event);
        break;
    case TFVK_EVENT_VALIDATION:
        print_event(s, p->validation, event);
        break;
    case TFVK_EVENT_RESULT:
        print_event(s, p->result, event);
        break;
    }
    return !was_interrupted();
}

static tfvk_status print_json(printing *p, json_t *results, tfvk_error *err)
{
    (void)results, (void)err;
    puts(p->json);
    return TFVK_OK;
}

// A command of a newer library has no table here, and shows its JSON.
static printer printer_for(const char *command, bool as_json)
{
    for (size_t i = 0; i < sizeof printers / sizeof *printers; i++)
        if (strcmp(printers[i]->command, command) == 0)
            return as_json ? (printer){.end = print_json, .saves_work = printers[i]->saves_work}
                           : *printers[i];
    return (printer){.end = print_json};
}

static void print_end(show *s, const char *json)
{
    json_t *all = s->printer.end == print_json ? NULL : json_loads(json, 0, NULL);
    s->printing.json = json;
    s->printer.end(&s->printing, json_object_get(all, "results"), &s->failure);
    json_decref(all);
}

tfvk_status run_and_show(const char *command, const command_line *line, extensions added,
                         tfvk_error *err)
{
    show s = {.printer = printer_for(command, line->json), .printing.line = line};
    const tfvk_command_desc *desc =
        TFVK_COMMAND(.flags =
                         TFVK_COMMAND_NAME_FLAGS | (s.printer.streams ? TFVK_COMMAND_AS_TEXT : 0),
                     .name = command, .arguments = line->arguments, .argument_count = line->count,
                     .listener = {.hear = hear, .context = &s}, .loader = added.loader,
                     .renderer = added.renderer);
    char *json;
    const tfvk_status status = tfvk_command_run(desc, &json, err);
    progress_clear();
    if (json && s.printer.end)
        print_end(&s, json);
    tfvk_free(json);
    if (status != TFVK_OK)
        return status;
    *err = s.failure;
    return err->status;
}
