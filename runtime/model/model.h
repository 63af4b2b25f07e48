// A model: its block and settings, its weights on a device, and its tokenizer. model/create.h makes
// one.
#pragma once

#include "model/groups.h"
#include "optim/adamw.h"
#include "text/framing.h"

// What a step leaves for the host, in one buffer.
typedef struct model_scalars {
    _Alignas(GPU_ALIGNMENT) adamw_state optimizer;
    _Alignas(GPU_ALIGNMENT) float loss_sum;
    _Alignas(GPU_ALIGNMENT) float aux_loss_sum;     // Weighed by the targets too.
    _Alignas(GPU_ALIGNMENT) float gradient_squares; // Of all ranks' shares, if there are several.
} model_scalars;

// Zero is an empty model.
typedef struct model {
    blueprint *blueprint;
    gpu *device; // Borrowed, like the target.
    const target *target;
    parameter_layout layout;
    gpu_span *buffers[BANK_PARTS]; // By bank. An optimizer adds the moments of the layout's own.
    gpu_span scalars;
    uint64_t *steps;     // That it has been trained for. A block can read them.
    json_t *generation;  // As generation_config.json has it; or NULL.
    json_t *class_names; // As class_names_read gives them.
    json_t *trained_on;  // The marks of the files; or NULL.
    json_t
        *base; // What names the model that it was made from, as a checkpoint keeps that; or NULL.
    bool *is_in_base; // By parameter: it is frozen at that model's values, and so is not saved.
    framing framing;

    tokenizer tokenizer;
    bool has_tokenizer;          // If not, that one reads bytes, and is not saved.
    const char *tokenizer_fault; // Why it cannot read text, or NULL.
    bytes unread_tokenizer; // A tokenizer.json that tfvk cannot read, which is saved as it came.
    arena memory;
} model;

// The first needs no layout, and leaves out the padding.
uint64_t model_bytes(const blueprint *b, const target *t, model_use use);
uint64_t model_exact_bytes(const model *m);
tfvk_status model_check_memory(const blueprint *b, const gpu *device, const target *t,
                               model_use use, tfvk_error *err);

// For model_create: copies the blueprint, and makes the buffers, full of zeros.
tfvk_status model_allocate(const blueprint *b, gpu *device, const target *t, model_use use,
                           model *out, tfvk_error *err);
void model_destroy(model *m);

// Fills a part with zeros, in the banks that have it. It makes any buffers that are missing.
tfvk_status model_reset_part(const model *m, bank_part part, tfvk_error *err);

// A model with no device and no memory, for seeing how it would run.
tfvk_status model_outline(const blueprint *b, const target *t, model_use use, model *out,
                          tfvk_error *err);

// Each tensor's values depend on the seed and its name alone, so blocks share what they can.
// With `least_std`, no tensor starts as a constant.
tfvk_status model_initialize(const model *m, uint64_t seed, double least_std, tfvk_error *err);
tfvk_status model_initialize_one(const model *m, size_t index, uint64_t seed, double least_std,
                                 tfvk_error *err);

bool model_has(const model *m, size_t index, bank_part part);

// A part that the parameter does not have reads as zeros, and writing it does nothing.
gpu_span model_span(const model *m, size_t index, bank_part part);
tfvk_status model_read(const model *m, size_t index, bank_part part, float *values,
                       tfvk_error *err);
tfvk_status model_write(const model *m, size_t index, bank_part part, const float *values,
                        tfvk_error *err);

// As model_write, for `rows` rows from `first` on.
tfvk_status model_write_rows(const model *m, size_t index, bank_part part, size_t first,
                             uint32_t rows, const float *values, tfvk_error *err);

// Divided by the loss scale that it was made with.
tfvk_status model_read_gradient(const model *m, size_t index, double loss_scale, float *values,
                                tfvk_error *err);

// Writes part of a bank's weights, as they lie there.
tfvk_status model_write_bank(const model *m, size_t index, uint64_t offset, const float *values,
                             size_t count, tfvk_error *err);

// The 16-bit copy of weights that lie there; NULL in f32.
tensor *narrow_twin(const model *m, graph *g, const tensor *t, parameter_home home);

// Gives a parameter's tensor its storage, and its copy in 16 bits.
void model_bind(const model *m, size_t index, graph *g, tensor *t);

gpu_span model_loss_span(const model *m); // It starts with the loss, and also holds the other.
gpu_span model_aux_loss_span(const model *m);

// What gradients are multiplied by until the optimizer has seen them; 1 but in f16.
double model_initial_loss_scale(const model *m);
