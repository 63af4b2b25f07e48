// The buffer that carries a step to the device: its parts, and filling them from a batch.
#pragma once

#include "compiler/plan/staging.h"
#include "model/batch.h"
#include "model/network.h"

typedef struct step_options {
    uint32_t seed;      // Dropout's.
    uint32_t first_row; // In a batch that ranks share, so that dropout ignores how they share it.
    uint64_t targets;   // What the loss is divided by; 0 for the batch's own count.
    uint32_t position;  // In decoding, of the batch's first token.
    uint32_t number, separator; // As in step_header. batch_plan_submit sets them.
} step_options;

typedef enum input_part {
    INPUT_HEADER,
    INPUT_IDS,
    INPUT_TOKEN_INDEX, // And the same three for the source.
    INPUT_SOURCE_HEADER,
    INPUT_SOURCE_IDS,
    INPUT_SOURCE_TOKEN_INDEX,
    INPUT_TYPES,
    INPUT_TYPE_TOKEN_INDEX,
    INPUT_POSITIONS,
    INPUT_TARGETS,
    INPUT_TARGET_COUNT,
    INPUT_TARGET_SHARE,
    INPUT_PART_COUNT
} input_part;

// Zero is an empty one.
typedef struct step_inputs {
    const tfvk_settings *settings;
    batch_shape shape;
    bool gradients;
    gpu_span whole, parts[INPUT_PART_COUNT];
    staging upload;
} step_inputs;

// With no device it is only laid out. Destroy it whether or not this succeeds.
tfvk_status inputs_create(gpu *device, const tfvk_settings *settings, batch_shape shape,
                          bool gradients, step_inputs *out, tfvk_error *err);
void inputs_destroy(step_inputs *in);

// Also gives the graph its steps.
network_inputs inputs_as_tensors(const step_inputs *in, graph *g);

// Queues a copy of a batch of the same shape.
tfvk_status inputs_post(step_inputs *in, const token_batch *b, step_options step, tfvk_error *err);
