// The device memory that a schedule's tensors lie in. Plans that never run at once can share it.
#pragma once

#include "compiler/plan/schedule.h"

// Zero is an empty workspace.
typedef struct workspace {
    LIST(gpu_span) slabs;
    uint64_t bytes;
    arena memory;
} workspace;

bool workspace_holds(const workspace *w, const schedule *s);

// Replaces the slabs that are too small, so no plan may still be built on it.
tfvk_status workspace_grow(workspace *w, gpu *device, const schedule *s, tfvk_error *err);
void workspace_free(workspace *w);
