// Reading and writing what is inside a model.
#include "api/api.h"

#include <math.h>

tfvk_weight tfvk_model_weight(const tfvk_model *handle, size_t index)
{
    if (!handle || index >= handle->model.blueprint->parameters.count)
        return (tfvk_weight){0};
    const parameter *p = &handle->model.blueprint->parameters.items[index];
    return (tfvk_weight){.name = p->name, .shape = p->shape};
}

static tfvk_status check_room(const char *name, tfvk_shape shape, const float *values, size_t count,
                              tfvk_error *err)
{
    REQUIRE(values, "the array of values", err);
    if (count != shape_elements(shape))
        return FAIL_INPUT(err, "%s is %s, and the array has %zu values", name,
                          shape_text(shape).text, count);
    return TFVK_OK;
}

// Also waits for the queued steps.
static tfvk_status find_weight(const tfvk_model *handle, const char *name, const float *values,
                               size_t count, size_t *index, tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    REQUIRE(name, "the weight's name", err);
    const parameter_list *all = &handle->model.blueprint->parameters;
    for (*index = 0; *index < all->count; ++*index) {
        if (strcmp(all->items[*index].name, name) != 0)
            continue;
        TRY(check_room(name, all->items[*index].shape, values, count, err));
        return finish_steps(handle, err);
    }
    return FAIL_INPUT(err, "the model has no weight named '%s'", name);
}

static tfvk_status read_weight(tfvk_model *handle, const char *name, float *values, size_t count,
                               tfvk_error *err)
{
    size_t index;
    TRY(find_weight(handle, name, values, count, &index, err));
    return model_read(&handle->model, index, WEIGHTS, values, err);
}

tfvk_status tfvk_model_read_weight(tfvk_model *handle, const char *name, float *values,
                                   size_t count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, read_weight(handle, name, values, count, api_enter(&call, err)));
}

static tfvk_status write_weight(tfvk_model *handle, const char *name, const float *values,
                                size_t count, tfvk_error *err)
{
    size_t index;
    TRY(find_weight(handle, name, values, count, &index, err));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return FAIL_INPUT(err, "element %zu for %s is %g", i, name, (double)values[i]);
    TRY(model_write(&handle->model, index, WEIGHTS, values, err));
    handle->model.is_in_base[index] = false;
    handle->steps->divergence.status = TFVK_OK;
    return TFVK_OK;
}

tfvk_status tfvk_model_write_weight(tfvk_model *handle, const char *name, const float *values,
                                    size_t count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, write_weight(handle, name, values, count, api_enter(&call, err)));
}

static tfvk_status read_gradient(tfvk_model *handle, const char *name, float *values, size_t count,
                                 tfvk_error *err)
{
    size_t index;
    TRY(find_weight(handle, name, values, count, &index, err));
    if (handle->steps->gradient_scale == 0)
        return FAIL_INPUT(err, "there are no gradients before a step or a backward pass");
    return model_read_gradient(&handle->model, index, handle->steps->gradient_scale, values, err);
}

tfvk_status tfvk_model_read_gradient(tfvk_model *handle, const char *name, float *values,
                                     size_t count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, read_gradient(handle, name, values, count, api_enter(&call, err)));
}

static tfvk_status read_layer(tfvk_model *handle, const tfvk_batch *batch, uint32_t layer,
                              float *values, size_t count, tfvk_error *err)
{
    REQUIRE(handle, "the model", err);
    const uint32_t layers = layer_count(tfvk_model_settings(handle));
    if (layer >= layers)
        return FAIL_INPUT(err, "there is no layer %u: the model's are 0 to %u", layer, layers - 1);
    batch_plan *p;
    TRY(submit_batch(handle, batch, (plan_options){.output = TO_LAYERS, .watch = WATCH_LAYERS}, &p,
                     err));
    const tensor *output = p->probes.items[layer].tensor;
    TRY(check_room("the layer's output", output->shape, values, count, err));
    return plan_read(&p->plan, output, values, err);
}

tfvk_status tfvk_model_read_layer(tfvk_model *handle, const tfvk_batch *batch, uint32_t layer,
                                  float *values, size_t count, tfvk_error *err)
{
    api_call call;
    return api_leave(&call, read_layer(handle, batch, layer, values, count, api_enter(&call, err)));
}
