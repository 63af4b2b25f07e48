#include "base/spelling.h"

#include <stdio.h>
#include <string.h>

static _Thread_local bool as_flags;

bool spell_as_flags(bool wanted)
{
    const bool earlier = as_flags;
    as_flags = wanted;
    return earlier;
}

bool spells_as_flags(void)
{
    return as_flags;
}

// Stands on both sides of an option's name until the format has been filled in.
enum { NAME_MARK = '\x1f' };

// As long as the format, since two marks replace two dashes.
static void mark_options(char *format)
{
    for (char *at = format; (at = strstr(at, "--")); at += 2) {
        const size_t length = strncmp(at + 2, "%s", 2) == 0
                                  ? 2
                                  : strspn(at + 2, "abcdefghijklmnopqrstuvwxyz0123456789-");
        memmove(at + 1, at + 2, length);
        at[0] = at[length + 1] = NAME_MARK;
    }
}

static void replace_marks(char *message)
{
    for (bool in_name = false; *message; message++) {
        in_name ^= *message == NAME_MARK;
        if (*message == NAME_MARK)
            *message = '`';
        else if (in_name && *message == '-')
            *message = '_';
    }
}

static tfvk_error marked(const char *text)
{
    tfvk_error copy = {0};
    snprintf(copy.message, sizeof copy.message, "%s", text);
    if (!as_flags)
        mark_options(copy.message);
    return copy;
}

tfvk_error spell_options(const char *text)
{
    tfvk_error spelt = marked(text);
    replace_marks(spelt.message);
    return spelt;
}

void write_message(char *message, size_t size, const char *format, va_list arguments)
{
    vsnprintf(message, size, marked(format).message, arguments);
    replace_marks(message);
}
