// Kernels that reduce along rows, with a team of threads for each. See per_row.glsl.
#pragma once

#include "compiler/codegen/launch.h"

// `terms` has a row for each team.
const variant *choose_rows(lowering *l, const launch *what, view terms);

// Sizes the teams, and gives the threads of one.
uint32_t launch_in_teams(lowering *l, launch *what, view terms);

// Makes each workgroup one team, for a kernel that needs a thread for each of a row's parts.
void launch_in_whole_teams(lowering *l, launch *what, view terms, uint32_t threads);

// For a kernel whose result is shaped like `result`.
void emit_per_row(lowering *l, launch *what, view result);
