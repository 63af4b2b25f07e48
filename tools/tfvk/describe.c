#include "describe.h"

#include "base/numbers.h"
#include "output.h"

#include <math.h>

static void print_parameters(const subject *s)
{
    const uint64_t own = s->blueprint->total;
    const uint64_t standard = s->standard_total;
    printf("parameters  %s", text_count(own).text);
    if (standard && own != standard)
        printf(", %s %s (%.1f%%) against standard's %s", own < standard ? "saving" : "adding",
               text_count(MAX(own, standard) - MIN(own, standard)).text,
               100 * fabs(subject_saved(s)), text_count(standard).text);
    putchar('\n');
    if (*s->blueprint->note)
        print_line("", s->blueprint->note);
}

void print_model(const subject *s, const target *t)
{
    const tfvk_settings *own = &s->blueprint->settings;
    print_line("block", s->title);
    printf("model       %s%u layers, %u wide, %u heads of %u, d_ff %u, vocabulary %s\n",
           own->task == TFVK_TASK_SEQ2SEQ ? "2 stacks of " : "", own->layers, own->d_model,
           own->heads, own->d_head, own->d_ff, text_count(own->vocab).text);
    print_parameters(s);
    printf("device      %s, %s, %s\n", t->device.name, gpu_type_name(t->device.type),
           t->device.driver);
}

static json_t *variants_json(const gpu_info *info)
{
    const target t = {*info, PRECISION_F16};
    json_t *families = json_object();
    for (family kind = 0; kind < FAMILY_COUNT && !info->unusable; kind++) {
        json_t *names = json_array();
        for (const variant *v = variants_of(kind); v->name; v++)
            if (variant_runs(v, &t))
                json_array_append_new(names, json_string(v->name));
        json_object_set_new(families, choice_name(FAMILY_NAMES, kind).text, names);
    }
    return families;
}

json_t *device_json(const gpu_info *info)
{
    return json_pack("{s:i, s:o, s:s, s:s, s:o, s:s, s:b, s:o, s:o, s:i, s:i, s:o}", "index",
                     info->index, "name", json_text(info->name), "vendor", info->vendor, "type",
                     gpu_type_name(info->type), "driver", json_text(info->driver), "vulkan",
                     info->api, "usable", !info->unusable, "memory_bytes",
                     json_count(info->memory_bytes), "max_binding_bytes",
                     json_count(info->max_binding), "shared_memory_bytes", info->shared_bytes,
                     "subgroup_size", info->subgroup_size, "variants", variants_json(info));
}

json_t *workload_json(const subject *s, const target *t)
{
    json_t *result = subject_json(s);
    json_object_set_new(result, "device", device_json(&t->device));
    json_object_set_new(result, "precision",
                        json_string(choice_name(PRECISION_NAMES, t->precision).text));
    json_object_set_new(result, "recompute", json_boolean(t->recompute));
    json_object_set_new(result, "batch", json_count(s->shape.rows));
    json_object_set_new(result, "length", json_count(s->shape.length));
    return result;
}
