#include "job/provenance.h"

#include "base/folder.h"
#include "base/system.h"
#include "io/encoding.h"

#include <stdlib.h>
#include <time.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:=/"

static void write_word(FILE *out, const char *word)
{
    const bool is_plain = *word && !word[strspn(word, PLAIN_CHARACTERS)];
    fputs(is_plain ? " " : " '", out);
    for (; *word; word++)
        fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputs(is_plain ? "" : "'", out);
}

// A file's folder often has its owner's name, so it is left out.
json_t *command_line_json(const request *req)
{
    memory_file line;
    char *text;
    if (open_memory_file(&line)) {
        fprintf(line.file, "tfvk %s", req->command->name);
        ARRAY_EACH (a, req->given.items, req->typed_count) {
            fprintf(line.file, " --%s", a->name);
            if (is_choice(a->name, "block|model|weights|out|trace|data|pretrain|score|tokenizer"))
                write_word(line.file, own_name(without_last_slashes(a->value).text));
            else if (*a->value)
                write_word(line.file, a->value);
        }
    }
    memory_file_finish(&line, TFVK_OK, &text, &(tfvk_error){0});
    json_t *value = text ? json_text(text) : json_null();
    free(text);
    return value;
}

static json_t *text_or_null(const char *text)
{
    const bytes trimmed = bytes_trimmed(bytes_of(text ? text : ""));
    return trimmed.size ? json_bytes(trimmed) : json_null();
}

json_t *provenance_json(const request *req)
{
    label date = {""};
    const time_t now = time(NULL);
    strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
    return json_pack("{s:s, s:o, s:{s:o, s:o, s:o}, s:o, s:o}", "date", date.text, "command_line",
                     command_line_json(req), "system", "os", text_or_null(system_name().text),
                     "cpu", text_or_null(processor_name().text), "threads",
                     json_count(processor_count()), "commit", text_or_null(TFVK_COMMIT), "label",
                     text_or_null(option_text(req, "label")));
}
