#include "train/diagnose.h"

#include <math.h>
#include <stdlib.h>

// Beyond this a square overflows, as it does in a norm or in the gradients' clipping.
#define TOO_LARGE 1e19F

// Reads a kept tensor, or else a parameter's gradient.
static bool is_spoiled(const batch_plan *p, const tensor *kept, size_t parameter_index)
{
    const size_t count = shape_elements(
        kept ? kept->shape : p->model->blueprint->parameters.items[parameter_index].shape);
    float *values = malloc(count * sizeof *values);
    tfvk_error ignored;
    bool spoiled = false;
    if (values &&
        (kept ? plan_read(&p->plan, kept, values, &ignored)
              : model_read(p->model, parameter_index, GRADIENTS, values, &ignored)) == TFVK_OK)
        for (size_t i = 0; i < count; i++)
            spoiled |= !(fabsf(values[i]) < TOO_LARGE);
    free(values);
    return spoiled;
}

bool diagnose(plan_cache *plans, const token_batch *b, step_options step, tfvk_error *err)
{
    batch_plan *p;
    tfvk_error ignored;
    if (plan_cache_submit(plans, (plan_options){.gradients = true, .watch = WATCH_LAYERS}, b, step,
                          &p, &ignored) != TFVK_OK)
        return false;
    LIST_EACH (layer, p->probes) {
        if (is_spoiled(p, layer->tensor, 0)) {
            error_append(err, ", first in the output of %s", layer->title);
            return true;
        }
    }
    const parameter_list *parameters = &p->model->blueprint->parameters;
    for (size_t i = parameters->count; i-- > 0;) {
        const parameter *each = &parameters->items[i];
        if (is_spoiled(p, NULL, i)) {
            error_append(err, ", first in %s, at the gradient of %s",
                         each->layer ? scope_text((scope){.layer = each->layer}).text
                                     : "the layers around the blocks",
                         each->name);
            return true;
        }
    }
    return false;
}
