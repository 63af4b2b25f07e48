// Statements, as lines of Python.
#pragma once

#include "torch/transcript.h"

// The function's body. Its variables take no name that `reserved`, a Python file, defines.
const char *list_statements(transcript *t, const transcribed_function *f, const char *reserved);

bool has_word(const char *text, const char *word);
