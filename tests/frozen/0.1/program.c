// A program as one was written for 0.1: program CHECKPOINT PLUGIN OUT. It makes every call.
#include "tfvk/tfvk.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static const uint32_t ids[] = {3, 1, 4, 1, 5, 9}, targets[] = {1, 4, 1, 5, TFVK_NO_TARGET, 0},
                          lengths[] = {3, 2};
    static float logits[6 * 256];
    const tfvk_batch *batch =
        TFVK_BATCH(.rows = 2, .length = 3, .ids = ids, .targets = targets, .lengths = lengths);
    const tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    tfvk_step_result step = {sizeof step};
    tfvk_error err = {0};
    tfvk_device *device = NULL;
    tfvk_model *model = NULL;
    double loss;
    const bool done =
        argc == 4 && !tfvk_device_open(TFVK_DEVICE(.precision = "f32"), &device, &err) &&
        !tfvk_model_create(device, TFVK_MODEL(.checkpoint = argv[1], .block = argv[2], .seed = 1),
                           &model, &err) &&
        !tfvk_model_step(model, batch, &adamw, &err) && !tfvk_model_wait(model, &step, &err) &&
        !tfvk_model_evaluate(model, batch, &loss, logits, &err) &&
        !tfvk_model_save(model, argv[3], &err) && *tfvk_version() && *tfvk_device_name(device);
    if (done)
        printf("%u %u %.3f %.3f %.3f %.3f\n", (unsigned)tfvk_model_parameters(model),
               tfvk_model_settings(model)->layers, step.loss, step.gradient_norm, loss,
               (double)logits[1]);
    else
        fprintf(stderr, "%s\n", err.message);
    tfvk_model_destroy(model);
    tfvk_device_close(device);
    return !done;
}
