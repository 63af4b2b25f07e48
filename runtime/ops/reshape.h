// For operations whose first output is their first input, or a part of it.
#pragma once

#include "graph/graph.h"

// Whether the tensor is still free to move into another's memory.
bool can_be_placed(const tensor *t);

void reshape_place_output(const node *n);
