#include "commands/commands.h"
#include "job/model_specs.h"
#include "model/network.h"

static json_t *params_json(const model_specs *set, const model_spec *s)
{
    const blueprint *b = s->blueprint;
    json_t *layers = json_array();
    for (uint32_t i = 0; i < layer_count(&b->settings); i++)
        json_array_append_new(layers, json_count(0));
    json_t *tensors = json_array();
    LIST_EACH (p, b->parameters) {
        json_t *layer = p->layer ? json_array_get(layers, p->layer - 1) : NULL;
        json_integer_set(layer, json_integer_value(layer) + (json_int_t)shape_elements(p->shape));
        json_t *shape = json_array();
        for (uint32_t i = 0; i < p->shape.rank; i++)
            json_array_append_new(shape, json_count(p->shape.dims[i]));
        json_array_append_new(tensors,
                              json_pack("{s:s, s:o, s:o}", "name", p->name, "shape", shape,
                                        "parameters", json_count(shape_elements(p->shape))));
    }
    json_t *result = model_json(s);
    json_object_set_new(result, "varied", varied_json(set, s));
    json_object_set_new(result, "embedding_parameters", json_count(blueprint_embedding_total(b)));
    json_object_set_new(result, "layer_parameters", layers);
    json_object_set_new(result, "tensors", tensors);
    return result;
}

static tfvk_status count_parameters(request *req, tfvk_error *err)
{
    model_specs set;
    const tfvk_status status =
        model_specs_resolve(req, (model_defaults){.preset = "gpt2", .all_blocks = true}, &set, err);
    for (size_t i = 0; status == TFVK_OK && i < set.list.count; i++)
        json_array_append_new(req->results, params_json(&set, &set.list.items[i]));
    model_specs_close(&set);
    return status;
}

static const option detail_options[] = {
    {"tensors", NULL, "a row for each tensor; the JSON always lists them"},
    {0},
};

const command params_command = {
    .name = "params",
    .summary = "Counts parameters, with no device; by default of every block, at preset gpt2",
    .example = "tfvk params --block standard --layers 1..12 --d-model 512,1024 --heads 8",
    .groups = {MODEL_OPTION_GROUPS, {"Detail", detail_options}},
    .run = count_parameters,
};
