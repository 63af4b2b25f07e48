#include "compiler/plan/trial_note.h"

#include "base/native.h"
#include "base/unfinished.h"

#include <unistd.h>

enum { MAX_NOTES = 64 }; // One for each process that is trying something on the device.

static path note_name(const char *file, int index)
{
    return path_format("%s.trying-%d", file, index);
}

static FILE *open_locked(const char *name)
{
    FILE *note = open_to_write(name, true);
    if (!note || lock_file(note))
        return note;
    fclose(note);
    return NULL;
}

trial_note trial_note_write(const char *file, const char *text)
{
    for (int i = 0; *file && i < MAX_NOTES; i++) {
        const path name = note_name(file, i);
        FILE *stream = facts_of(name.text).size ? NULL : open_locked(name.text);
        if (stream) {
            const trial_note note = {stream, unfinished_list(name.text)};
            fputs(text, stream);
            fflush(stream);
            flush_to_disk(stream); // A crash of the driver may take the machine with it.
            return note;
        }
    }
    return (trial_note){0};
}

void trial_note_clear(trial_note note)
{
    if (!note.stream)
        return;
    if (ftruncate(fileno(note.stream), 0) == 0)
        flush_to_disk(note.stream);
    unfinished_forget(note.ticket);
    fclose(note.stream);
}

path trial_note_take(const char *file)
{
    path text = {""};
    for (int i = 0; *file && !*text.text && i < MAX_NOTES; i++) {
        const path name = note_name(file, i);
        FILE *note = facts_of(name.text).size ? open_locked(name.text) : NULL;
        input_file content;
        if (note && file_open_within(name.text, sizeof text.text - 1, &content, &(tfvk_error){0}) ==
                        TFVK_OK) {
            text = path_format("%.*s", (int)content.content.size, content.content.data);
            file_close(&content);
        }
        trial_note_clear((trial_note){note});
    }
    return text;
}
