#include "support/in_process.h"

#include "tfvk/tfvk.h"

enum { MAX_FLAGS = 32 };

path heard;

static bool hear(void *context, const tfvk_event *event)
{
    (void)context;
    if (event->kind == TFVK_EVENT_WARNING || event->kind == TFVK_EVENT_NOTE)
        heard = path_format("%s%s\n", heard.text, event->text);
    return true;
}

const json_t *run_in_process(const char *format, ...)
{
    static json_t *whole;
    char line[2048], *json;
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);

    const char *name = strtok(line, " ");
    tfvk_argument flags[MAX_FLAGS] = {{"device", getenv("TFVK_TEST_DEVICE")}};
    size_t count = flags[0].value != NULL;
    for (const char *word; count < MAX_FLAGS && (word = strtok(NULL, " "));) {
        if (strncmp(word, "--", 2) == 0)
            flags[count++] = (tfvk_argument){word + 2};
        else if (count)
            flags[count - 1].value = word;
    }
    heard = (path){""};
    ASSERT_OK(tfvk_command_run(TFVK_COMMAND(.name = name, .arguments = flags,
                                            .argument_count = count, .listener.hear = hear),
                               &json, &err));
    json_decref(whole);
    ASSERT_OK(json_parse_object(bytes_of(json), &whole, &err));
    tfvk_free(json);
    return value_at(whole, "results");
}
