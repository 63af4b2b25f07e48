// The device that a graph is lowered for, and the choice among kernel variants.
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/precision.h"
#include "base/text.h"
#include "compiler/codegen/tiling.h"
#include "gpu/info.h"

// The things that can be done in more than one way.
typedef enum choice_kind {
    CHOICE_MATMUL,
    CHOICE_ATTENTION,
    CHOICE_ROWS,
    CHOICE_LOADS,
    CHOICE_RECURRENCE,
    CHOICE_COUNT
} choice_kind;
#define CHOICE_NAMES "matmul|attention|rows|loads|recurrence"

typedef struct target target;

typedef struct variant {
    const char *name;
    const char *(*lacks)(const target *t); // What it needs and the target has not, or NULL.
    const void *detail;                    // The family's own.
    bool stands_for_sizes; // It is whichever of NAME-32, NAME-64 and so on suits the shape.
    const char *numbers;   // Those of a tiling that it takes, with bars between; or NULL.
} variant;

// Each list ends with a variant that has no name.
extern const variant matmul_variants[], attention_variants[], rows_variants[], loads_variants[],
    recurrence_variants[];
const variant *variants_of(choice_kind kind);

// A variant, and how it is tiled.
typedef struct method {
    choice_kind kind;
    const variant *variant;
    tiling tiles;
} method;

path method_text(method m); // As --variant takes it: "matmul=cooperative:rows=128,cols=256".
tfvk_status method_parse(const char *text, method *out, tfvk_error *err);
bool methods_equal(method a, method b);

// What a verdict on a method also holds for. Splits and bands change little of a kernel's code.
method method_code(method m);

typedef struct choice {
    label problem; // The family, the precision and the sizes: "matmul f32 1024x768x256 nn".
    method method;
} choice;

// What running on the device has shown. compiler/plan/first_use.h finds it out, and keeps it.
typedef struct device_record {
    LIST(method) wrong;  // At the target's precision. With no tiling, the whole variant is.
    double flops;        // In a second, on the core product; 0 if not measured.
    bool layouts_differ; // A lane holds other elements of a matrix of sums than of an operand.
} device_record;

struct target {
    gpu_info device;
    precision precision;
    bool recompute;                // Training keeps only each layer's input.
    bool need_not_fit;             // The step is only planned.
    device_record *record;         // Shared by copies of the target. With NULL, nothing is checked.
    const char *emulated_matrices; // For tests: GLSL in place of matrices.glsl,
    const char *emulated_tensors;  // and in place of tensors.glsl.
    uint32_t most_groups;          // For tests: in place of GPU_MAX_GROUPS, for built-in kernels.
    const variant *forced[CHOICE_COUNT];
    tiling forced_tiles[CHOICE_COUNT];
    LIST(choice) tuned;
    uint32_t rank, ranks; // Of those that share a model's optimizer. Zero is one alone.
};

// The most arithmetic in one launch, or in half a submission, so that no driver's watchdog trips.
// It follows from the device's measured speed. With none, there is no limit.
double launch_flops_limit(const target *t);

// The same target with nothing forced or tuned.
target target_untuned(const target *t);

// Takes a method's text, and fails if the target cannot run it.
tfvk_status target_force(target *t, const char *assignment, tfvk_error *err);

// Forces the variants that need only core Vulkan, which others are held against.
void target_force_core(target *t);
const variant *core_variant(choice_kind kind);

const variant *variant_named(choice_kind kind, const char *name); // NULL if there is none.
const char *variant_lack(const variant *v, const target *t);      // NULL if it runs.
bool variant_runs(const variant *v, const target *t);
const char *method_lack(method m, const target *t);

choice *target_tuned(const target *t, const char *problem); // NULL if there is none.

// The last is taken whether it runs or not, so it should need nothing.
#define FIRST_THAT_RUNS(t, kind, ...)                                                              \
    first_that_runs(t, kind, (const char *const[]){__VA_ARGS__, NULL})
const variant *first_that_runs(const target *t, choice_kind kind, const char *const *names);

// Forces each variant of a family that the target can run, in turn.
#define EACH_VARIANT(t, kind) for ((t)->forced[kind] = NULL; force_next_variant(t, kind);)
bool force_next_variant(target *t, choice_kind kind);

// For variants in which one small subgroup is the whole workgroup.
const char *lacks_narrow_subgroups(const target *t);

// For those that also read through addresses.
const char *lacks_fast_addresses(const target *t);

// For variants that use cooperative matrices.
const char *lacks_matrices(const target *t);
bool prefers_matrices(const target *t);

// For those that use NVIDIA's matrices of a whole workgroup, and for a tiling of them.
const char *lacks_tensors(const target *t);
const char *tensor_misfit(const target *t, tiling tiles);
