// The graph's side of a plugin's own operations.
#pragma once

#include "compiler/codegen/launch.h"
#include "compiler/codegen/spirv.h"

typedef struct dispatch {
    shader shader;
    spirv_interface code;
    uint32_t shared_inputs, groups, batch;
    launch_push push;
} dispatch;

static inline bool has_batch(const dispatch *d, const node *n, uint32_t binding)
{
    return binding >= n->input_count || !(d->shared_inputs >> binding & 1);
}

void lower_dispatch(lowering *l, const node *n);

// Runs a plugin's kernel on dense copies, or views, of the inputs. It has no backward of its own.
// Returns the digest of its code.
uint64_t op_dispatch(graph *g, const tfvk_dispatch_desc *desc, tensor *const *inputs,
                     tensor **outputs);

typedef struct custom_backward {
    void (*call)(void *context, tensor *dy, tensor **dx); // dx has one place for each input.
    void *context;
} custom_backward;

// Gives `result` again, declaring that its gradient reaches the inputs by that call alone.
tensor *op_custom(graph *g, tensor *result, tensor *const *inputs, uint32_t count,
                  custom_backward backward_call);
