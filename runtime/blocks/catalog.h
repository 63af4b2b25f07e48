// Finding and loading plugins.
#pragma once

#include "base/file.h"
#include "base/sized.h"
#include "tfvk/family.h"

#include <stdatomic.h>

enum { MAX_BLOCK_OPTIONS = 32 };

typedef struct plugin {
    const char *path;
    void *library;              // NULL for a block from a loader.
    tfvk_block block;           // At this runtime's size, with options of this runtime's size.
    LIST(tfvk_family) families; // Likewise, with no string NULL.
    atomic_size_t *holders;     // The catalog and the blueprints that hold it.
    arena memory;
} plugin;

void plugin_hold(const plugin *p);
void plugin_release(const plugin *p); // The last user unloads it. Both do nothing with NULL.

tfvk_status plugin_import_families(plugin *p, tfvk_error *err);

// Whether the block is named after a model type. Such blocks are left out of "all blocks", and give
// way to a user's of the same name.
bool plugin_is_family(const plugin *p);

// Zero is an empty catalog.
typedef struct catalog {
    tfvk_loader loader; // Optional.
    LIST(plugin *) plugins;
    name_list problems; // For each file that was passed over, its path and the cause.
    arena memory;
} catalog;

// Loads the plugins beside the installed program, then those in TFVK_PLUGIN_PATH.
tfvk_status catalog_scan_usual_places(catalog *c, tfvk_error *err);
tfvk_status catalog_scan(catalog *c, const char *folder, tfvk_error *err);

// Loads one file. Its block takes the place of any with the same name.
tfvk_status catalog_load(catalog *c, const char *file, const plugin **out, tfvk_error *err);

// A name or a path that the user gave: the loader's block, a file, or one that is loaded already.
tfvk_status catalog_resolve(catalog *c, const char *name, const plugin **out, tfvk_error *err);

// By name alone: this never loads anything.
path examples_folder(void);

// The first also looks among the examples, and loads one that it finds.
tfvk_status catalog_find_any(catalog *c, const char *name, const plugin **out, tfvk_error *err);
tfvk_status catalog_find(const catalog *c, const char *name, const plugin **out, tfvk_error *err);
void catalog_close(catalog *c);

bool is_plain_name(const char *name); // As a block's or an option's must be.
