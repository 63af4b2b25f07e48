#include "base/error.h"

#include "base/spelling.h"

#include <string.h>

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
