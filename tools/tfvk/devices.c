#include "commands.h"
#include "hardware.h"
#include "output.h"

static void print_variants(json_t *device)
{
    const char *kind;
    json_t *names;
    json_object_foreach (json_object_get(device, "variants"), kind, names) {
        printf("   %-10s", kind);
        size_t i;
        json_t *name;
        json_array_foreach (names, i, name)
            printf("%s %s", i ? "," : "", json_string_value(name));
        putchar('\n');
    }
}

static void print_device(const gpu_info *info, json_t *as_json)
{
    printf("%s%u: %s\n", info->index ? "\n" : "", info->index, info->name);
    printf("   type       %s, by %s\n", gpu_type_name(info->type), info->vendor);
    printf("   driver     %s, Vulkan %s\n", info->driver, info->api);
    if (info->unusable) {
        printf("   unusable   %s\n", info->unusable);
        return;
    }
    if (info->duplicate)
        printf("   duplicate  of an earlier device: the same card, under another driver\n");
    printf("   memory     %s; %s in a binding; %s shared\n", gpu_room_text(info).text,
           text_bytes(info->max_binding).text, text_bytes(info->shared_bytes).text);
    if (info->matrix.m)
        printf("   matrices   %u x %u x %u, for --precision f16%s\n", info->matrix.m,
               info->matrix.n, info->matrix.k, info->matrix.bfloat16 ? " and bf16" : "");
    if (info->unused_matrices || info->unused_bfloat16)
        printf("   matrices   %sunused: this tfvk was built with too old a glslang or Vulkan "
               "headers\n",
               info->unused_bfloat16 ? "for bf16 " : "");
    print_variants(as_json);
}

static tfvk_status list_devices(const arguments *args, tfvk_error *err)
{
    arena memory = {0};
    gpu_list devices = {0};
    const tfvk_status status = gpu_enumerate(&memory, &devices, err);
    json_t *results = json_array();
    LIST_EACH (info, devices) {
        json_t *result = device_json(info);
        json_object_set_new(result, "duplicate", json_boolean(info->duplicate));
        if (!wants_json(args))
            print_device(info, result);
        json_array_append_new(results, result);
    }
    arena_free(&memory);
    return finish_results(args, status, results, err);
}

const command devices_command = {"devices",
                                 "Lists the devices, and the kernel variants that each can run",
                                 "tfvk devices --json", .run = list_devices};
