// The tokens of one batch, on the host.
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "blocks/task.h"
#include "compiler/graph/step.h"

typedef struct batch_shape {
    uint32_t rows, length;
    uint32_t source_length; // Of what an encoder-decoder's encoder reads; otherwise 0.
} batch_shape;

// The shape may shrink after it is created, which moves the rows closer together.
typedef struct token_batch {
    batch_shape shape;
    uint32_t *ids, *targets, *types; // [rows, length]. A target may be IGNORED_TARGET.
    uint32_t *lengths;               // [rows], from 1. What follows in a row is padding.
    uint32_t *source_ids, *source_lengths;
} token_batch;

// Full rows of token 0.
tfvk_status batch_create(arena *memory, batch_shape shape, token_batch *out, tfvk_error *err);

// With no `targets`, the row adds nothing to the loss.
void batch_set_row(const token_batch *b, uint32_t row, const uint32_t *ids, const uint32_t *targets,
                   uint32_t count);
void batch_set_types(const token_batch *b, uint32_t row, const uint32_t *types, uint32_t count);
void batch_set_source(const token_batch *b, uint32_t row, const uint32_t *ids, uint32_t count);
void batch_clear_row(const token_batch *b, uint32_t row);
void batch_randomize_row(const token_batch *b, uint32_t row, rng stream, const tfvk_settings *s);

// A number as the target of a classifier with one class, and back.
uint32_t target_of_number(float number);
float number_of_target(uint32_t target);

uint64_t batch_target_count(const token_batch *b);

// With a source as long, if the task has one.
batch_shape full_batch(uint32_t task, uint32_t rows, uint32_t length);
