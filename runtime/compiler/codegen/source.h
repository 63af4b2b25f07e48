// A built-in kernel's GLSL: its template from shaders/, with the holes filled in for one launch.
//
// A template includes "generated/operands", "generated/engine" and one of the two epilogues as it
// would files. The launch's constants come before all of it.
#pragma once

#include "compiler/codegen/launch.h"

// The whole shader, with nothing left to include. NULL when memory runs out. Free it.
char *kernel_source(const launch *what);

// Differs whenever that would, and is much quicker to find. For a plugin's kernel, of its SPIR-V.
tfvk_status kernel_hash(const launch *what, uint64_t *out, tfvk_error *err);

// The same two for a kernel that a plugin gave as text.
char *plugin_kernel_source(const char *glsl);
uint64_t plugin_kernel_hash(const char *glsl);
