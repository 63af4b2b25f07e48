#include "compiler/plan/device_record.h"

#include "base/folder.h"
#include "base/system.h"
#include "compiler/codegen/templates.h"
#include "compiler/codegen/tuning.h"
#include "compiler/plan/probes.h"
#include "compiler/plan/trial_note.h"

// ---- Verdicts ----------------------------------------------------------------------------------

static first_use *known_to(const target *t)
{
    return (first_use *)t->record;
}

// One of the saved objects: "right" by kernel, "wrong" and "lost" by method, "layouts" by
// precision.
static json_t *part(const first_use *known, const char *name)
{
    return json_object_get(known->saved, name);
}

static label precision_name(const target *t)
{
    return choice_name(PRECISION_NAMES, t->precision);
}

path verdict_key(const target *t, method m)
{
    return path_format("%s %s", method_text(method_code(m)).text, precision_name(t).text);
}

bool is_core(method m)
{
    return methods_equal(method_code(m), (method){.variant = core_variant(m.kind)});
}

const char *first_use_fault(const target *t, method wrong)
{
    return json_text_at(part(known_to(t), "wrong"), verdict_key(t, wrong).text);
}

static tfvk_status drop(const target *t, method m, tfvk_error *err)
{
    first_use *known = known_to(t);
    tell_warning(known->listener, "left out %s, which failed its check on %s: %s",
                 verdict_key(t, m).text, t->device.name, first_use_fault(t, m));
    return LIST_PUSH(&known->memory, known->record.wrong, method_code(m)) ? TFVK_OK
                                                                          : FAIL_MEMORY(err);
}

static bool has_folder(const first_use *known)
{
    return *known->file.text && folder_create(cache_folder().text, &(tfvk_error){0}) == TFVK_OK;
}

static void save(const first_use *known)
{
    if (has_folder(known))
        json_write_file(known->file.text, known->saved, &(tfvk_error){0});
}

bool is_known_right(const target *t, const char *kernel)
{
    return json_object_get(part(known_to(t), "right"), kernel) != NULL;
}

void note_right(const target *t, const char *kernel)
{
    json_object_set_new(part(known_to(t), "right"), kernel, json_true());
    save(known_to(t));
}

static void blame_for_crash(const first_use *known, const char *key)
{
    const path cause = path_format("the driver or the process ended while it was tried; to try it "
                                   "again, delete %s",
                                   known->file.text);
    json_object_set_new(part(known, "wrong"), key, json_text(cause.text));
    save(known);
}

static json_t *nothing_known(const target *t)
{
    return json_pack("{s:[o, s, i], s:{}, s:{}, s:{}, s:{}}", "for", tuning_identity(&t->device),
                     templates_digest, t->device.subgroup_size, "right", "wrong", "lost",
                     "layouts");
}

static bool is_current(json_t *saved, const json_t *fresh)
{
    return json_equal(json_object_get(saved, "for"), json_object_get(fresh, "for")) &&
           json_unpack(saved, "{s:{}, s:{}, s:{}, s:{}}", "right", "wrong", "lost", "layouts") == 0;
}

tfvk_status first_use_open(target *t, first_use *known, tfvk_error *err)
{
    t->record = &known->record;
    if (!(known->saved = nothing_known(t)))
        return FAIL_MEMORY(err);
    json_t *read;
    if (json_read_file(known->file.text, &read, &(tfvk_error){0}) == TFVK_OK &&
        is_current(read, known->saved))
        json_object_update(known->saved, read);
    json_decref(read);
    for (path key; *(key = trial_note_take(known->file.text)).text;)
        blame_for_crash(known, key.text);

    known->record.flops = json_number_value(json_object_get(known->saved, "flops_per_second"));
    known->record.layouts_differ =
        json_is_false(json_object_get(part(known, "layouts"), precision_name(t).text));
    const char *key;
    json_t *cause;
    json_object_foreach (part(known, "wrong"), key, cause) {
        method m;
        if (method_parse(path_format("%.*s", (int)strcspn(key, " "), key).text, &m,
                         &(tfvk_error){0}) == TFVK_OK &&
            strcmp(verdict_key(t, m).text, key) == 0 && !is_core(m))
            TRY(drop(t, m, err));
    }
    return TFVK_OK;
}

void first_use_close(first_use *known)
{
    json_decref(known->saved);
    arena_free(&known->memory);
    *known = (first_use){0};
}

// A device can be lost for other reasons, so only the second time counts.
static void note_loss(const first_use *known, const char *key)
{
    if (json_object_get(part(known, "lost"), key))
        blame_for_crash(known, key);
    json_object_set_new(part(known, "lost"), key, json_true());
    save(known);
}

tfvk_status first_use_try(gpu *device, const target *t, method m, trial_work work, void *context,
                          tfvk_error *err)
{
    first_use *known = known_to(t);
    if (!known || is_core(m))
        return work(context, err);
    const path key = verdict_key(t, m);
    const trial_note note = trial_note_write(has_folder(known) ? known->file.text : "", key.text);
    const tfvk_status status = work(context, err);
    trial_note_clear(note);
    if (status == TFVK_OK || status == TFVK_ERR_MEMORY || status == TFVK_ERR_SYSTEM ||
        status == TFVK_ERR_CANCELLED)
        return status;
    if (gpu_is_lost(device)) {
        if (t->device.type != GPU_SOFTWARE) // There a faulty kernel ends the process instead.
            note_loss(known, key.text);
        return status;
    }
    json_object_set_new(part(known, "wrong"), key.text, json_text(err->message));
    save(known);
    return drop(t, m, err);
}

// ---- Probes ------------------------------------------------------------------------------------

// A software device has no watchdog.
tfvk_status first_use_measure(gpu *device, const target *t, bool *outdated, tfvk_error *err)
{
    first_use *known = known_to(t);
    if (known->record.flops > 0 || t->device.type == GPU_SOFTWARE)
        return TFVK_OK;
    TRY(probe_speed(device, t, &known->record.flops, err));
    json_object_set_new(known->saved, "flops_per_second", json_number(known->record.flops));
    save(known);
    *outdated = true;
    return TFVK_OK;
}

typedef struct layout_trial {
    gpu *device;
    const target *target;
    bool are_alike;
} layout_trial;

static tfvk_status try_layouts(void *context, tfvk_error *err)
{
    layout_trial *trial = context;
    return probe_layouts(trial->device, trial->target, &trial->are_alike, err);
}

tfvk_status first_use_probe_layouts(gpu *device, const target *t, tfvk_error *err)
{
    first_use *known = known_to(t);
    const method needs_it = {
        CHOICE_ATTENTION, variant_named(CHOICE_ATTENTION, "cooperative"), {.registers = 1}};
    if (!known || json_object_get(part(known, "layouts"), precision_name(t).text))
        return TFVK_OK;
    layout_trial trial = {.device = device, .target = t};
    if (!method_lack(needs_it, t))
        TRY(first_use_try(device, t, needs_it, try_layouts, &trial, err));
    known->record.layouts_differ = !trial.are_alike;
    json_object_set_new(part(known, "layouts"), precision_name(t).text,
                        json_boolean(trial.are_alike));
    save(known);
    return TFVK_OK;
}
