// Frozen matrices that are held in blocks of 8 or 4 bits.
#pragma once

#include "compiler/graph/graph.h"

// Of a tensor that has codes.
tensor *op_dequantize(graph *g, const tensor *t);
// Makes a product read its weight's codes itself, if it has few enough rows to gain by that.
bool multiply_by_codes(graph *g, const gpu_info *device, node *n);
