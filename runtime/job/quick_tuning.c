#include "job/quick_tuning.h"

#include "compiler/codegen/tuning.h"
#include "distributed/shared_tuning.h"

// One that is refused is left for its own planning to explain.
static bool will_run(const tfvk_device *device, const planned_work *work)
{
    const model_use use = use_in(work->mode, (muon_options){0}, &device->target);
    const plan_options step = {.shape = work->shape, .gradients = work->mode == MODE_TRAIN};
    tfvk_error ignored;
    return model_check_memory(work->blueprint, device->gpu, &device->target, use, &ignored) ==
               TFVK_OK &&
           batch_plan_foresee(work->blueprint, device->gpu, &device->target, use, step, &ignored) ==
               TFVK_OK;
}

static tfvk_status search_and_keep(tfvk_device *device, const planned_work *work, bool *searched,
                                   tfvk_error *err)
{
    if (device->target.device.type == GPU_SOFTWARE || work->mode == MODE_DECODE ||
        !will_run(device, work))
        return TFVK_OK;
    tuned_problems problems;
    TRY(tune(&(tuner_job){.blueprint = work->blueprint,
                          .device = device->gpu,
                          .target = &device->target,
                          .shape = work->shape,
                          .mode = work->mode,
                          .steps = work->steps,
                          .memory = &device->memory,
                          .listener = work->listener},
             &problems, err));
    size_t changed = 0;
    LIST_EACH (p, problems)
        changed += !methods_equal(p->best, p->usual.method);
    if (!(*searched = problems.count > 0))
        return TFVK_OK;
    tell_note(work->listener,
              "timed kernels for %zu of the step's shapes, and found faster ones for %zu",
              problems.count, changed);
    tfvk_error unsaved;
    if (tuning_save(&device->target, &unsaved) != TFVK_OK)
        tell_warning(work->listener, "they will be timed again: %s", unsaved.message);
    return TFVK_OK;
}

tfvk_status tune_quickly(tfvk_device *device, const planned_work *work, bool *searched,
                         tfvk_error *err)
{
    bool leads, did_search = false;
    TRY(ranks_first_with_card(work->ranks, &device->target, &leads, err));
    if (leads)
        TRY(search_and_keep(device, work, &did_search, err));
    double searches = did_search;
    TRY(ranks_sum(work->ranks, &searches, 1, err));
    if (searched)
        *searched |= searches > 0;
    return ranks_share_tuning(work->ranks, &device->target, &device->memory, NULL, err);
}
