// Teaches a small model to count, through tfvk.h, and saves it.
//
//     cc count.c $(pkg-config --cflags --libs tfvk) -o count && ./count saved
#include <stdio.h>
#include <tfvk/tfvk.h>

enum { ROWS = 8, LENGTH = 16, VOCAB = 256, STEPS = 60 };

static tfvk_status teach(tfvk_model *model, const char *folder, tfvk_error *err)
{
    uint32_t ids[ROWS * LENGTH], targets[ROWS * LENGTH];
    const tfvk_batch *batch =
        TFVK_BATCH(.rows = ROWS, .length = LENGTH, .ids = ids, .targets = targets);
    tfvk_adamw adamw = TFVK_ADAMW_DEFAULTS;
    adamw.rate = 1e-2;

    for (uint32_t step = 0; step < STEPS; step++) {
        for (uint32_t i = 0; i < ROWS * LENGTH; i++) {
            ids[i] = (37 * step + i) % VOCAB;
            targets[i] = (ids[i] + 1) % VOCAB;
        }
        if (tfvk_model_step(model, batch, &adamw, err) != TFVK_OK)
            return err->status;
    }
    double loss;
    if (tfvk_model_evaluate(model, batch, &loss, NULL, err) != TFVK_OK)
        return err->status;
    printf("%d steps of %.0f parameters: loss %.3f\n", STEPS, (double)tfvk_model_parameters(model),
           loss);
    return tfvk_model_save(model, folder, err);
}

int main(int argc, char **argv)
{
    const tfvk_model_desc *small = TFVK_MODEL(.block = "simplified:d_model=32,layers=2");
    tfvk_error err;
    tfvk_device *device = NULL;
    tfvk_model *model = NULL;
    tfvk_status status = tfvk_device_open(NULL, &device, &err);
    if (status == TFVK_OK)
        status = tfvk_model_create(device, small, &model, &err);
    if (status == TFVK_OK)
        status = teach(model, argc > 1 ? argv[1] : "counter", &err);
    if (status != TFVK_OK)
        fprintf(stderr, "count: %s\n", err.message);
    tfvk_model_destroy(model);
    tfvk_device_close(device);
    return status != TFVK_OK;
}
