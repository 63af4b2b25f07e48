// tfvk for programs: open a device, build or load a model, step, evaluate and save it.
//
// No call prints or exits. One that fails returns why, and writes a message for people into `err`,
// which must not be NULL. A device and its models are used by one thread at a time.
//
// Structs that begin with `struct_size` only gain fields, and a zero field keeps the earlier
// behaviour. Nothing that a call is given needs to outlive it.
#ifndef TFVK_H
#define TFVK_H

#include "plugin.h" // For tfvk_settings.

#ifdef __cplusplus
extern "C" {
#endif

#define TFVK_API __attribute__((visibility("default")))

typedef enum tfvk_status {
    TFVK_OK,
    TFVK_ERR_INPUT,  // A setting, file or plugin that cannot work.
    TFVK_ERR_MEMORY, // The host or the device is out of memory.
    TFVK_ERR_DEVICE, // No usable device, or the driver failed.
    TFVK_ERR_SYSTEM, // The operating system refused.
    TFVK_ERR_RESULT, // The work ran, and its numbers are wrong.
} tfvk_status;

typedef struct tfvk_error {
    tfvk_status status;
    char message[1024];
} tfvk_error;

TFVK_API const char *tfvk_version(void);

// ---- Devices -----------------------------------------------------------------------------------

typedef struct tfvk_device tfvk_device;

typedef struct tfvk_device_desc {
    uint32_t struct_size;
    const char *name;      // An index, or part of a name, vendor or driver. NULL takes the best.
    const char *precision; // "f32", which NULL means too, "f16" or "bf16".
} tfvk_device_desc;

#define TFVK_DEVICE(...) (&(tfvk_device_desc){.struct_size = sizeof(tfvk_device_desc), __VA_ARGS__})

// `desc` may be NULL. The device uses what `tfvk tune` found for it.
TFVK_API tfvk_status tfvk_device_open(const tfvk_device_desc *desc, tfvk_device **out,
                                      tfvk_error *err);
TFVK_API const char *tfvk_device_name(const tfvk_device *device);

// Destroy its models first. Does nothing with NULL.
TFVK_API void tfvk_device_close(tfvk_device *device);

// ---- Models ------------------------------------------------------------------------------------

typedef struct tfvk_model tfvk_model;

// The model takes a quarter of the memory, and cannot step.
#define TFVK_MODEL_FROZEN 1U

typedef struct tfvk_model_desc {
    uint32_t struct_size;
    uint32_t flags; // TFVK_MODEL_* bits.
    // As --block takes it: "simplified:variant=sas,layers=2". NULL is "standard". With a checkpoint
    // it only supplies the plugin that the checkpoint names.
    const char *block;
    const char *preset;     // NULL is "tiny".
    const char *checkpoint; // A folder, in place of the preset; or NULL to start afresh.
    uint64_t seed;          // For the initial values and for dropout.
} tfvk_model_desc;

#define TFVK_MODEL(...) (&(tfvk_model_desc){.struct_size = sizeof(tfvk_model_desc), __VA_ARGS__})

// Blocks are looked for beside the library and in TFVK_PLUGIN_PATH.
TFVK_API tfvk_status tfvk_model_create(tfvk_device *device, const tfvk_model_desc *desc,
                                       tfvk_model **out, tfvk_error *err);
TFVK_API void tfvk_model_destroy(tfvk_model *handle); // Does nothing with NULL.

TFVK_API const tfvk_settings *tfvk_model_settings(const tfvk_model *handle); // The model's own.
TFVK_API uint64_t tfvk_model_parameters(const tfvk_model *handle);

// Writes config.json and model.safetensors. An earlier checkpoint in the folder is replaced as a
// whole, or not at all.
TFVK_API tfvk_status tfvk_model_save(const tfvk_model *handle, const char *folder, tfvk_error *err);

// ---- Running -----------------------------------------------------------------------------------

#define TFVK_NO_TARGET UINT32_MAX

// Each new shape is planned and compiled when it is first seen, so keep to a few.
typedef struct tfvk_batch {
    uint32_t struct_size;
    uint32_t rows, length;
    uint32_t source_length;  // For a seq2seq model.
    const uint32_t *ids;     // [rows, length]
    const uint32_t *targets; // [rows, length]: what each token should predict, or TFVK_NO_TARGET.
    const uint32_t *lengths; // [rows]: the tokens before the padding. NULL for full rows.
    const uint32_t *source_ids, *source_lengths; // The same, for what the encoder reads.
} tfvk_batch;

#define TFVK_BATCH(...) (&(tfvk_batch){.struct_size = sizeof(tfvk_batch), __VA_ARGS__})

// AdamW, after clipping. Here a zero is a zero: start from TFVK_ADAMW_DEFAULTS.
typedef struct tfvk_adamw {
    uint32_t struct_size;
    double rate, beta1, beta2, epsilon, weight_decay;
    double clip; // The most that the gradients' norm may be; 0 for no limit.
} tfvk_adamw;

#define TFVK_ADAMW_DEFAULTS                                                                        \
    {                                                                                              \
        sizeof(tfvk_adamw), 1e-3, 0.9, 0.95, 1e-8, 0.1, 1                                          \
    }

typedef struct tfvk_step_result {
    uint32_t struct_size; // Set by the caller.
    uint32_t skipped;     // In f16: its gradients overflowed, so the weights are as they were.
    double loss;          // The mean over the targets, before the update.
    double gradient_norm;
} tfvk_step_result;

// Queues one step of training and returns, so that the next batch can be made meanwhile. If two
// steps are waiting already, it first waits for the older and drops its result.
TFVK_API tfvk_status tfvk_model_step(tfvk_model *handle, const tfvk_batch *batch,
                                     const tfvk_adamw *adamw, tfvk_error *err);

// Waits for the oldest waiting step. Fails with TFVK_ERR_RESULT if the model has diverged.
TFVK_API tfvk_status tfvk_model_wait(tfvk_model *handle, tfvk_step_result *result, tfvk_error *err);

// A forward pass, without dropout, after all queued steps. `logits` is [rows, length, vocab].
// Either result may be NULL, and for logits alone so may the batch's targets.
TFVK_API tfvk_status tfvk_model_evaluate(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                         float *logits, tfvk_error *err);

#ifdef __cplusplus
}
#endif

#endif
