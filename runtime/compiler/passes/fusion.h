// What the rules of fusion share. A node that takes in another's work is the host, and the other
// is the guest.
#pragma once

#include "compiler/graph/graph.h"

// Positions in the graph's nodes count from 1, and 0 is none.
typedef struct usage {
    uint32_t made_at, last_read_at;
    uint32_t reads;
} usage;

typedef struct fuser {
    graph *graph;
    const gpu_info *device;
    usage *usages; // By tensor id, with room for the parts of sums.
} fuser;

uint32_t reads_of(const node *n, const tensor *t);
bool have_same_size(const tensor *a, const tensor *b);
uint32_t inputs_made_at(const fuser *f, const node *n); // The last of them.

// The first position worth trying, for a host of the node at `at`.
uint32_t earliest_host(const fuser *f, uint32_t at);

// The value by which the host's epilogue can refer to a tensor, which becomes an input if need be.
// VALUE_NONE if there is no room.
uint8_t value_of(node *host, tensor *t);

// Removes the stores that only the guest reads.
void drop_stores_for(const fuser *f, node *host, const node *guest);

// Replaces the node at a position by `grown`, a copy of `host` that has taken in the guest's reads.
void settle(const fuser *f, uint32_t at, const node *grown, const node *host, const node *guest);

// Has an earlier kernel leave the parts of a total, if one can. In fuse_sums.c.
void fuse_total(const fuser *f, uint32_t at);
