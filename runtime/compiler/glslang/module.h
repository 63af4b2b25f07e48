// The GLSL compiler. It is a module that is loaded when a kernel is not in the cache, and so after
// the driver: whichever comes first chooses the C++ library, and a driver may need its own.
#pragma once

#include "base/error.h"

#include <stddef.h>

// Zero is an empty one.
typedef struct spirv_code {
    uint32_t *words; // From malloc.
    size_t size;     // In bytes.
} spirv_code;

// Compiles a compute shader for Vulkan 1.2. Any thread may call it.
typedef tfvk_status (*glsl_compiler)(const char *glsl, spirv_code *out, tfvk_error *err);

#define GLSL_COMPILER_SYMBOL "tfvk_glsl_compiler"
