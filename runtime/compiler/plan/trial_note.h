// A note on disk of the method that is being tried, which outlives a crash. Its writer holds a lock
// on it, so a note that can be locked is one that a dead process left.
#pragma once

#include "base/file.h"

// Zero is no note.
typedef struct trial_note {
    FILE *stream;
    int ticket; // Ctrl-C is no crash, so the note is listed as unfinished.
} trial_note;

// The notes lie beside `file`. It is no error if none can be written.
trial_note trial_note_write(const char *file, const char *text);
void trial_note_clear(trial_note note);

// Takes away one note that a crash left. Empty if there is none.
path trial_note_take(const char *file);
