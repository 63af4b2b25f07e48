// tfvk for programs: devices, models, and every command of the `tfvk` program as a call.
//
// No call prints or exits. One that fails returns why, and writes a message for people into `err`,
// unless that is NULL. A device and its models are used by one thread at a time.
//
// Structs that begin with `struct_size` only gain fields, and a zero field keeps the earlier
// behaviour. A struct is refused if its size is not set, or if it sets a field or a flag that this
// library does not have. Nothing that a call is given needs to outlive it, unless a comment says
// so.
#ifndef TFVK_H
#define TFVK_H

#include "plugin.h" // For tfvk_settings.

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && !defined(tfvk_library_EXPORTS)
#define TFVK_API
#else
#define TFVK_API TFVK_EXPORTED_
#endif

typedef enum tfvk_status {
    TFVK_OK,
    TFVK_ERR_INPUT,     // A setting, file or plugin that cannot work.
    TFVK_ERR_MEMORY,    // The host or the device is out of memory.
    TFVK_ERR_DEVICE,    // No usable device, or the driver failed.
    TFVK_ERR_SYSTEM,    // The operating system refused.
    TFVK_ERR_RESULT,    // The work ran, and its numbers are wrong.
    TFVK_ERR_CANCELLED, // The listener asked for that.
} tfvk_status;

typedef struct tfvk_error {
    tfvk_status status;
    char message[1024];
} tfvk_error;

TFVK_API const char *tfvk_version(void);

// Frees the text or the ids that a call gave. Does nothing with NULL.
TFVK_API void tfvk_free(void *memory);

// For the handler of a signal that will end the process, such as Ctrl-C. It removes the files that
// are half written, and the note which would blame a kernel for a crash.
TFVK_API void tfvk_remove_unfinished_files(void);

// ---- Callbacks ---------------------------------------------------------------------------------

// Later versions may add kinds, so pass over those that you do not know.
enum {
    TFVK_EVENT_PROGRESS, // What is being done, with `share_done` and `seconds_left`.
    TFVK_EVENT_WARNING,
    TFVK_EVENT_NOTE,
    TFVK_EVENT_OUTPUT, // The next piece of a text, which may end inside a character.
    // The text of these is a JSON object. docs/c.md lists the keys.
    TFVK_EVENT_START,
    TFVK_EVENT_STEP,
    TFVK_EVENT_VALIDATION,
    TFVK_EVENT_RESULT,
};

// Valid until the listener returns.
typedef struct tfvk_event {
    uint32_t struct_size;
    uint32_t kind;    // TFVK_EVENT_*
    const char *text; // Output may hold zeros, and need not end in one. All other text does.
    size_t size;      // Of the text, in bytes.
    double share_done;
    double seconds_left; // 0 if that is not known yet.
} tfvk_event;

// Hears how a long call is going, on the caller's thread. Once it has returned false, the call
// stops at the next safe point with TFVK_ERR_CANCELLED. A training run is saved first.
typedef struct tfvk_listener {
    bool (*hear)(void *context, const tfvk_event *event);
    void *context;
} tfvk_listener;

// Supplies blocks that are no shared objects. It is asked first for each block that the caller
// names, and leaves `*out` NULL for a name that is not its own. The block must outlive all models
// of it.
typedef struct tfvk_loader {
    tfvk_status (*load)(void *context, const char *name, const tfvk_block **out, tfvk_error *err);
    void *context;
} tfvk_loader;

// ---- Devices -----------------------------------------------------------------------------------

typedef struct tfvk_device tfvk_device;

// Training keeps only each layer's input, and runs the layer again for its gradients.
#define TFVK_DEVICE_RECOMPUTE 1U

