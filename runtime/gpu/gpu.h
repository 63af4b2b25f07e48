// A compute device: buffers, pipelines, and programs that are recorded once and submitted often.
// This folder is the only code that sees Vulkan. One thread uses a device at a time.
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "gpu/info.h"

typedef struct gpu gpu;
typedef struct gpu_buffer gpu_buffer;
typedef struct gpu_pipeline gpu_pipeline;
typedef struct gpu_program gpu_program;

// ---- Devices -----------------------------------------------------------------------------------

typedef LIST(gpu_info) gpu_list;

// Fails, naming the step, if there is no loader, no driver or no device.
tfvk_status gpu_enumerate(arena *memory, gpu_list *devices, tfvk_error *err);

typedef struct gpu_options {
    const char *device; // An index, or part of a name, vendor or driver. NULL takes the best.
    bool statistics;    // Keep what the driver's compiler reports and makes of each pipeline.
    // If set, turns on the validation layer with its synchronization checks, and gets its messages,
    // on any thread.
    void (*validate)(void *context, const char *message);
    void *context;
} gpu_options;

tfvk_status gpu_open(const gpu_options *options, gpu **out, tfvk_error *err);
void gpu_close(gpu *device); // Destroy its buffers and programs first.
const gpu_info *gpu_describe(const gpu *device);
bool gpu_is_lost(gpu *device); // Waits until it is idle.

// Where to cache something for this device and driver. Empty if this user has no such place.
path gpu_cache_file(const gpu_info *info, const char *name, const char *suffix);

// ---- Memory ------------------------------------------------------------------------------------

// Every offset that is bound must be a multiple of this, the most that Vulkan may ask.
enum { GPU_ALIGNMENT = 256 };

typedef struct gpu_span {
    gpu_buffer *buffer;
    uint64_t offset, size; // In bytes.
} gpu_span;

typedef enum gpu_place { GPU_ON_DEVICE, GPU_ON_HOST } gpu_place;

tfvk_status gpu_buffer_create(gpu *device, uint64_t size, gpu_place place, gpu_span *out,
                              tfvk_error *err);
void gpu_buffer_destroy(gpu_buffer *buffer); // Waits until the device is idle.
void *gpu_mapped(gpu_span span);             // Of a buffer on the host.
uint64_t gpu_address(gpu_span span);         // Where gpu_info.addresses is set.
uint64_t gpu_used_bytes(const gpu *device);
uint64_t gpu_peak_bytes(const gpu *device);
void gpu_set_peak(gpu *device, uint64_t peak); // No less than what is in use.

static inline gpu_span gpu_subspan(gpu_span span, uint64_t offset, uint64_t size)
{
    return (gpu_span){.buffer = span.buffer, .offset = span.offset + offset, .size = size};
}

// "8.0 GiB", and what other programs hold of it, if that matters.
label gpu_room_text(const gpu_info *info);

// Stands for a buffer in a plan that is never built. Spans from one key are of one buffer.
static inline gpu_span gpu_placeholder(void *key)
{
    return (gpu_span){.buffer = key, .offset = 0, .size = 0};
}

// These follow all work submitted so far, and return when they are done.
tfvk_status gpu_write(gpu_span to, const void *data, tfvk_error *err);
tfvk_status gpu_read(gpu_span from, void *data, tfvk_error *err);
tfvk_status gpu_fill(gpu_span span, uint32_t word, tfvk_error *err);

// ---- Pipelines ---------------------------------------------------------------------------------

enum { GPU_MAX_BINDINGS = 17, GPU_PUSH_WORDS = 32 };

// Subgroups that are full have gpu_info.subgroup_size lanes, or those of its matrices.
typedef enum gpu_subgroups {
    GPU_ANY_SUBGROUPS,
    GPU_FULL_SUBGROUPS,
    GPU_MATRIX_SUBGROUPS
} gpu_subgroups;

