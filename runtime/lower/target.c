#include "lower/target.h"

#include "base/numbers.h"

#include <math.h>

const variant *variants_of(family kind)
{
    static const variant *const lists[] = {matmul_variants, attention_variants, rows_variants,
                                           loads_variants};
    return lists[kind];
}

const variant *variant_named(family kind, const char *name)
{
    for (const variant *v = variants_of(kind); v->name; v++)
        if (names_match(v->name, name))
            return v;
    return NULL;
}

static const char *lack_of(const variant *v, const target *t)
{
    for (size_t i = 0; t->verdicts && i < t->verdicts->wrong.count; i++)
        if (t->verdicts->wrong.items[i] == v)
            return "a driver on which it gives right results";
    return v->lacks ? v->lacks(t) : NULL;
}

// A variant's sizes follow it in its list, and it runs if the smallest does.
const char *variant_lack(const variant *v, const target *t)
{
    return lack_of(v->stands_for_sizes ? v + 1 : v, t);
}

bool variant_runs(const variant *v, const target *t)
{
    return v && !variant_lack(v, t);
}

double launch_flops_limit(const target *t)
{
    const double seconds = 0.25;
    const double flops = t->verdicts ? t->verdicts->flops : 0;
    return flops > 0 ? exp2(floor(log2(flops * seconds))) : 0x1p62;
}

target target_untuned(const target *t)
{
    return (target){.device = t->device,
                    .precision = t->precision,
                    .recompute = t->recompute,
                    .verdicts = t->verdicts,
                    .emulated_matrices = t->emulated_matrices};
}

tfvk_status target_force(target *t, const char *assignment, tfvk_error *err)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return FAIL_INPUT(err, "'%s' is not OP=NAME, such as matmul=tiled", assignment);
    const label op = text_format("%.*s", (int)(equals - assignment), assignment);
    uint32_t kind;
    TRY(parse_choice(op.text, FAMILY_NAMES, &kind, err));

    const variant *wanted = variant_named(kind, equals + 1);
    if (!wanted) {
        error_set(err, TFVK_ERR_INPUT, "%s has no variant '%s'; it has", op.text, equals + 1);
        for (const variant *v = variants_of(kind); v->name; v++)
            error_append(err, "%s %s", v == variants_of(kind) ? "" : ",", v->name);
        return TFVK_ERR_INPUT;
    }
    if (!variant_runs(wanted, t))
        return FAIL_INPUT(err, "%s cannot run on %s: it needs %s", assignment, t->device.name,
                          variant_lack(wanted, t));
    t->forced[kind] = wanted;
    return TFVK_OK;
}

const variant *core_variant(family kind)
{
    static const char *const core[FAMILY_COUNT] = {"tiled-32", "tiled", "team", "storage"};
    return variant_named(kind, core[kind]);
}

void target_force_core(target *t)
{
    for (family kind = 0; kind < FAMILY_COUNT; kind++)
        t->forced[kind] = core_variant(kind);
}

choice *target_tuned(const target *t, const char *problem)
{
    LIST_EACH (c, t->tuned)
        if (strcmp(c->problem.text, problem) == 0)
            return c;
    return NULL;
}

const variant *first_that_runs(const target *t, family kind, const char *const *names)
{
    while (names[1] && !variant_runs(variant_named(kind, *names), t))
        names++;
    return variant_named(kind, *names);
}

bool force_next_variant(target *t, family kind)
{
    const variant *next = t->forced[kind] ? t->forced[kind] + 1 : variants_of(kind);
    while (next->name && !variant_runs(next, t))
        next++;
    t->forced[kind] = next->name ? next : NULL;
    return next->name != NULL;
}

const char *lacks_narrow_subgroups(const target *t)
{
    const uint32_t lanes = t->device.subgroup_size;
    return t->device.shuffles && lanes >= 4 && lanes <= 16 ? NULL
                                                           : "shuffles in subgroups of 4 to 16";
}

const char *lacks_fast_addresses(const target *t)
{
    const gpu_info *device = &t->device;
    return device->addresses && !device->slow_storage_loads
               ? lacks_narrow_subgroups(t)
               : "a software driver with fast loads through device addresses";
}

const char *lacks_matrices(const target *t)
{
    const gpu_info *device = &t->device;
    const bool bf16 = t->precision == PRECISION_BF16;
    if (device->unused_matrices || (bf16 && device->unused_bfloat16))
        return "a tfvk built with a newer glslang and Vulkan headers";
    if (device->matrix.max_threads < 256 || device->shared_bytes < 32 * KIB)
        return "cooperative matrices";
    if (bf16 && !device->matrix.bfloat16)
        return "cooperative matrices of bf16";
    return t->precision == PRECISION_F32 ? "a precision of f16" : NULL;
}

// With matrices of 8 x 8, other kernels are faster on lavapipe, and are reported to be on Intel's
// Alchemist. There only the tuner chooses matrices.
bool prefers_matrices(const target *t)
{
    return !lacks_matrices(t) && t->device.matrix.n > 8;
}
