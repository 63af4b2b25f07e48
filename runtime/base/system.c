#include "base/system.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

uint64_t host_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

size_t core_count(void)
{
    return (size_t)MIN(MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), MAX_CORES);
}

typedef struct shared_work {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} shared_work;

static void *take_work(void *argument)
{
    shared_work *all = argument;
    for (size_t index; (index = atomic_fetch_add(&all->next, 1)) < all->count;)
        all->work(all->context, index);
    return NULL;
}

void for_each_in_parallel(size_t count, void (*work)(void *context, size_t index), void *context)
{
    enum { MAX_HELPERS = MAX_CORES - 1 };
    shared_work all = {.work = work, .context = context, .count = count};
    pthread_t helpers[MAX_HELPERS];
    size_t started = 0;
    while (started + 1 < MIN(core_count(), count) &&
           pthread_create(&helpers[started], NULL, take_work, &all) == 0)
        started++;
    take_work(&all);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

// The file that is mapped there. /proc/self/exe would name a loader that started the program.
static path file_at(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    path line, found = {""};
    while (maps && !*found.text && fgets(line.text, sizeof line.text, maps)) {
        char *after_start;
        const uintmax_t start = strtoumax(line.text, &after_start, 16);
        const char *name = strchr(line.text, '/');
        if (name && start <= address && address < strtoumax(after_start + 1, NULL, 16))
            found = path_format("%.*s", (int)strcspn(name, "\n"), name);
    }
    if (maps)
        fclose(maps);
    return found;
}

path install_prefix(void)
{
    path prefix = file_at((uintptr_t)file_at);
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix.text, '/');
        if (slash)
            *slash = '\0';
    }
    return prefix;
}

path cache_folder(void)
{
    const char *own = getenv("TFVK_CACHE_DIR");
    const char *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (own)
        return path_format("%s", own);
    if (shared && *shared == '/')
        return path_format("%s/tfvk", shared);
    return home && *home ? path_format("%s/.cache/tfvk", home) : (path){""};
}

void *use_plain_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    return plain ? uselocale(plain) : NULL;
}

void restore_locale(void *earlier)
{
    if (earlier)
        freelocale(uselocale(earlier));
}

static tfvk_status open_as(int visibility, const char *file, void **out, tfvk_error *err)
{
    // Without a slash, dlopen would search the system's library folders.
    const path name = path_format("%s%s", strchr(file, '/') ? "" : "./", file);
    *out = *name.text ? dlopen(name.text, RTLD_NOW | visibility) : NULL;
    if (*out)
        return TFVK_OK;

    const char *cause = *name.text ? dlerror() : "the path is too long";
    const size_t length = strlen(name.text);
    if (strncmp(cause, name.text, length) == 0 && strncmp(cause + length, ": ", 2) == 0)
        cause += length + 2;
    return FAIL_INPUT(err, "%s", cause);
}

tfvk_status library_open(const char *file, void **out, tfvk_error *err)
{
    return open_as(RTLD_LOCAL, file, out, err);
}

tfvk_status library_open_globally(const char *file, void **out, tfvk_error *err)
{
    return open_as(RTLD_GLOBAL, file, out, err);
}

const void *library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

void library_close(void *library)
{
    if (library)
        dlclose(library);
}
