// Whole files in, whole files out.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

#include <stdint.h>
#include <stdio.h>

typedef struct path {
    char text[4096];
} path;

// A path that is too long comes out empty, which every call refuses.
PRINTF_LIKE(1) path path_format(const char *format, ...);

#define STANDARD_INPUT "/dev/stdin" // On every system.

// STANDARD_INPUT for "-", and any other name as it is.
const char *input_name(const char *typed);

// Zero is a closed file.
typedef struct input_file {
    bytes content;
    bool mapped;
} input_file;

// Maps a regular file, and reads anything else (a pipe, say) to its end.
tfvk_status file_open(const char *name, input_file *out, tfvk_error *err);
tfvk_status file_open_within(const char *name, uint64_t most_bytes, input_file *out,
                             tfvk_error *err);
void file_close(input_file *file);

// Lets go of the memory that holds a part of a mapped file. It is read again if it is needed.
void file_release(const input_file *file, bytes part);

// Writes beside the target and renames at the end, so that a reader sees the old file or the new
// one, whole, whatever happens in between.
typedef struct output_file {
    FILE *stream;
    path target, temporary;
    int ticket; // Of the temporary file, as unfinished.
} output_file;

tfvk_status file_create(const char *name, output_file *out, tfvk_error *err);
tfvk_status file_commit(output_file *file, tfvk_error *err); // Reports failed writes too.
void file_discard(output_file *file);                        // Does nothing after a commit.
bool is_attempt_at(const char *file,
                   const char *target); // A temporary file's name, by its target's.
tfvk_status file_write(const char *name, bytes content, tfvk_error *err);

// A stream whose text is kept. open_memory_file starts it.
typedef struct memory_file {
    FILE *file;
    char *text;
    size_t size;
} memory_file;

// Closes it, even if it failed to open. If all went well, gives the text, for the caller to free.
tfvk_status memory_file_finish(memory_file *file, tfvk_status status, char **text, tfvk_error *err);

// The status and message for a write that failed with this errno.
tfvk_status cannot_write(const char *name, int cause, tfvk_error *err);

typedef LIST(const char *) name_list;
