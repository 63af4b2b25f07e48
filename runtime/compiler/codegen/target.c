#include "compiler/codegen/target.h"

#include "base/numbers.h"

#include <math.h>

const variant *variants_of(choice_kind kind)
{
    static const variant *const lists[] = {matmul_variants, attention_variants, rows_variants,
                                           loads_variants, recurrence_variants};
    return lists[kind];
}

const variant *variant_named(choice_kind kind, const char *name)
{
    for (const variant *v = variants_of(kind); v->name; v++)
        if (names_match(v->name, name))
            return v;
    return NULL;
}

path method_text(method m)
{
    const label tiles = tiling_text(m.tiles);
    return path_format("%s=%s%s%s", choice_name(CHOICE_NAMES, m.kind).text, m.variant->name,
                       *tiles.text ? ":" : "", tiles.text);
}

tfvk_status method_parse(const char *text, method *out, tfvk_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return FAIL_INPUT(err, "'%s' is not OP=NAME, such as matmul=tiled", text);
    const char *colon = equals + strcspn(equals, ":");
    const label op = text_format("%.*s", (int)(equals - text), text);
    const label name = text_format("%.*s", (int)(colon - equals - 1), equals + 1);
    uint32_t kind;
    TRY(parse_choice(op.text, CHOICE_NAMES, &kind, err));

    *out = (method){.kind = kind, .variant = variant_named(kind, name.text)};
    if (!out->variant) {
        error_set(err, TFVK_ERR_INPUT, "%s has no variant '%s'; it has", op.text, name.text);
        for (const variant *v = variants_of(kind); v->name; v++)
            error_append(err, "%s %s", v == variants_of(kind) ? "" : ",", v->name);
        return TFVK_ERR_INPUT;
    }
    if (!*colon)
        return TFVK_OK;
    if (!out->variant->numbers)
        return FAIL_INPUT(err, "%s=%s takes no tiling", op.text, name.text);
    TRY_IN(tiling_parse(colon + 1, out->variant->numbers, &out->tiles, err), err, "%s=%s", op.text,
           name.text);
    return TFVK_OK;
}

bool methods_equal(method a, method b)
{
    return a.variant == b.variant && tilings_equal(a.tiles, b.tiles);
}

method method_code(method m)
{
    m.tiles.splits = m.tiles.band = 0;
    return m;
}

static const char *failed_check(method m, const target *t)
{
    for (size_t i = 0; t->record && i < t->record->wrong.count; i++)
        if (methods_equal(t->record->wrong.items[i], method_code(m)))
            return "a driver on which it gives right results";
    return NULL;
}

static const char *lack_of(const variant *v, const target *t)
{
    const char *failure = failed_check((method){.variant = v}, t);
    return failure ? failure : v->lacks ? v->lacks(t) : NULL;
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

const char *method_lack(method m, const target *t)
{
    if (variant_lack(m.variant, t))
        return variant_lack(m.variant, t);
    if (m.tiles.registers && t->record && t->record->layouts_differ)
        return "matrices whose sums and operands lie alike";
    return failed_check(m, t);
}

double launch_flops_limit(const target *t)
{
    const double seconds = 0.25;
    const double flops = t->record ? t->record->flops : 0;
    return flops > 0 ? exp2(floor(log2(flops * seconds))) : 0x1p62;
}

target target_untuned(const target *t)
{
    return (target){.device = t->device,
                    .precision = t->precision,
                    .recompute = t->recompute,
                    .rank = t->rank,
                    .ranks = t->ranks,
                    .record = t->record,
                    .emulated_matrices = t->emulated_matrices,
                    .emulated_tensors = t->emulated_tensors};
}

tfvk_status target_force(target *t, const char *assignment, tfvk_error *err)
{
    method wanted;
    TRY(method_parse(assignment, &wanted, err));
    if (method_lack(wanted, t))
        return FAIL_INPUT(err, "%s cannot run on %s: it needs %s", assignment, t->device.name,
                          method_lack(wanted, t));
    t->forced[wanted.kind] = wanted.variant;
    t->forced_tiles[wanted.kind] = wanted.tiles;
    return TFVK_OK;
}

const variant *core_variant(choice_kind kind)
{
    static const char *const core[CHOICE_COUNT] = {"tiled-32", "tiled", "team", "storage", "tiled"};
    return variant_named(kind, core[kind]);
}

void target_force_core(target *t)
{
    for (choice_kind kind = 0; kind < CHOICE_COUNT; kind++)
        t->forced[kind] = core_variant(kind);
    memset(t->forced_tiles, 0, sizeof t->forced_tiles);
}

choice *target_tuned(const target *t, const char *problem)
{
    LIST_EACH (c, t->tuned)
        if (strcmp(c->problem.text, problem) == 0)
            return c;
    return NULL;
}

const variant *first_that_runs(const target *t, choice_kind kind, const char *const *names)
{
    while (names[1] && !variant_runs(variant_named(kind, *names), t))
        names++;
    return variant_named(kind, *names);
}

bool force_next_variant(target *t, choice_kind kind)
{
    const variant *next = t->forced[kind] ? t->forced[kind] + 1 : variants_of(kind);
    while (next->name && !variant_runs(next, t))
        next++;
    t->forced[kind] = next->name ? next : NULL;
    t->forced_tiles[kind] = (tiling){0};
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

const char *lacks_tensors(const target *t)
{
    const gpu_tensors *tensors = &t->device.tensors;
    if (lacks_matrices(t))
        return lacks_matrices(t);
    return tensors->grain && (t->precision == PRECISION_F16 || tensors->bfloat16)
               ? NULL
               : "VK_NV_cooperative_matrix2, for this precision";
}

const char *tensor_misfit(const target *t, tiling tiles)
{
    const gpu_tensors *tensors = &t->device.tensors;
    if (tiles.threads < tensors->min_threads || tiles.threads > tensors->max_threads)
        return "workgroup matrices for that many threads";
    return tiles.rows % tensors->grain || tiles.cols % tensors->grain ||
                   tiles.depth % tensors->grain
               ? "workgroup matrices of that size"
               : NULL;
}
