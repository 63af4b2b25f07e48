// Library code returns a status, and writes the message where the cause is known.
#pragma once

#include "tfvk/tfvk.h"

#include <stdarg.h>

#define PRINTF_LIKE(format_index) TFVK_PRINTF_(format_index)

PRINTF_LIKE(3) void error_set(tfvk_error *err, tfvk_status status, const char *format, ...);
void error_set_list(tfvk_error *err, tfvk_status status, const char *format, va_list arguments);

// Puts "context: " before the message.
PRINTF_LIKE(2) void error_prefix(tfvk_error *err, const char *format, ...);
PRINTF_LIKE(2) void error_append(tfvk_error *err, const char *format, ...);

#define FAIL(err, status, ...) (error_set(err, status, __VA_ARGS__), (tfvk_status)(status))
#define FAIL_INPUT(err, ...) FAIL(err, TFVK_ERR_INPUT, __VA_ARGS__)
#define FAIL_MEMORY(err) FAIL(err, TFVK_ERR_MEMORY, "out of host memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const tfvk_status tried = (call);                                                          \
        if (tried != TFVK_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

// TRY, saying where it happened.
#define TRY_IN(call, err, ...)                                                                     \
    do {                                                                                           \
        const tfvk_status tried = (call);                                                          \
        if (tried != TFVK_OK) {                                                                    \
            error_prefix(err, __VA_ARGS__);                                                        \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)
