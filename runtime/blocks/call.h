// One call that a block makes. It checks the tensors that it is given, names them if the call
// fails, and hashes the call into its result's lineage, from which a block's fingerprint comes.
#pragma once

#include "base/random.h"
#include "blocks/recorder.h"

enum { MAX_NAMED_TENSORS = 5 };

typedef struct call {
    recorder *recorder;
    graph *graph;
    const char *name; // In calls.h, without its prefix.
    uint64_t hash;
    double id_bound; // For the result's lineage.
    const tensor *given[MAX_NAMED_TENSORS];
    uint32_t given_count;
    bool too_late; // The graph had failed before.
} call;

static inline recorder *recorder_of(tfvk_rec *rec)
{
    return (recorder *)rec;
}

static inline tfvk_tensor handle_of(const tensor *t)
{
    return (tfvk_tensor){t ? t->id : 0};
}

call call_start(tfvk_rec *rec, const char *name);
tfvk_tensor call_end(call *c, tensor *result);

// These fail the graph if a handle was never given out. The hash depends on their order, so two
// must not be arguments of one function.
tensor *call_tensor(call *c, tfvk_tensor handle);
tensor *call_optional(call *c, tfvk_tensor handle); // NULL for the null tensor.
tensor *call_tokens(call *c, tfvk_tensor handle);   // It must have the layer's batch and length.

// An argument that decides the result. A zero leaves the hash as it is, so that a new field of a
// descriptor changes no fingerprint.
void call_number(call *c, const char *name, double value);
void call_bytes(call *c, const void *data, size_t size);

// False, after failing the graph with `fault`, unless the status is TFVK_OK.
bool call_accepts(const call *c, tfvk_status status, const tfvk_error *fault);

lineage lineage_of(const recorder *r, const tensor *t); // Zero if it has none.
void set_lineage(recorder *r, const tensor *t, lineage value);
label tensor_text(const recorder *r, const tensor *t); // "attn.qkv [8, 64, 384]"
