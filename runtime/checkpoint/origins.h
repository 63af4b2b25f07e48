// Where each parameter's values lie among a checkpoint's tensors.
#pragma once

#include "base/listener.h"
#include "io/safetensors.h"
#include "model/blueprint.h"

// One tensor of a file, which is a run of a parameter's elements.
typedef struct piece {
    stored_tensor wanted; // Its name and shape.
    const stored_tensor *found;
    size_t first;
} piece;

typedef struct origin {
    LIST(piece) pieces; // None if the rule is not for this parameter.
    uint32_t flags;     // The rule's.
    bool is_in_base;    // The tensors are those of the checkpoint's base.
} origin;

// What a rule makes of a parameter, with nothing found yet.
tfvk_status origin_by_rule(const blueprint *b, const parameter *p, const tfvk_module *rule,
                           arena *memory, origin *out, tfvk_error *err);

// One for each parameter. `f` is NULL for tfvk's own names. It refuses a tensor that is missing,
// of another shape, or unused. Where a tied head is stored with other values, it unties `b`.
// Of a new head, only the pooler is taken from the file, and the rest has no pieces.
tfvk_status origins_find(const safetensors *file, const tfvk_family *f, blueprint *b,
                         bool has_new_head, listener *warnings, arena *memory, origin **out,
                         tfvk_error *err);

// For a file of tfvk's that holds only some parameters. The others have no pieces.
tfvk_status origins_by_name(const safetensors *file, const blueprint *b, arena *memory,
                            origin **out, tfvk_error *err);

// Reads a run of the parameter's elements, which are 0 between its pieces. It fails on a value that
// is not finite.
tfvk_status origin_read(const origin *o, size_t first, size_t count, float *values,
                        tfvk_error *err);

// The rules under which their elements lie in another order, and where one of ours then is.
#define REORDERED (TFVK_TRANSPOSED | TFVK_FILTER)
size_t their_index(const stored_tensor *theirs, uint32_t flags, size_t ours);

stored_tensor stored_like(const char *name, tfvk_shape shape);
