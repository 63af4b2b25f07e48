// A model: its block and settings, its weights on a device, and its tokenizer. model/create.h makes
// one.
#pragma once

#include "lower/target.h"
#include "model/blueprint.h"
#include "ops/adamw.h"
#include "text/framing.h"

// The floats that each parameter takes: its weight, its gradient, and the optimizer's two moments.
// For narrow inference, a matrix is kept in 16 bits alone.
typedef enum model_use {
    FOR_NARROW_INFERENCE = 0,
    FOR_INFERENCE = 1,
    FOR_GRADIENTS = 2,
    FOR_TRAINING = 4
} model_use;

static inline model_use inference_on(const target *t)
{
    return t->precision == PRECISION_F32 ? FOR_INFERENCE : FOR_NARROW_INFERENCE;
}

// Many parameters side by side, so that the optimizer takes them in one launch. Those that decay
// come first.
typedef struct bank {
    uint32_t rows, decayed_rows; // Of BANK_COLS floats.
    gpu_span narrow_weights; // The weights again, in 16 bits, for products to read; none in f32.
    bool only_narrow;        // It has no other weights.
} bank;

enum { BANK_COLS = 1024 };

typedef struct parameter_home {
    uint32_t bank;
    uint64_t offset;
} parameter_home;

// What a step leaves for the host, in one buffer.
typedef struct model_scalars {
    _Alignas(GPU_ALIGNMENT) adamw_state optimizer;
    _Alignas(GPU_ALIGNMENT) float loss_sum;
    _Alignas(GPU_ALIGNMENT) float aux_loss_sum; // Weighed by the targets too.
} model_scalars;

// Zero is an empty model.
typedef struct model {
    blueprint *blueprint;
    gpu *device; // Borrowed, like the target.
    const target *target;
    LIST(bank) banks;
    parameter_home *homes;         // By parameter.
    gpu_span *weights, *gradients; // By bank. A model for inference has no gradients.
    gpu_span scalars;
    json_t *generation;  // As generation_config.json has it; or NULL.
    json_t *class_names; // As class_names_read gives them.
    json_t *trained_on;  // The marks of the files; or NULL.
    framing framing;

    tokenizer tokenizer;
    bool has_tokenizer;          // If not, that one reads bytes, and is not saved.
    const char *tokenizer_fault; // Why it cannot read text, or NULL.
    bytes unread_tokenizer; // A tokenizer.json that tfvk cannot read, which is saved as it came.
    arena memory;
} model;

// The first needs no layout, and leaves out the padding.
uint64_t model_bytes(const blueprint *b, precision format, model_use use);
uint64_t model_exact_bytes(const model *m, model_use use);
tfvk_status model_check_memory(const blueprint *b, const gpu *device, const target *t,
                               model_use use, tfvk_error *err);

// For model_create: copies the blueprint, and makes the buffers, full of zeros.
tfvk_status model_allocate(const blueprint *b, gpu *device, const target *t, model_use use,
                           model *out, tfvk_error *err);
void model_destroy(model *m);

// A buffer of zeros for each bank. Destroy them whether or not this succeeds.
tfvk_status bank_buffers_create(const model *m, arena *memory, gpu_span **out, tfvk_error *err);
void bank_buffers_destroy(const model *m, const gpu_span *buffers);

// A model with no device and no memory, for seeing how it would run.
tfvk_status model_outline(const blueprint *b, const target *t, model_use use, model *out,
                          tfvk_error *err);

// Each tensor's values depend on the seed and its name alone, so blocks share what they can.
// With `least_std`, no tensor starts as a constant.
tfvk_status model_initialize(const model *m, uint64_t seed, double least_std, tfvk_error *err);
tfvk_status model_initialize_one(const model *m, size_t index, uint64_t seed, double least_std,
                                 tfvk_error *err);

// `buffers` are by bank: the weights, the gradients, or the optimizer's own.
gpu_span model_span(const model *m, size_t index, const gpu_span *buffers);
tfvk_status model_read(const model *m, size_t index, const gpu_span *buffers, float *values,
                       tfvk_error *err);
tfvk_status model_write(const model *m, size_t index, const gpu_span *buffers, const float *values,
                        tfvk_error *err);

// As model_write, for `rows` rows from `first` on.
tfvk_status model_write_rows(const model *m, size_t index, const gpu_span *buffers, size_t first,
                             uint32_t rows, const float *values, tfvk_error *err);

// Divided by the loss scale that it was made with.
tfvk_status model_read_gradient(const model *m, size_t index, double loss_scale, float *values,
                                tfvk_error *err);

// Writes part of a bank's weights, as they lie there.
tfvk_status model_write_bank(const model *m, size_t index, uint64_t offset, const float *values,
                             size_t count, tfvk_error *err);

// The 16-bit copy of weights that lie at `offset` in their bank.
tensor *narrow_twin(graph *g, const tensor *t, gpu_span narrow_weights, uint64_t offset);

// Gives a parameter's tensor its storage, and its copy in 16 bits.
void model_bind(const model *m, size_t index, graph *g, tensor *t);

gpu_span model_loss_span(const model *m); // It starts with the loss, and also holds the other.
gpu_span model_aux_loss_span(const model *m);

// What gradients are multiplied by until the optimizer has seen them; 1 but in f16.
double model_initial_loss_scale(const model *m);
