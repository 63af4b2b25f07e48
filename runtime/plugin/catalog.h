// Finding and loading plugins.
#pragma once

#include "base/file.h"
#include "tfvk/plugin.h"

enum { MAX_BLOCK_OPTIONS = 32 };

typedef struct plugin {
    const char *path;
    void *library;
    tfvk_block block; // At this runtime's size, with options of this runtime's size.
} plugin;

// Zero is an empty catalog. Its plugins stay loaded until it is closed.
typedef struct catalog {
    LIST(plugin *) plugins;
    name_list problems; // For each file that was passed over, its path and the cause.
    arena memory;
} catalog;

// Loads the plugins beside the installed program, then those in TFVK_PLUGIN_PATH.
tfvk_status catalog_scan_usual_places(catalog *c, tfvk_error *err);
tfvk_status catalog_scan(catalog *c, const char *folder, tfvk_error *err);

// Loads one file. Its block takes the place of any with the same name.
tfvk_status catalog_load(catalog *c, const char *file, const plugin **out, tfvk_error *err);

// By name alone: this never loads anything.
tfvk_status catalog_find(const catalog *c, const char *name, const plugin **out, tfvk_error *err);
void catalog_close(catalog *c);

bool is_plain_name(const char *name); // As a block's or an option's must be.

// Copies a struct that begins with its own size, zeroing the fields that its author did not know.
// NULL gives all zeros.
void read_sized(void *to, size_t size, const void *from);
