// Timing parts of a plan.
#pragma once

#include "compiler/plan/plan.h"

// The least time that one node's launches take, run by themselves over and over. It overwrites the
// plan's tensors. A first run of more than `hopeless` seconds is not repeated.
tfvk_status time_node(const plan *p, gpu *device, const node *n, double hopeless, double *seconds,
                      tfvk_error *err);
