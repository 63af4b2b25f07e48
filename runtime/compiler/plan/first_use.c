// Holding each new kernel of a step against the core kernel, on a small sample of its own node.
#include "compiler/codegen/source.h"
#include "compiler/plan/device_record.h"
#include "compiler/plan/sample.h"

#include <inttypes.h>

// A kernel with no verdict, and the first node that runs it.
typedef struct unchecked {
    method method;
    const node *node;
    const char *key;
} unchecked;

typedef LIST(unchecked) unchecked_list;

// Those of one method.
typedef struct check {
    gpu *device;
    const target *target;
    unchecked_list kernels;
    sample *samples;
    sample_results *wanted;
    arena memory;
} check;

// Runs every sample, on the core kernels or else on their own methods.
static tfvk_status run_samples(check *c, bool on_core, tfvk_error *err)
{
    for (size_t i = 0; i < c->kernels.count; i++) {
        const method own = c->kernels.items[i].method;
        target trial = target_untuned(c->target);
        target_force_core(&trial);
        trial.forced_tiles[CHOICE_MATMUL].splits = 1;
        if (own.kind != CHOICE_LOADS) // Loads stay as the step has them, unless they are tried.
            trial.forced[CHOICE_LOADS] = c->target->forced[CHOICE_LOADS];
        if (!on_core) {
            trial.forced[own.kind] = own.variant;
            trial.forced_tiles[own.kind] = own.tiles;
        }
        TRY(sample_schedule(c->kernels.items[i].node, SMALL_SIZE, &trial, &c->samples[i], err));
    }
    TRY(samples_compile(c->device, c->samples, c->kernels.count, err));
    for (size_t i = 0; i < c->kernels.count; i++) {
        sample_results got;
        TRY(sample_run(&c->samples[i], c->device, &c->memory, on_core ? &c->wanted[i] : &got, err));
        if (!on_core)
            TRY(sample_compare(&c->samples[i], &got, &c->wanted[i], err));
        plan_destroy(&c->samples[i].plan);
    }
    return TFVK_OK;
}

static tfvk_status try_samples(void *context, tfvk_error *err)
{
    check *c = context;
    TRY(run_samples(c, false, err));
    LIST_EACH (kernel, c->kernels)
        note_right(c->target, kernel->key);
    return TFVK_OK;
}

// Takes the kernels of that method out of the list.
static tfvk_status check_method(check *c, method m, unchecked_list *all, tfvk_error *err)
{
    size_t left = 0;
    bool listed = true;
    LIST_EACH (kernel, *all) {
        if (methods_equal(method_code(kernel->method), method_code(m)))
            listed &= LIST_PUSH(&c->memory, c->kernels, *kernel);
        else
            all->items[left++] = *kernel;
    }
    all->count = left;
    if (!listed || !(c->wanted = ARENA_NEW(&c->memory, sample_results, c->kernels.count)) ||
        !(c->samples = ARENA_NEW(&c->memory, sample, c->kernels.count)))
        return FAIL_MEMORY(err);
    if (method_lack(m, c->target))
        return TFVK_OK;
    TRY(run_samples(c, true, err));
    return first_use_try(c->device, c->target, m, try_samples, c, err);
}

static tfvk_status add_if_unchecked(const target *t, method m, const launch *what, uint64_t hash,
                                    arena *memory, unchecked_list *out, tfvk_error *err)
{
    const path key = path_format("%s %016" PRIx64, verdict_key(t, m).text, hash);
    if (is_core(m) || is_known_right(t, key.text))
        return TFVK_OK;
    LIST_EACH (earlier, *out)
        if (strcmp(earlier->key, key.text) == 0)
            return TFVK_OK;
    const unchecked fresh = {m, what->node, arena_format(memory, "%s", key.text)};
    return fresh.key && LIST_PUSH(memory, *out, fresh) ? TFVK_OK : FAIL_MEMORY(err);
}

// On a GPU every distinct kernel is checked. A software driver takes a second to compile each one's
// core twin, so there kernels that differ only in their epilogues share a check.
static tfvk_status list_unchecked(const target *t, const schedule *s, arena *memory,
                                  unchecked_list *out, tfvk_error *err)
{
    const method texels = {CHOICE_LOADS, variant_named(CHOICE_LOADS, "texel")};
    LIST_EACH (what, s->launches) {
        if (!what->method.variant || sample_rules_of(what->node)->is_unchecked)
            continue;
        // The way of loading comes first, since the other checks use it.
        if (what->operands[0].as_texels)
            TRY(add_if_unchecked(t, texels, what, 0, memory, out, err));
        launch bare = {.shader = what->shader};
        memcpy(bare.constants, what->constants, sizeof bare.constants);
        uint64_t hash;
        TRY(kernel_hash(t->device.type == GPU_SOFTWARE ? &bare : what, &hash, err));
        TRY(add_if_unchecked(t, what->method, what, hash, memory, out, err));
    }
    return TFVK_OK;
}

// A check that finds no room waits for another time. The step's own need decides whether it runs.
static tfvk_status unless_crowded(tfvk_status status)
{
    return status == TFVK_ERR_MEMORY ? TFVK_OK : status;
}

static tfvk_status check_all(gpu *device, const target *t, const schedule *s, arena *memory,
                             bool *outdated, tfvk_error *err)
{
    TRY(unless_crowded(first_use_measure(device, t, outdated, err)));
    unchecked_list all = {0};
    TRY(unless_crowded(list_unchecked(t, s, memory, &all, err)));
    while (all.count) {
        const method m = all.items[0].method;
        if (m.tiles.registers)
            TRY(first_use_probe_layouts(device, t, err));
        check c = {.device = device, .target = t};
        const tfvk_status status = check_method(&c, m, &all, err);
        for (size_t i = 0; c.samples && i < c.kernels.count; i++)
            plan_destroy(&c.samples[i].plan);
        arena_free(&c.memory);
        TRY_IN(unless_crowded(status), err, "checking %s", verdict_key(t, m).text);
        *outdated |= method_lack(m, t) != NULL;
    }
    return TFVK_OK;
}

tfvk_status first_use_check(gpu *device, const target *t, const schedule *s, bool *outdated,
                            tfvk_error *err)
{
    *outdated = false;
    if (!t->record)
        return TFVK_OK;
    arena memory = {0};
    const uint64_t peak = gpu_peak_bytes(device); // Is the model's, with or without checks.
    const tfvk_status status = check_all(device, t, s, &memory, outdated, err);
    gpu_set_peak(device, peak);
    arena_free(&memory);
    return status;
}
