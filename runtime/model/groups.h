// Parameter groups, and the banks that they are laid out in.
#pragma once

#include "compiler/codegen/target.h"
#include "model/blueprint.h"

typedef enum model_use {
    FOR_NARROW_INFERENCE, // Matrices are held in 16 bits alone.
    FOR_INFERENCE,
    FOR_GRADIENTS,
    FOR_ADAMW,
    FOR_MUON // For the layers' matrices, with AdamW for the rest.
} model_use;

static inline model_use inference_on(const target *t)
{
    return t->precision == PRECISION_F32 ? FOR_INFERENCE : FOR_NARROW_INFERENCE;
}

typedef enum update_rule { NOT_TRAINED, BY_CALLER, BY_ADAMW, BY_MUON } update_rule;

// Parameters that are trained and stored alike.
typedef struct parameter_group {
    update_rule rule;
    double lr_scale;
    bool decays;
    bool only_narrow;    // Held in 16 bits alone.
    bool travels_narrow; // Between ranks. A step then reads it in 16 bits alone.
    uint32_t bits;       // Or quantized, in place of their weights in fp32; or 0.
    tfvk_shape shape;    // Of each of them, for Muon, which takes them as one stack.
} parameter_group;

parameter_group group_of(const parameter *p, const target *t, model_use use);

tfvk_shape stored_shape(const parameter *p); // Of its codes, if it is quantized.

// A shape in Muon's stack. Zeros extend its first dimension to the next bindable offset.
tfvk_shape stacked_shape(tfvk_shape shape);

enum { BANK_COLS = 1024 };

// Many parameters side by side. Their weights, gradients and moments each have a buffer.
typedef struct bank {
    uint32_t rows;     // Of BANK_COLS floats.
    uint32_t own_rows; // That this rank has the moments of.
    update_rule rule;
    bool only_narrow, is_quantized;
} bank;

bank bank_for(parameter_group group); // With no rows.

// The part of a group that lies in one bank.
typedef struct segment {
    parameter_group group;
    uint32_t bank;
    uint64_t offset, size; // In bytes of fp32, as a parameter's offset is.
    uint64_t moments_offset;
} segment;

// Weights that travel between ranks together. Each rank owns a piece.
typedef struct bucket {
    segment whole;
    size_t first_parameter; // The earliest to be declared.
    uint64_t *starts;       // Of each rank's piece, in bytes from its own start; and then its size.
} bucket;

typedef struct parameter_home {
    uint32_t bank;
    uint64_t offset;
} parameter_home;

typedef struct parameter_layout {
    LIST(bank) banks;
    LIST(segment) segments;
    parameter_home *homes; // By parameter.
    LIST(bucket) buckets;  // In the order in which a step needs them. One rank alone has none.
    LIST(segment) own;     // What this rank updates.
} parameter_layout;

tfvk_status lay_out_parameters(const parameter_list *parameters, const target *t, model_use use,
                               arena *memory, parameter_layout *out, tfvk_error *err);

// The last step of that (shares.c).
tfvk_status share_out(const parameter_list *parameters, const target *t, arena *memory,
                      parameter_layout *layout, tfvk_error *err);

typedef enum bank_part { WEIGHTS, NARROW_WEIGHTS, GRADIENTS, MEANS, SQUARES, BANK_PARTS } bank_part;

// The bytes that one element takes in that buffer; 0 if the bank has none.
uint32_t part_bytes(const bank *b, bank_part part, precision format);
