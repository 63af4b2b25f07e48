#include "base/file.h"

#include "base/native.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/unfinished.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_PIPED_BYTES (4 * GIB)

path path_format(const char *format, ...)
{
    path out;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(out.text, sizeof out.text, format, arguments) >= (int)sizeof out.text)
        out.text[0] = '\0';
    va_end(arguments);
    return out;
}

const char *input_name(const char *typed)
{
    return strcmp(typed, "-") ? typed : STANDARD_INPUT;
}

// Stops early once it has more than `most`.
static bool read_to_end(int descriptor, uint64_t most, bytes *out)
{
    uint8_t *data = NULL;
    size_t size = 0;
    for (size_t capacity = 0;;) {
        if (size == capacity) {
            capacity = MIN(MAX(2 * capacity, 64 * KIB), most + 1);
            uint8_t *grown = realloc(data, capacity);
            if (!grown)
                break;
            data = grown;
        }
        const ssize_t got =
            size > most ? 0 : read(descriptor, data + size, (unsigned)MIN(capacity - size, GIB));
        if (got == 0) {
            *out = (bytes){data, size};
            return true;
        }
        if (got < 0 && errno != EINTR)
            break;
        size += got > 0 ? (size_t)got : 0;
    }
    free(data);
    return false;
}

static bool load(int descriptor, uint64_t most, input_file *out)
{
    out->mapped = map_file(descriptor, &out->content);
    return out->mapped || read_to_end(descriptor, MIN(most, MAX_PIPED_BYTES), &out->content);
}

tfvk_status file_open(const char *name, input_file *out, tfvk_error *err)
{
    return file_open_within(name, UINT64_MAX, out, err);
}

tfvk_status file_open_within(const char *name, uint64_t most_bytes, input_file *out,
                             tfvk_error *err)
{
    *out = (input_file){0};
    const int descriptor = open_to_read(name);
    const bool loaded = descriptor >= 0 && load(descriptor, most_bytes, out);
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (!loaded)
        return FAIL_INPUT(err, "cannot read %s: %s", name, strerror(cause));
    most_bytes = out->mapped ? most_bytes : MIN(most_bytes, MAX_PIPED_BYTES);
    if (out->content.size <= most_bytes)
        return TFVK_OK;
    file_close(out);
    return FAIL_INPUT(err, "cannot read %s: it is larger than the limit of %s", name,
                      text_bytes(most_bytes).text);
}

void file_close(input_file *file)
{
    if (file->mapped)
        unmap_file(file->content);
    else
        free((void *)file->content.data);
    *file = (input_file){0};
}

void file_release(const input_file *file, bytes part)
{
    if (file->mapped)
        release_pages(part);
}

tfvk_status cannot_write(const char *name, int cause, tfvk_error *err)
{
    const bool bad_name = cause == ENOENT || cause == ENOTDIR || cause == EISDIR;
    error_set(err, bad_name ? TFVK_ERR_INPUT : TFVK_ERR_SYSTEM, "cannot write %s: %s", name,
              strerror(cause));
    return bad_name ? TFVK_ERR_INPUT : TFVK_ERR_SYSTEM;
}

tfvk_status file_create(const char *name, output_file *out, tfvk_error *err)
{
    *out = (output_file){0};
    // Renaming would replace a link or a device itself, so follow the one and write to the other.
    out->target = real_path(name);
    const file_kind kind = facts_of(name).kind;
    const bool in_place = !*name || (kind != NO_FILE && kind != REGULAR_FILE);
    static atomic_uint made; // Two threads may write the same file.
    if (!in_place)
        out->temporary = path_format("%s.%ld-%u.partial", out->target.text, (long)getpid(), made++);
    out->stream = open_to_write(in_place ? name : out->temporary.text, false);
    if (!out->stream)
        return cannot_write(name, errno, err);
    out->ticket = in_place ? 0 : unfinished_list(out->temporary.text);
    return TFVK_OK;
}

bool is_attempt_at(const char *file, const char *target)
{
    int end = 0;
    if (strncmp(file, target, strlen(target)) == 0)
        sscanf(file + strlen(target), ".%*[0-9]-%*[0-9].partial%n", &end);
    return end > 0 && !file[strlen(target) + (size_t)end];
}

tfvk_status file_commit(output_file *file, tfvk_error *err)
{
    const bool in_place = !*file->temporary.text;
    bool done = fflush(file->stream) == 0 && !ferror(file->stream) &&
                (in_place || flush_to_disk(file->stream));
    int cause = errno;
    fclose(file->stream); // Windows cannot move an open file.
    file->stream = NULL;
    if (done && !in_place && !(done = move_path(file->temporary.text, file->target.text)))
        cause = errno;
    if (!done)
        unlink(file->temporary.text);
    unfinished_forget(file->ticket);
    return done ? TFVK_OK : cannot_write(file->target.text, cause, err);
}

void file_discard(output_file *file)
{
    if (!file->stream)
        return;
    fclose(file->stream);
    file->stream = NULL;
    unlink(file->temporary.text);
    unfinished_forget(file->ticket);
}

tfvk_status file_write(const char *name, bytes content, tfvk_error *err)
{
    output_file file;
    TRY(file_create(name, &file, err));
    fwrite(content.data, 1, content.size, file.stream);
    return file_commit(&file, err);
}

tfvk_status memory_file_finish(memory_file *file, tfvk_status status, char **text, tfvk_error *err)
{
    if (!(file->file && close_memory_file(file)) && status == TFVK_OK)
        status = FAIL_MEMORY(err);
    if (status != TFVK_OK)
        free(file->text);
    *text = status == TFVK_OK ? file->text : NULL;
    return status;
}
