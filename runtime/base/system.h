// What is particular to the operating system, other than files.
#pragma once

#include "base/file.h"

double clock_seconds(void); // Monotonic.
uint64_t host_memory_bytes(void);

enum { MAX_CORES = 256 };
size_t core_count(void);

// Calls work(context, i) once for each i below `count`, on as many threads as there are cores.
void for_each_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context);

// The folder above the one that holds this code: /usr for /usr/bin/tfvk or /usr/lib/libtfvk.so.
path install_prefix(void);

// Where this user's caches go, which may not exist yet. Empty if there is no such place.
path cache_folder(void);

// Numbers are read and written with a point on this thread, whatever locale the program has set,
// until what this returns is given back.
void *use_plain_locale(void);
void restore_locale(void *earlier);

// A shared object. Opening binds every symbol, so a missing one shows now and not mid-run.
tfvk_status library_open(const char *file, void **out, tfvk_error *err);
// Lets the libraries that it loads in turn see its symbols, as MPI needs.
tfvk_status library_open_globally(const char *file, void **out, tfvk_error *err);
const void *library_symbol(void *library, const char *name);
void library_close(void *library);
