// Runs a command in this process, for tests that stand in for some of the library's functions.
#pragma once

#include "support/command.h"

// The command's name, and then its flags, with single spaces between. The
// results, and all that was `heard` in notes and warnings, are valid until the next call.
PRINTF_LIKE(1) const json_t *run_in_process(const char *format, ...);
extern path heard;
