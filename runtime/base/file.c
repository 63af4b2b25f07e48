#include "base/file.h"

#include "base/numbers.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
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
        const ssize_t got = size > most ? 0 : read(descriptor, data + size, capacity - size);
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
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data != MAP_FAILED) {
            *out = (input_file){.content = {data, (size_t)status.st_size}, .mapped = true};
            return true;
        }
    }
    return read_to_end(descriptor, MIN(most, MAX_PIPED_BYTES), &out->content);
}

tfvk_status file_open(const char *name, input_file *out, tfvk_error *err)
{
    return file_open_within(name, UINT64_MAX, out, err);
}

tfvk_status file_open_within(const char *name, uint64_t most_bytes, input_file *out,
                             tfvk_error *err)
{
    *out = (input_file){0};
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC);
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
        munmap((void *)file->content.data, file->content.size);
    else
        free((void *)file->content.data);
    *file = (input_file){0};
}

void file_release(const input_file *file, bytes part)
{
    const size_t into_page = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
    if (file->mapped)
        madvise((void *)(part.data - into_page), part.size + into_page, MADV_DONTNEED);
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
    if (!realpath(name, out->target.text))
        out->target = path_format("%s", name);
    struct stat status;
    const bool in_place = !*name || (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
    static atomic_uint made; // Two threads may write the same file.
    if (!in_place)
        out->temporary = path_format("%s.%ld-%u.partial", out->target.text, (long)getpid(), made++);
    out->stream = fopen(in_place ? name : out->temporary.text, "wbe");
    return out->stream ? TFVK_OK : cannot_write(name, errno, err);
}

tfvk_status file_commit(output_file *file, tfvk_error *err)
{
    const bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    const bool done = written && (!*file->temporary.text ||
                                  (fsync(fileno(file->stream)) == 0 &&
                                   rename(file->temporary.text, file->target.text) == 0));
    const int cause = errno;
    file_discard(file);
    return done ? TFVK_OK : cannot_write(file->target.text, cause, err);
}

void file_discard(output_file *file)
{
    if (!file->stream)
        return;
    fclose(file->stream);
    file->stream = NULL;
    unlink(file->temporary.text);
}

tfvk_status file_write(const char *name, bytes content, tfvk_error *err)
{
    output_file file;
    TRY(file_create(name, &file, err));
    fwrite(content.data, 1, content.size, file.stream);
    return file_commit(&file, err);
}

tfvk_status close_text_stream(FILE *stream, tfvk_status status, char **text, tfvk_error *err)
{
    const bool failed = !stream || ferror(stream);
    if (((stream && fclose(stream) != 0) || failed) && status == TFVK_OK)
        status = FAIL_MEMORY(err);
    if (status != TFVK_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}
