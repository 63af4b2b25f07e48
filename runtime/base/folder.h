// Folders, and replacing one as a whole.
#pragma once

#include "base/native.h"

bool is_folder(const char *name);
bool folder_has_entries(const char *name);
path folder_of(const char *file);       // "." for a bare name.
const char *own_name(const char *file); // What follows its folder.
path without_last_slashes(const char *name);
bool is_pipe(const char *name);
bool is_same_file(const char *a, const char *b); // Under any names.

// Fails if the file that `flag` names as an output is the input.
tfvk_status refuse_overwriting(const char *flag, const char *output, const char *input,
                               tfvk_error *err);

tfvk_status folder_create(const char *name, tfvk_error *err); // And its parents.

// Appends the paths in a folder that end in `suffix`, sorted. A missing folder has none.
tfvk_status folder_list(arena *memory, const char *folder, const char *suffix, name_list *paths,
                        tfvk_error *err);

typedef tfvk_status (*folder_writer)(void *context, const char *folder, tfvk_error *err);

// Fills a hidden folder beside `name`, and swaps the two, so that a reader finds all the old files
// or all the new, whatever happens in between. `own` lists, up to a NULL, the files that such a
// folder may have; any others in the old one are carried over. The working directory must stay
// where it is, so its files are replaced one by one.
tfvk_status folder_replace(const char *name, const char *const *own, folder_writer write,
                           void *context, tfvk_error *err);

// Any other files wait for the next folder_replace, which carries them over.
void folder_remove(const char *name, const char *const *own);

// `name`; or, on a file system that cannot swap, where a replacement that was cut short left it.
path folder_current(const char *name);
