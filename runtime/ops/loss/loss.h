// The output head's loss.
#pragma once

#include "compiler/codegen/sample_rules.h"

typedef struct loss_chunk {
    uint32_t first_row;
    bool with_gradient, squared, blocks_targets;
} loss_chunk;

enum { LOSS_LOGITS, LOSS_TARGETS, LOSS_SCALE };
enum { LOSS_LOSSES, LOSS_GRADIENT_OR_HITS };
enum { LOSS_SECOND_OUTPUT = 4 }; // Among the operands of its launch.

extern const sample_rules loss_sample;

void lower_cross_entropy(lowering *l, const node *n);

// Changes each chunk of the logits before their loss, and takes their gradient back through that.
typedef struct logit_rule {
    tensor *(*forward)(void *context, tensor *logits, uint32_t first_row);
    tensor *(*backward)(void *context, tensor *gradient);
    void *context;
} logit_rule;

typedef struct head_loss_options {
    tensor *targets;    // A word for each row.
    tensor *loss_scale; // [1]; multiplies the gradients.
    tensor *bias;       // [vocab], or NULL.
    bool gradients, logits;
    bool blocks_targets;  // They are floats, [rows, 1].
    bool squared;         // The loss is the squared error of one logit, and the targets are floats.
    logit_rule rule;      // Optional.
    uint64_t chunk_bytes; // The most that the logits of one chunk of rows may take.
} head_loss_options;

typedef struct head_loss {
    tensor *loss; // [1], summed over the targets.
    tensor *logits, *dx, *dweight, *dbias;
    tensor *token_losses; // [rows, 1]
    tensor *token_hits;   // The same, without gradients: 1 where no logit is above the target's.
} head_loss;

// The cross-entropy of x weight^T, a chunk of rows at a time. Since the loss is where the backward
// pass starts, each chunk's gradients are taken at once, and its logits need not be kept.
head_loss op_head_loss(graph *g, tensor *x, tensor *weight, head_loss_options options);

// The mean of that over the targets that are not negative, as a result like any other. `unit` is
// the step's loss weight times the options' loss scale, which its gradients are first taken at.
tensor *op_cross_entropy(graph *g, tensor *x, tensor *weight, head_loss_options options,
                         tensor *unit);
