// A block that is at fault is refused before time goes into training it.
#include "base/system.h"
#include "check/check.h"
#include "job/training_plan.h"

enum { CHECKED_LENGTH = 70, MAX_CHECKED_VOCAB = 512 };

static tfvk_status run_checks(const check_job *job, const char *title, tfvk_error *err)
{
    check_report report;
    TRY(check_block(job, &report, err));
    LIST_EACH (c, report.checks)
        if (!c->passed)
            return FAIL(err, TFVK_ERR_RESULT,
                        "%s fails the check '%s': %s. Its loss would mislead; "
                        "`tfvk check` shows more, and --no-check trains it all the same",
                        title, c->name, c->fault);
    return TFVK_OK;
}

tfvk_status refuse_faults(const request *req, const dataset *data, const tfvk_device *device,
                          const model_spec *s, const char *checks, tfvk_error *err)
{
    if (option_text(req, "no-check"))
        return TFVK_OK;
    tfvk_settings settings = s->blueprint->settings;
    settings.vocab =
        MIN(settings.vocab, MAX_CHECKED_VOCAB); // The logits would be most of the work.
    blueprint smaller;
    arena memory = {0};
    length_list lengths = {0};
    tfvk_status status = batch_lengths(data, s->shape.length, &memory, &lengths, err);
    const bool takes_it =
        blueprint_make(&s->blueprint->block, &settings, false, &smaller, err) == TFVK_OK;
    const label wanted =
        text_format("%s%s", checks, device->target.precision == PRECISION_F32 ? "" : "|precision");
    const check_job job = {.blueprint = takes_it ? &smaller : s->blueprint,
                           .device = device->gpu,
                           .target = &device->target,
                           .batch = 2,
                           .length = MIN(s->shape.length, CHECKED_LENGTH),
                           .other_lengths = lengths.items,
                           .other_count = lengths.count,
                           .run_length = s->shape.length,
                           .only = wanted.text,
                           .memory = &memory,
                           .listener = req->listener};
    if (status == TFVK_OK)
        status = run_checks(&job, s->title, err);
    arena_free(&memory);
    blueprint_free(&smaller);
    return status;
}

tfvk_status refuse_leak(const request *req, const dataset *data, const tfvk_device *device,
                        const model_spec *s, tfvk_error *err)
{
    const path shipped = path_format("%s/" TFVK_PLUGIN_FOLDER "/", install_prefix().text);
    const bool is_shipped =
        bytes_start_with(bytes_of(s->blueprint->block.plugin->path), bytes_of(shipped.text));
    const bool has_nothing_to_check =
        is_encoder(&s->blueprint->settings) && device->target.precision == PRECISION_F32;
    return is_shipped || has_nothing_to_check ? TFVK_OK
                                              : refuse_faults(req, data, device, s, "causal", err);
}
