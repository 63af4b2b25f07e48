// A graph as launches in order, with barriers between them and memory for every tensor. Making one
// needs no device.
#pragma once

#include "compiler/codegen/launch.h"

// Launches of one level are independent, and run with no barrier between them.
typedef struct scheduled {
    const launch *launch;
    uint32_t level;
} scheduled;

// Where a tensor that owns its memory lies, if not in storage of its own.
typedef struct address {
    uint32_t slab;
    uint64_t offset;
    gpu_buffer *borrowed; // If set, it lies there and in no slab.
    bool constant;        // It lies among the plan's constants, which no other plan shares.
    bool used;
} address;

// Lives in its graph's memory.
typedef struct schedule {
    launch_list launches; // As they were emitted.
    LIST(scheduled) order;
    LIST(uint64_t) slab_sizes;
    decision_list decisions;
    address *addresses; // By tensor id.
    uint64_t constant_bytes;
    uint64_t bytes;          // Of all slabs, and the constants.
    uint32_t most_groups;    // On one axis of a built-in kernel.
    double submission_flops; // The most work in one submission.
} schedule;

// Prunes, fuses and lowers the graph, which cannot be built on afterwards.
tfvk_status schedule_graph(graph *g, const target *t, schedule *out, tfvk_error *err);

// The second half of that, for nodes that have been through the passes.
tfvk_status schedule_nodes(graph *g, const target *t, schedule *out, tfvk_error *err);

// The bytes that an operand is bound to: from the start of its root's storage if it has any, or
// else from the start of the root.
gpu_span bound_range(view window);

uint64_t launch_bytes(const launch *what); // Read and written.

// The steps of schedule_graph.
void order_launches(graph *g, const launch *launches, size_t count, schedule *s);
void place_memory(graph *g, const target *t, schedule *s);
