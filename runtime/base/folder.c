#include "base/folder.h"

#include "base/numbers.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_folder(const char *name)
{
    return facts_of(name).kind == FOLDER;
}

bool is_pipe(const char *name)
{
    return facts_of(name).kind == PIPE;
}

static bool is_separator(char c)
{
    return c && strchr(PATH_SEPARATORS, c);
}

const char *own_name(const char *file)
{
    const char *name = file + strlen(file);
    while (name > file && !is_separator(name[-1]))
        name--;
    return name;
}

path folder_of(const char *file)
{
    const int length = (int)(own_name(file) - file);
    return length ? path_format("%.*s", MAX(length - 1, 1), file) : path_format(".");
}

path without_last_slashes(const char *name)
{
    path out = path_format("%s", name);
    for (size_t end = strlen(out.text); end > 1 && is_separator(out.text[end - 1]);)
        out.text[--end] = '\0';
    return out;
}

bool is_same_file(const char *a, const char *b)
{
    const file_facts first = facts_of(a), second = facts_of(b);
    return first.index && first.index == second.index && first.volume == second.volume;
}

tfvk_status refuse_overwriting(const char *flag, const char *output, const char *input,
                               tfvk_error *err)
{
    return output && is_same_file(output, input)
               ? FAIL_INPUT(err, "%s %s would replace the input %s; name another file", flag,
                            output, input)
               : TFVK_OK;
}

// A part that cannot be made, such as a network's server, is no fault if a later one is there.
tfvk_status folder_create(const char *name, tfvk_error *err)
{
    tfvk_status status = TFVK_OK;
    for (size_t end = 1; end <= strlen(name); end++) {
        if (name[end] && !is_separator(name[end]))
            continue;
        const path part = path_format("%.*s", (int)end, name);
        const int cause = make_folder(part.text) ? 0 : errno;
        if (is_folder(part.text))
            status = TFVK_OK;
        else if (status == TFVK_OK)
            status = cannot_write(part.text, cause == EEXIST ? ENOTDIR : cause, err);
    }
    return status;
}

static bool is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

bool folder_has_entries(const char *name)
{
    DIR *folder = opendir(name);
    const struct dirent *entry = NULL;
    while (folder && (entry = readdir(folder)) && !is_entry(entry))
        continue;
    if (folder)
        closedir(folder);
    return entry != NULL;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

tfvk_status folder_list(arena *memory, const char *folder, const char *suffix, name_list *paths,
                        tfvk_error *err)
{
    DIR *entries = opendir(folder);
    const size_t first = paths->count;
    bool listed = true;
    for (const struct dirent *entry; entries && listed && (entry = readdir(entries));)
        if (is_entry(entry) && text_ends_with(entry->d_name, suffix)) {
            const char *name = arena_format(memory, "%s/%s", folder, entry->d_name);
            listed = name && LIST_PUSH(memory, *paths, name);
        }
    if (entries)
        closedir(entries);
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, by_bytes);
    return listed ? TFVK_OK : FAIL_MEMORY(err);
}

// One of the files, or what is left of an attempt to write it.
static bool is_own(const char *file, const char *const *own)
{
    for (; *own; own++)
        if (!strcmp(file, *own) || is_attempt_at(file, *own))
            return true;
    return false;
}

// Removes a folder's own files and then the folder, after moving any others into `heir`.
static void dissolve(const char *folder, const char *const *own, const char *heir)
{
    arena memory = {0};
    name_list files = {0};
    tfvk_error ignored;
    folder_list(&memory, folder, "", &files, &ignored);
    LIST_EACH (file, files) {
        const char *name = own_name(*file);
        const path inherited = path_format("%s/%s", heir, name);
        if (is_own(name, own))
            unlink(*file);
        else if (!path_exists(inherited.text))
            move_path(*file, inherited.text);
    }
    rmdir(folder);
    arena_free(&memory);
}

// With links followed, and no slash at its end.
static path resolved(const char *name)
{
    return without_last_slashes(real_path(name).text);
}

// A hidden folder in which a replacement is prepared. Its mark proves that tfvk made it.
typedef struct workshop {
    path folder, mark, fresh, previous;
} workshop;