typedef struct tfvk_device_desc {
    uint32_t struct_size;
    const char *name;       // An index, or part of a name, vendor or driver. NULL takes the best.
    const char *precision;  // "f32" or NULL, "f16", "bf16", or "auto" for the matrix units' own.
    uint32_t flags;         // TFVK_DEVICE_* bits.
    tfvk_listener listener; // Hears warnings until the device is closed.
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

// The model takes a quarter of the memory, and has no gradients.
#define TFVK_MODEL_FROZEN 1U
// It is frozen, and on a device in f16 or bf16 its matrices are kept in 16 bits alone. They read
// back, and are saved, rounded.
#define TFVK_MODEL_ROUNDED 2U

typedef struct tfvk_model_desc {
    uint32_t struct_size;
    uint32_t flags; // TFVK_MODEL_* bits.
    // As --block takes it: "simplified:variant=sas,layers=2". NULL is "standard". With a checkpoint
    // it only supplies the plugin that the checkpoint names.
    const char *block;
    const char *preset;     // NULL is "tiny".
    const char *checkpoint; // A folder, in place of the preset; or NULL to start afresh.
    uint64_t seed;          // For the initial values and for dropout.
    // A tokenizer's file or folder, whose size is then a fresh model's vocabulary unless the
    // block's keys give one. NULL is the checkpoint's own. A model that has none reads bytes.
    const char *tokenizer;
    tfvk_loader loader;
} tfvk_model_desc;

#define TFVK_MODEL(...) (&(tfvk_model_desc){.struct_size = sizeof(tfvk_model_desc), __VA_ARGS__})

// Blocks are looked for beside the library and in TFVK_PLUGIN_PATH.
TFVK_API tfvk_status tfvk_model_create(tfvk_device *device, const tfvk_model_desc *desc,
                                       tfvk_model **out, tfvk_error *err);
TFVK_API void tfvk_model_destroy(tfvk_model *handle); // Does nothing with NULL.

TFVK_API const tfvk_settings *tfvk_model_settings(const tfvk_model *handle); // The model's own.
TFVK_API uint64_t tfvk_model_parameters(const tfvk_model *handle);

// Writes config.json, model.safetensors and the model's tokenizer, after all queued steps. An
// earlier checkpoint in the folder is replaced as a whole, or not at all; in the working directory,
// file by file. It refuses a folder that a run resumes from, and a model that has diverged.
TFVK_API tfvk_status tfvk_model_save(const tfvk_model *handle, const char *folder, tfvk_error *err);

// ---- Running -----------------------------------------------------------------------------------

#define TFVK_NO_TARGET UINT32_MAX

// Each new shape is planned and compiled when it is first seen, so keep to a few.
typedef struct tfvk_batch {
    uint32_t struct_size;
    uint32_t rows, length;
    uint32_t source_length; // For a seq2seq model.
    const uint32_t *ids;    // [rows, length]
    // [rows, length]: what each token should predict, or TFVK_NO_TARGET. A classifier's row has its
    // class at the first token; or, with one class, the bits of a float.
    const uint32_t *targets;
    const uint32_t *lengths; // [rows]: the tokens before the padding. NULL for full rows.
    const uint32_t *source_ids, *source_lengths; // The same, for what the encoder reads.
    const uint32_t *types; // [rows, length]: each token's segment, for BERT. NULL for all 0.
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
    double aux_loss; // What the block added to the loss, which `loss` leaves out.
} tfvk_step_result;

// Queues one step of training and returns, so that the next batch can be made meanwhile. If two
// steps are waiting already, it first waits for the older and drops its result.
TFVK_API tfvk_status tfvk_model_step(tfvk_model *handle, const tfvk_batch *batch,
                                     const tfvk_adamw *adamw, tfvk_error *err);

// Waits for the oldest waiting step. Fails with TFVK_ERR_RESULT if the model has diverged. From
// then on so do stepping, evaluating, generating and saving, until a weight is written.
TFVK_API tfvk_status tfvk_model_wait(tfvk_model *handle, tfvk_step_result *result, tfvk_error *err);

// A forward pass, without dropout, after all queued steps. `logits` is [rows, length, vocab],
// or for a classifier [rows, length, classes].
// Either result may be NULL, and for logits alone so may the batch's targets.
TFVK_API tfvk_status tfvk_model_evaluate(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                         float *logits, tfvk_error *err);

// A forward and a backward pass, with dropout, that changes no weight. `loss` may be NULL.
TFVK_API tfvk_status tfvk_model_backward(tfvk_model *handle, const tfvk_batch *batch, double *loss,
                                         tfvk_error *err);

// ---- Looking inside ----------------------------------------------------------------------------
// These wait for all queued steps. `count` is the number of floats at `values`, and must be the
// tensor's.

typedef struct tfvk_weight {
    const char *name; // The model's own, and the checkpoint's key. NULL past the last weight.
    tfvk_shape shape;
} tfvk_weight;

TFVK_API tfvk_weight tfvk_model_weight(const tfvk_model *handle, size_t index);

TFVK_API tfvk_status tfvk_model_read_weight(tfvk_model *handle, const char *name, float *values,
                                            size_t count, tfvk_error *err);
TFVK_API tfvk_status tfvk_model_write_weight(tfvk_model *handle, const char *name,
                                             const float *values, size_t count, tfvk_error *err);

// Of the mean loss, from the last step or backward pass, before clipping.
TFVK_API tfvk_status tfvk_model_read_gradient(tfvk_model *handle, const char *name, float *values,
                                              size_t count, tfvk_error *err);

// Runs the batch forward, and gives a layer's output: [rows, length, d_model]. Layers count from 0.
// A seq2seq model's encoder comes first, and its outputs are as long as the source.
TFVK_API tfvk_status tfvk_model_read_layer(tfvk_model *handle, const tfvk_batch *batch,
                                           uint32_t layer, float *values, size_t count,
                                           tfvk_error *err);

// ---- Text --------------------------------------------------------------------------------------
// Text that a call gives is followed by a zero, which its size does not count; the place for that
// size may be NULL. Free text and ids with tfvk_free.

TFVK_API tfvk_status tfvk_model_tokenize(tfvk_model *handle, const char *text, size_t size,
                                         uint32_t **ids, size_t *count, tfvk_error *err);
TFVK_API tfvk_status tfvk_model_detokenize(tfvk_model *handle, const uint32_t *ids, size_t count,
                                           char **text, size_t *size, tfvk_error *err);

// The prompt is a source. A model that was trained on pairs knows that itself, since 0.3.
#define TFVK_GENERATE_PAIRS 1U
// A temperature, top_k or top_p of 0 is the model's own, as in `tfvk generate`.
#define TFVK_GENERATE_AS_MODEL 2U

typedef struct tfvk_generate_desc {
    uint32_t struct_size;
    uint32_t flags;      // TFVK_GENERATE_* bits.
    const char *prompt;  // What to continue; for a model of pairs, the source.
    uint32_t max_tokens; // 0 is 100.
    uint32_t top_k;      // Draw from this many of the likeliest tokens; 0 for all.
    double top_p;        // Draw from the fewest that hold this much probability; 0 for all.
    double temperature;  // 0 takes the likeliest.
    uint64_t seed;
    tfvk_listener listener; // Hears each token's text as output.
} tfvk_generate_desc;

#define TFVK_GENERATE(...)                                                                         \
    (&(tfvk_generate_desc){.struct_size = sizeof(tfvk_generate_desc), __VA_ARGS__})

// Gives the text that follows the prompt.
TFVK_API tfvk_status tfvk_model_generate(tfvk_model *handle, const tfvk_generate_desc *desc,
                                         char **text, size_t *size, tfvk_error *err);

// ---- Commands ----------------------------------------------------------------------------------

typedef struct tfvk_argument {
    const char *name;  // A flag's, without the dashes: "d-model" or "d_model". NULL for an operand.
    const char *value; // As it would be typed. NULL for an option that takes none.
} tfvk_argument;

// Messages and help name options as flags, such as --d-model, and otherwise as `d_model`.
#define TFVK_COMMAND_NAME_FLAGS 1U
// `tokenize` and `report` give their text as output events, in place of results.
#define TFVK_COMMAND_AS_TEXT 2U

// Renders a chat template, which tfvk cannot do itself. `request` is a JSON object with the Jinja
// "template", its "variables", and today's "date". `*text` must last until the next call. Where the
// template has {% generation %}, the bytes 0xfe and 0xff stand around what that encloses.
typedef struct tfvk_renderer {
    tfvk_status (*render)(void *context, const char *request, const char **text, size_t *size,
                          tfvk_error *err);
    void *context;
} tfvk_renderer;

typedef struct tfvk_command_desc {
    uint32_t struct_size;
    uint32_t flags;   // TFVK_COMMAND_* bits.
    const char *name; // "train", "bench" and so on.
    const tfvk_argument *arguments;
    size_t argument_count;
    tfvk_listener listener;
    tfvk_loader loader;
    tfvk_renderer renderer; // Optional: for chats.
} tfvk_command_desc;

#define TFVK_COMMAND(...)                                                                          \
    (&(tfvk_command_desc){.struct_size = sizeof(tfvk_command_desc), __VA_ARGS__})

// Does a command's work, and gives the text that its --json prints. After a failure that is NULL,
// unless there are results all the same, as there are from a check that a block fails.
TFVK_API tfvk_status tfvk_command_run(const tfvk_command_desc *desc, char **json, tfvk_error *err);

// Gives a JSON list of the commands, each with its options and the keys of its results. `flags` are
// TFVK_COMMAND_* bits.
TFVK_API tfvk_status tfvk_command_list(uint32_t flags, char **json, tfvk_error *err);

// Lays out the JSON of `bench`, `sweep` or `report` as "txt", "csv", "md", "html" or "svg".
TFVK_API tfvk_status tfvk_format_report(const char *json, const char *format, char **text,
                                        tfvk_error *err);

typedef struct tfvk_table {
    uint32_t struct_size;
    const char *columns;      // A letter for each: 'l' for text, 'r' for numbers.
    const char *const *cells; // Row by row, starting with the titles.
    size_t cell_count;
} tfvk_table;

// Lays out a table as reports do: as "txt", "csv", "md" or "html", in which every cell stays text.
TFVK_API tfvk_status tfvk_format_table(const tfvk_table *cells, const char *format, char **text,
                                       tfvk_error *err);

// If mpirun started several processes, has `train`, `sweep` and `bench` share their work among
// them, and gives this one's rank and their count. Otherwise those are 0 and 1.
TFVK_API tfvk_status tfvk_mpi_join(uint32_t *rank, uint32_t *count, tfvk_error *err);

// Call it last. With a status other than 0, MPI ends every rank, which would wait for ever
// otherwise.
TFVK_API void tfvk_mpi_leave(int exit_status);

#ifdef __cplusplus
}
#endif

#endif
