#include "base/unfinished.h"

#include "base/file.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MAX_FILES = 32 };
enum { FREE, FILLING, LISTED };

static struct entry {
    atomic_int state;
    path file;
} entries[MAX_FILES];

int unfinished_list(const char *file)
{
    for (int i = 0; i < MAX_FILES; i++) {
        if (atomic_compare_exchange_strong(&entries[i].state, &(int){FREE}, FILLING)) {
            entries[i].file = path_format("%s", file);
            entries[i].state = LISTED;
            return i + 1;
        }
    }
    return 0;
}

void unfinished_forget(int ticket)
{
    if (ticket)
        entries[ticket - 1].state = FREE;
}

void unfinished_remove_all(void)
{
    for (int i = 0; i < MAX_FILES; i++)
        if (entries[i].state == LISTED)
            unlink(entries[i].file.text);
}
