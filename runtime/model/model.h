// A blueprint's parameters on a device.
#pragma once

#include "lower/target.h"
#include "model/blueprint.h"
#include "ops/adamw.h"

// What a model holds for each parameter. Each use needs those before it too.
typedef enum holding { WEIGHTS, GRADIENTS, MEANS, SQUARES, HOLDING_COUNT } holding;
typedef enum model_use {
    FOR_INFERENCE = GRADIENTS,
    FOR_GRADIENTS = MEANS,
    FOR_TRAINING = HOLDING_COUNT
} model_use;

// Many parameters side by side, so that the optimizer takes them in one launch. Those that decay
// come first.
typedef struct bank {
    uint32_t rows, decayed_rows; // Of BANK_COLS floats.
    gpu_span holdings[HOLDING_COUNT];
    gpu_span narrow_weights; // The weights again, in 16 bits, for products to read; none in f32.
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
} model_scalars;

// Zero is an empty model.
typedef struct model {
    const blueprint *blueprint; // Borrowed, like the device and the target.
    gpu *device;
    const target *target;
    LIST(bank) banks;
    parameter_home *homes; // By parameter.
    gpu_span scalars;
    arena memory;
} model;

// The first needs no layout, and leaves out the padding.
uint64_t model_bytes(const blueprint *b, precision format, model_use use);
uint64_t model_exact_bytes(const model *m, model_use use);
tfvk_status model_check_memory(const blueprint *b, const gpu *device, const target *t,
                               model_use use, tfvk_error *err);

// Everything starts at zero. Destroy it whether or not this succeeds.
tfvk_status model_create(const blueprint *b, gpu *device, const target *t, model_use use,
                         model *out, tfvk_error *err);
void model_destroy(model *m);

// A model with no device and no memory, for seeing how it would run.
tfvk_status model_outline(const blueprint *b, const target *t, model *out, tfvk_error *err);

// Each tensor's values depend on the seed and its name alone, so blocks share what they can.
// With `least_std`, no tensor starts as a constant.
tfvk_status model_initialize(const model *m, uint64_t seed, double least_std, tfvk_error *err);

gpu_span model_span(const model *m, size_t index, holding what);
tfvk_status model_read(const model *m, size_t index, holding what, float *values, tfvk_error *err);
tfvk_status model_write(const model *m, size_t index, holding what, const float *values,
                        tfvk_error *err);

// Writes part of a bank's weights, as they lie there.
tfvk_status model_write_bank(const model *m, const bank *to, uint64_t offset, const float *values,
                             size_t count, tfvk_error *err);

// Gives a parameter's tensor its storage, and its copy in 16 bits.
void model_bind(const model *m, size_t index, graph *g, tensor *t);

gpu_span model_loss_span(const model *m);

// What gradients are multiplied by until the optimizer has seen them; 1 but in f16.
double model_initial_loss_scale(const model *m);