static workshop workshop_in(const char *parent, const char *name)
{
    const path folder = path_format("%s/.%s.tfvk", parent, name);
    return (workshop){folder, path_format("%s/made-by-tfvk", folder.text),
                      path_format("%s/new", folder.text), path_format("%s/old", folder.text)};
}

static workshop workshop_beside(const char *target)
{
    return workshop_in(folder_of(target).text, own_name(target));
}

// Takes up what an earlier replacement left, unless that is all there is of the target.
static tfvk_status workshop_open(const workshop *w, const char *const *own, const char *target,
                                 tfvk_error *err)
{
    if (!path_exists(w->mark.text)) {
        if (folder_has_entries(w->folder.text))
            return FAIL_INPUT(err, "%s is in the way, and tfvk did not make it", w->folder.text);
        TRY(folder_create(w->folder.text, err));
        FILE *mark = open_to_write(w->mark.text, false);
        if (!mark)
            return cannot_write(target, errno, err);
        fclose(mark);
    }
    dissolve(w->fresh.text, own, target);
    if (path_exists(target))
        dissolve(w->previous.text, own, target);
    return TFVK_OK;
}

static void workshop_close(const workshop *w, const char *const *own, const char *target)
{
    dissolve(w->fresh.text, own, target);
    if (path_exists(target))
        dissolve(w->previous.text, own, target);
    if (!path_exists(w->fresh.text) && !path_exists(w->previous.text) && unlink(w->mark.text) == 0)
        rmdir(w->folder.text);
}

path folder_current(const char *name)
{
    const workshop w = workshop_beside(resolved(name).text);
    return !path_exists(name) && path_exists(w.mark.text) && is_folder(w.previous.text)
               ? w.previous
               : path_format("%s", name);
}

void folder_remove(const char *name, const char *const *own)
{
    const path target = resolved(name);
    const workshop w = workshop_beside(target.text);
    if (!is_folder(folder_current(name).text) ||
        workshop_open(&w, own, target.text, &(tfvk_error){0}) != TFVK_OK)
        return;
    dissolve(w.previous.text, own, target.text);
    move_path(target.text, w.fresh.text); // At one stroke, so that no reader finds a part of it.
    workshop_close(&w, own, target.text);
}

static bool swap_in(const char *fresh, const char *target, const char *previous)
{
    if (exchange_paths(fresh, target))
        return true;
    return (!path_exists(target) || move_path(target, previous)) && move_path(fresh, target);
}

// All the files are written before the first is moved in.
static tfvk_status move_files_in(const char *fresh, const char *const *own, const char *name,
                                 tfvk_error *err)
{
    for (const char *const *file = own; *file; file++) {
        const path from = path_format("%s/%s", fresh, *file),
                   to = path_format("%s/%s", name, *file);
        if (!path_exists(from.text))
            unlink(to.text);
        else if (!move_path(from.text, to.text))
            return cannot_write(to.text, errno, err);
    }
    return TFVK_OK;
}

tfvk_status folder_replace(const char *name, const char *const *own, folder_writer write,
                           void *context, tfvk_error *err)
{
    const bool stays = is_same_file(name, ".");
    const path target = resolved(name);
    const workshop w = stays ? workshop_in(name, "here") : workshop_beside(target.text);
    if (!*name || !*w.mark.text || (path_exists(target.text) && !is_folder(target.text)))
        return cannot_write(name, ENOTDIR, err);
    TRY(workshop_open(&w, own, target.text, err));

    tfvk_status status = folder_create(w.fresh.text, err);
    if (status == TFVK_OK)
        status = write(context, w.fresh.text, err);
    flush_folder(w.fresh.text);
    if (status == TFVK_OK && stays)
        status = move_files_in(w.fresh.text, own, name, err);
    else if (status == TFVK_OK && !swap_in(w.fresh.text, target.text, w.previous.text))
        status = cannot_write(name, errno, err);
    flush_folder(folder_of(w.folder.text).text);
    workshop_close(&w, own, target.text);
    return status;
}
