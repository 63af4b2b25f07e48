#include "base/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local bool names_flags;

bool error_name_flags(bool wanted)
{
    const bool earlier = names_flags;
    names_flags = wanted;
    return earlier;
}

bool error_names_flags(void)
{
    return names_flags;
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
    if (!names_flags)
        mark_options(copy.message);
    return copy;
}

tfvk_error spell_options(const char *text)
{
    tfvk_error spelt = marked(text);
    replace_marks(spelt.message);
    return spelt;
}

static void write_message(char *message, size_t size, const char *format, va_list arguments)
{
    vsnprintf(message, size, marked(format).message, arguments);
    replace_marks(message);
}

void error_set_list(tfvk_error *err, tfvk_status status, const char *format, va_list arguments)
{
    err->status = status;
    write_message(err->message, sizeof err->message, format, arguments);
}

void error_set(tfvk_error *err, tfvk_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, status, format, arguments);
    va_end(arguments);
}

void error_prefix(tfvk_error *err, const char *format, ...)
{
    const tfvk_error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, cause.status, format, arguments);
    va_end(arguments);
    error_append(err, ": %s", cause.message);
}

void error_append(tfvk_error *err, const char *format, ...)
{
    const size_t used = strlen(err->message);
    va_list arguments;
    va_start(arguments, format);
    write_message(err->message + used, sizeof err->message - used, format, arguments);
    va_end(arguments);
}
