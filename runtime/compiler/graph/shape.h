// Shapes. To a kernel every tensor is a matrix: the last dimension is its columns.
#pragma once

#include "base/text.h"
#include "tfvk/plugin.h"

uint64_t shape_rows(tfvk_shape shape); // Saturates, as shape_elements does.
uint32_t shape_cols(tfvk_shape shape);
uint64_t shape_elements(tfvk_shape shape);
bool shape_equal(tfvk_shape a, tfvk_shape b);
tfvk_shape shape_with_cols(tfvk_shape shape, uint32_t cols);
label shape_text(tfvk_shape shape);

// The same shape at the greatest rank, with ones in front.
tfvk_shape shape_widened(tfvk_shape shape);

// NumPy's rule. False if the shapes do not broadcast.
bool shape_broadcast(tfvk_shape a, tfvk_shape b, tfvk_shape *out);
