// A note on disk of the method that is being tried, which outlives a crash. Its writer holds a lock
// on it, so a note that can be locked is one that a dead process left.
#pragma once

#include "base/file.h"

// The notes lie beside `file`. NULL if none can be written, which is no error.
FILE *trial_note_write(const char *file, const char *text);
void trial_note_clear(FILE *note);

// Takes away one note that a crash left. Empty if there is none.
path trial_note_take(const char *file);
