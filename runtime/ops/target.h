// The device that a graph is lowered for, and the choice among kernel variants.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "gpu/info.h"

typedef enum precision { PRECISION_F32, PRECISION_F16 } precision;
#define PRECISION_NAMES "f32|f16"

// The things that can be done in more than one way.
typedef enum family {
    FAMILY_MATMUL,
    FAMILY_ATTENTION,
    FAMILY_ROWS,
    FAMILY_LOADS,
    FAMILY_COUNT
} family;
#define FAMILY_NAMES "matmul|attention|rows|loads"

typedef struct target target;

typedef struct variant {
    const char *name;
    const char *(*lacks)(const target *t); // What it needs and the target has not, or NULL.
    const void *detail;                    // The family's own.
} variant;

// Each list ends with a variant that has no name.
extern const variant matmul_variants[], attention_variants[], rows_variants[], loads_variants[];
const variant *variants_of(family kind);

struct target {
    gpu_info device;
    precision precision;
    const variant *forced[FAMILY_COUNT];
};

// Takes "FAMILY=NAME", and fails if the target cannot run it.
tfvk_status target_force(target *t, const char *assignment, tfvk_error *err);

const variant *variant_named(family kind, const char *name); // NULL if there is none.
bool variant_runs(const variant *v, const target *t);

// The forced variant, or else the first of `preferred` (ending in NULL) that runs, or else the
// last.
const variant *target_choose(const target *t, family kind, const char *const *preferred);

// For variants in which one small subgroup is the whole workgroup.
const char *lacks_narrow_subgroups(const target *t);
