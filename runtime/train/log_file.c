#include "train/log_file.h"

#include "base/folder.h"
#include "io/encoding.h"
#include "train/event_file.h"

#include <errno.h>
#include <unistd.h>

tfvk_status log_open(const char *folder, log_file *out, tfvk_error *err)
{
    *out = (log_file){.name = path_format("%s/log.jsonl", folder)};
    TRY(folder_create(folder, err));
    if (!(out->stream = open_to_write(out->name.text, true)))
        return cannot_write(out->name.text, errno, err);
    if (!lock_file(out->stream))
        return FAIL_INPUT(err, "another tfvk is training into %s", folder);
    return TFVK_OK;
}

void log_close(log_file *log)
{
    if (log->stream)
        fclose(log->stream);
    if (log->events)
        fclose(log->events);
    log->stream = log->events = NULL;
}

tfvk_status log_scores(log_file *log, uint64_t step, const char *group, json_t *scores,
                       tfvk_error *err)
{
    const bool written = !log->events || (event_file_append(log->events, step, group, scores) &&
                                          fflush(log->events) == 0);
    const int cause = errno;
    json_decref(scores);
    return written ? TFVK_OK : cannot_write(folder_of(log->name.text).text, cause, err);
}

// Takes over the line.
static tfvk_status add_events(log_file *log, json_t *line, tfvk_error *err)
{
    return log_scores(log, (uint64_t)json_integer_value(json_object_get(line, "step")),
                      json_object_get(line, "valid_loss") ? "valid" : "train", line, err);
}

static tfvk_status replay(log_file *log, tfvk_error *err)
{
    input_file file;
    TRY(file_open(log->name.text, &file, err));
    tfvk_status status = TFVK_OK;
    json_t *line;
    for (bytes rest = file.content; rest.size && status == TFVK_OK;)
        if (json_parse_object(take_until(&rest, '\n'), &line, &(tfvk_error){0}) == TFVK_OK)
            status = add_events(log, line, err);
    file_close(&file);
    return status;
}

tfvk_status log_cut(log_file *log, uint64_t size, tfvk_error *err)
{
    if (log->stream && fseeko(log->stream, 0, SEEK_END) == 0 && ftello(log->stream) > (off_t)size &&
        ftruncate(fileno(log->stream), (off_t)size) != 0)
        return cannot_write(log->name.text, errno, err);
    TRY(event_file_create(folder_of(log->name.text).text, &log->events, err));
    return size ? replay(log, err) : TFVK_OK;
}

tfvk_status log_append(log_file *log, json_t *line, uint64_t *size, tfvk_error *err)
{
    const bool written =
        !log->stream || (json_dumpf(line, log->stream, JSON_REAL_PRECISION(9)) == 0 &&
                         fputc('\n', log->stream) != EOF && fflush(log->stream) == 0);
    const int cause = errno;
    if (!written) {
        json_decref(line);
        return cannot_write(log->name.text, cause, err);
    }
    TRY(add_events(log, line, err));
    *size = log->stream ? (uint64_t)lseek(fileno(log->stream), 0, SEEK_END) : 0;
    return TFVK_OK;
}

// A last line with no end is still being written.
static tfvk_status read_lines(bytes text, json_t *log, tfvk_error *err)
{
    enum { MOST_STEPS = 500 };
    const size_t count = count_lines(text), stride = count / MOST_STEPS + 1;
    for (size_t i = 0; i < count; i++) {
        json_t *line;
        TRY_IN(json_parse_object(take_until(&text, '\n'), &line, err), err, "line %zu", i + 1);
        if (json_object_get(line, "valid_loss"))
            json_array_append(json_object_get(log, "validations"), line);
        else if (i % stride == 0)
            json_array_append(json_object_get(log, "steps"), line);
        json_decref(line);
    }
    return TFVK_OK;
}

tfvk_status log_read(const char *folder, json_t **out, tfvk_error *err)
{
    const path name = path_format("%s/log.jsonl", folder);
    input_file file;
    *out = NULL;
    TRY(file_open_within(name.text, 16 * GIB, &file, err));
    *out = json_pack("{s:[], s:[]}", "steps", "validations");
    const tfvk_status status = read_lines(file.content, *out, err);
    file_close(&file);
    TRY_IN(status, err, "%s", name.text);
    return TFVK_OK;
}
