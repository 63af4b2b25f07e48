// The short pieces of GLSL that are written for each launch.
#pragma once

#include "compiler/codegen/launch.h"

void write_constants(FILE *out, const launch *what);
void write_operands(FILE *out, const launch *what);
void write_epilogue(FILE *out, const launch *what);
void write_tile_epilogue(FILE *out, const launch *what);
void write_engine(FILE *out, const launch *what);

// Writes `pattern`, with the word of each key in place of '$' and that key.
void fill_in(FILE *out, const char *pattern, const char *keys, const char *const *words);
