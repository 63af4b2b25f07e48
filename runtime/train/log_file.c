#include "train/log_file.h"

#include "base/folder.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

tfvk_status log_open(const char *folder, log_file *out, tfvk_error *err)
{
    *out = (log_file){.name = path_format("%s/log.jsonl", folder)};
    TRY(folder_create(folder, err));
    if (!(out->stream = fopen(out->name.text, "ae")))
        return cannot_write(out->name.text, errno, err);
    if (flock(fileno(out->stream), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL_INPUT(err, "another tfvk is training into %s", folder);
    return TFVK_OK;
}

void log_close(log_file *log)
{
    if (log->stream)
        fclose(log->stream);
    log->stream = NULL;
}

tfvk_status log_cut(log_file *log, uint64_t size, tfvk_error *err)
{
    if (log->stream && fseeko(log->stream, 0, SEEK_END) == 0 && ftello(log->stream) > (off_t)size &&
        ftruncate(fileno(log->stream), (off_t)size) != 0)
        return cannot_write(log->name.text, errno, err);
    return TFVK_OK;
}

tfvk_status log_append(log_file *log, json_t *line, uint64_t *size, tfvk_error *err)
{
    const bool written =
        !log->stream || (json_dumpf(line, log->stream, JSON_REAL_PRECISION(9)) == 0 &&
                         fputc('\n', log->stream) != EOF && fflush(log->stream) == 0);
    const int cause = errno;
    json_decref(line);
    if (!written)
        return cannot_write(log->name.text, cause, err);
    *size = log->stream ? (uint64_t)lseek(fileno(log->stream), 0, SEEK_END) : 0;
    return TFVK_OK;
}
