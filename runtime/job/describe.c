#include "job/describe.h"

static json_t *variants_json(const gpu_info *info)
{
    const target t = {.device = *info, .precision = PRECISION_F16};
    json_t *families = json_object();
    for (choice_kind kind = 0; kind < CHOICE_COUNT && !info->unusable; kind++) {
        json_t *names = json_array();
        for (const variant *v = variants_of(kind); v->name; v++)
            if (variant_runs(v, &t))
                json_array_append_new(names, json_string(v->name));
        json_object_set_new(families, choice_name(CHOICE_NAMES, kind).text, names);
    }
    return families;
}

json_t *device_json(const gpu_info *info)
{
    return json_pack(
        "{s:i, s:o, s:s, s:s, s:o, s:s, s:b, s:o, s:o, s:i, s:i, s:o, s:s}", "index", info->index,
        "name", json_text(info->name), "vendor", info->vendor, "type", gpu_type_name(info->type),
        "driver", json_text(info->driver), "vulkan", info->api, "usable", !info->unusable,
        "memory_bytes", json_count(info->memory_bytes), "max_binding_bytes",
        json_count(info->max_binding), "shared_memory_bytes", info->shared_bytes, "subgroup_size",
        info->subgroup_size, "variants", variants_json(info), "uuid", info->uuid);
}

json_t *workload_json(const model_spec *s, const target *t)
{
    json_t *result = model_json(s);
    json_object_set_new(result, "device", device_json(&t->device));
    json_object_set_new(result, "precision",
                        json_string(choice_name(PRECISION_NAMES, t->precision).text));
    json_object_set_new(result, "recompute", json_boolean(t->recompute));
    json_object_set_new(result, "batch", json_count(s->shape.rows));
    json_object_set_new(result, "length", json_count(s->shape.length));
    return result;
}
