// The safetensors format: the size of a JSON header, the header, and little-endian data.
#pragma once

#include "base/file.h"
#include "base/precision.h"
#include "base/text.h"

enum { STORED_MAX_RANK = 8 };

typedef struct stored_tensor {
    const char *name;
    const char *dtype;
    uint32_t rank;
    uint64_t dims[STORED_MAX_RANK];
    uint64_t count; // Of elements.
    bytes data;     // Not necessarily aligned.
    const input_file *file;
} stored_tensor;

// Zero is an empty file.
typedef struct safetensors {
    LIST(stored_tensor) tensors; // Sorted by name.
    label fingerprint;           // Of the block that saved it, from the metadata; or empty.
    LIST(input_file *) files;
    arena memory;
} safetensors;

// The tensors point into `content`. Close the result whether or not these succeed.
tfvk_status safetensors_parse(bytes content, safetensors *out, tfvk_error *err);
tfvk_status safetensors_open(const char *name, safetensors *out, tfvk_error *err);
// A folder's model.safetensors, or else the shards that its model.safetensors.index.json names.
tfvk_status safetensors_open_model(const char *folder, safetensors *out, tfvk_error *err);
void safetensors_close(safetensors *set);

const stored_tensor *safetensors_find(const safetensors *set, const char *name);
label stored_shape_text(const stored_tensor *tensor);

typedef struct id_range {
    int64_t least, most;
} id_range;

// Floats come from F64, F32, F16 or BF16, and ids from I64 or I32. A negative id that the range
// allows becomes UINT32_MAX.
tfvk_status stored_floats(const stored_tensor *tensor, float *values, tfvk_error *err);
tfvk_status stored_floats_at(const stored_tensor *tensor, size_t first, size_t count, float *values,
                             tfvk_error *err);
tfvk_status stored_ids(const stored_tensor *tensor, id_range range, uint32_t *ids, tfvk_error *err);

// As file_release.
void stored_release(const stored_tensor *tensor);

// Gives the values of one tensor at a time, so that a model is never in host memory whole.
typedef tfvk_status (*tensor_source)(void *context, size_t index, float *values, tfvk_error *err);

typedef struct tensor_file {
    const stored_tensor *tensors; // Only their names, ranks and dims count.
    size_t count;
    tensor_source source;
    void *context;
    precision format;
    const char *metadata[2]; // A key and its value, or NULL.
} tensor_file;

tfvk_status safetensors_write(const char *name, const tensor_file *content, tfvk_error *err);
