// Files in this user's cache folder. They hold code that drivers trust, so each lies behind a
// checksum. It is only a cache: failing to read or write one is no error.
#pragma once

#include "base/file.h"

path cache_path(const char *name); // Empty if this user has no cache folder.

typedef struct cache_entry {
    bytes data;
    input_file file;
} cache_entry;

// False if the file is missing, damaged or past 256 MiB. Close it either way.
bool cache_open(const char *file, cache_entry *out);
void cache_close(cache_entry *entry);

void cache_save(const char *file, bytes data); // Makes its folder too.
