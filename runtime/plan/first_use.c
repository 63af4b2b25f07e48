#include "plan/first_use.h"

#include "base/folder.h"
#include "base/system.h"
#include "kernels/templates.h"
#include "lower/tuning.h"
#include "plan/samples.h"

// "attention=cooperative f16", which the key of a right verdict follows with the head's size.
static label verdict_key(const target *t, family kind, const variant *v)
{
    return text_format("%s=%s %s", choice_name(FAMILY_NAMES, kind).text, v->name,
                       choice_name(PRECISION_NAMES, t->precision).text);
}

static tfvk_status drop(first_use *known, const target *t, family kind, const variant *v,
                        tfvk_error *err)
{
    const label key = verdict_key(t, kind, v);
    tell_warning(known->listener, "left out %s, which failed its check on %s: %s", key.text,
                 t->device.name, json_text_at(json_object_get(known->saved, "wrong"), key.text));
    return LIST_PUSH(&known->memory, known->verdicts.wrong, v) ? TFVK_OK : FAIL_MEMORY(err);
}

static json_t *nothing_known(const target *t)
{
    return json_pack("{s:[o, s, i], s:{}, s:{}}", "for", tuning_identity(&t->device),
                     templates_digest, t->device.subgroup_size, "right", "wrong");
}

static bool is_current(const json_t *saved, const json_t *fresh)
{
    return json_equal(json_object_get(saved, "for"), json_object_get(fresh, "for")) &&
           json_is_object(json_object_get(saved, "right")) &&
           json_is_object(json_object_get(saved, "wrong"));
}

tfvk_status first_use_open(target *t, first_use *known, tfvk_error *err)
{
    t->verdicts = &known->verdicts;
    if (!(known->saved = nothing_known(t)))
        return FAIL_MEMORY(err);
    json_t *read;
    tfvk_error ignored;
    if (json_read_file(known->file.text, &read, &ignored) == TFVK_OK &&
        is_current(read, known->saved))
        json_object_update(known->saved, read);
    json_decref(read);

    known->verdicts.flops = json_number_value(json_object_get(known->saved, "flops_per_second"));
    for (family kind = 0; kind < FAMILY_COUNT; kind++)
        for (const variant *v = variants_of(kind); v->name; v++)
            if (v != core_variant(kind) && json_object_get(json_object_get(known->saved, "wrong"),
                                                           verdict_key(t, kind, v).text))
                TRY(drop(known, t, kind, v, err));
    return TFVK_OK;
}

void first_use_close(first_use *known)
{
    json_decref(known->saved);
    arena_free(&known->memory);
    *known = (first_use){0};
}

static void save(const first_use *known)
{
    tfvk_error ignored;
    if (*known->file.text && folder_create(cache_folder().text, &ignored) == TFVK_OK)
        json_write_file(known->file.text, known->saved, &ignored);
}

// A software device has no watchdog.
static tfvk_status measure(first_use *known, gpu *device, const target *t, bool *outdated,
                           tfvk_error *err)
{
    if (known->verdicts.flops > 0 || t->device.type == GPU_SOFTWARE)
        return TFVK_OK;
    TRY(sample_speed(device, t, &known->verdicts.flops, err));
    json_object_set_new(known->saved, "flops_per_second", json_number(known->verdicts.flops));
    save(known);
    *outdated = true;
    return TFVK_OK;
}

static tfvk_status judge(first_use *known, gpu *device, const target *t, const decision *d,
                         bool *outdated, tfvk_error *err)
{
    const variant *v = d->choice.variant;
    const label key = verdict_key(t, d->kind, v);
    const label sized = d->choice.d_head ? text_format("%s %u", key.text, d->choice.d_head) : key;
    json_t *right = json_object_get(known->saved, "right");
    if (v == core_variant(d->kind) || !variant_runs(v, t) || json_object_get(right, sized.text))
        return TFVK_OK;

    tfvk_error fault;
    TRY_IN(sample_variant(device, t, d, &fault, err), err, "checking %s", key.text);
    if (fault.status == TFVK_OK) {
        json_object_set_new(right, sized.text, json_true());
    } else {
        json_object_set_new(json_object_get(known->saved, "wrong"), key.text,
                            json_text(fault.message));
        TRY(drop(known, t, d->kind, v, err));
        *outdated = true;
    }
    save(known);
    return TFVK_OK;
}

// A check that finds no room waits for another time. The step's own need decides whether it runs.
static tfvk_status unless_crowded(tfvk_status status)
{
    return status == TFVK_ERR_MEMORY ? TFVK_OK : status;
}

static tfvk_status check_all(first_use *known, gpu *device, const target *t, const schedule *s,
                             bool *outdated, tfvk_error *err)
{
    TRY(unless_crowded(measure(known, device, t, outdated, err)));
    // The way of loading comes first, since the other checks use it.
    for (family kind = FAMILY_COUNT; kind-- > 0;)
        LIST_EACH (d, s->decisions)
            if (d->kind == kind)
                TRY(unless_crowded(judge(known, device, t, d, outdated, err)));
    return TFVK_OK;
}

tfvk_status first_use_check(gpu *device, const target *t, const schedule *s, bool *outdated,
                            tfvk_error *err)
{
    *outdated = false;
    if (!t->verdicts)
        return TFVK_OK;
    const uint64_t peak = gpu_peak_bytes(device); // Is the model's, with or without checks.
    const tfvk_status status = check_all((first_use *)t->verdicts, device, t, s, outdated, err);
    gpu_set_peak(device, peak);
    return status;
}