typedef struct gpu_pipeline_desc {
    uint64_t code_hash; // Of all the code, or of all the source that it was made from.
    const uint32_t *spirv;
    size_t spirv_size;
    uint32_t storage_bindings; // A bit for each binding of that kind.
    uint32_t texel_bindings;
    uint32_t narrow_texels; // Those texel bindings whose texels are two words, not four floats.
    gpu_subgroups subgroups;
} gpu_pipeline_desc;

bool gpu_same_pipeline(const gpu_pipeline_desc *a, const gpu_pipeline_desc *b);

// The device owns its pipelines. This looks one up, without the SPIR-V; NULL if there is none.
const gpu_pipeline *gpu_pipeline_find(const gpu *device, const gpu_pipeline_desc *desc);

// Makes one that was not found. Several threads may do this at once, and nothing else meanwhile.
tfvk_status gpu_pipeline_create(gpu *device, const gpu_pipeline_desc *desc,
                                const gpu_pipeline **out, tfvk_error *err);

typedef struct gpu_statistic {
    char name[256];
    double value;
    uint64_t hash; // In its place, if it is too large to be a count. Otherwise 0.
} gpu_statistic;

typedef LIST(gpu_statistic) gpu_statistics;

// Empty unless the device was opened for statistics and its driver has any.
tfvk_status gpu_pipeline_statistics(gpu *device, const gpu_pipeline *pipeline, arena *memory,
                                    gpu_statistics *out, tfvk_error *err);

// One of the forms that the driver's compiler took the code through, such as its assembly.
typedef struct gpu_representation {
    const char *name, *text;
} gpu_representation;

typedef LIST(gpu_representation) gpu_representations;

// The same holds for these.
tfvk_status gpu_pipeline_representations(gpu *device, const gpu_pipeline *pipeline, arena *memory,
                                         gpu_representations *out, tfvk_error *err);

// ---- Programs ----------------------------------------------------------------------------------

enum { GPU_MAX_GROUPS = 65535 }; // On each axis; the least that Vulkan allows.

typedef struct gpu_command {
    enum { GPU_DISPATCH, GPU_COPY, GPU_FILL } kind;
    bool barrier;        // Waits for the commands before it.
    bool new_submission; // Gives the driver's watchdog, and the desktop, a turn before it.
    const gpu_pipeline *pipeline;
    gpu_span spans[GPU_MAX_BINDINGS]; // By binding. A copy is from [0] to [1]; a fill is of [0].
    uint32_t push[GPU_PUSH_WORDS];    // A fill's word is [0].
    uint32_t groups[3];
} gpu_command;

// A program follows whatever was submitted before it, and the host sees what it wrote.
// A timed one runs its commands one by one, and takes a timestamp after each.
tfvk_status gpu_program_create(gpu *device, const gpu_command *commands, size_t count, bool timed,
                               gpu_program **out, tfvk_error *err);

// Copies that run beside the kernels, on a queue of their own where the device has one. They follow
// only the work that the host has waited for, and take buffers made since gpu_expect_transfers.
void gpu_expect_transfers(gpu *device);
tfvk_status gpu_transfer_create(gpu *device, const gpu_command *commands, size_t count,
                                gpu_program **out, tfvk_error *err);

void gpu_program_destroy(gpu_program *program); // Waits until the device is idle.

// Returns at once. The program may be submitted again while it runs.
tfvk_status gpu_submit(gpu_program *program, tfvk_error *err);

// Submits, in such a way that gpu_wait can wait for it and for everything before it.
tfvk_status gpu_submit_awaited(gpu_program *program, tfvk_error *err);
tfvk_status gpu_wait(gpu_program *program, tfvk_error *err);
bool gpu_ends_within(const gpu_program *program, double seconds); // gpu_wait then tells how.
tfvk_status gpu_run(gpu_program *program, tfvk_error *err);       // Both of the above.

// The device's time for each command of a timed program that has finished.
tfvk_status gpu_program_times(gpu_program *program, double *seconds, tfvk_error *err);
