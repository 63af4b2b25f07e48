// The commands that try a device: devices, check, tune and kernels.
#include "printers.h"

#include <string.h>

words room_words(const json_t *device, double free_bytes)
{
    const double all = number_at(device, "memory_bytes");
    words out = size_words(free_bytes);
    const size_t used = strlen(out.text);
    if (free_bytes < 0.98 * all)
        snprintf(out.text + used, sizeof out.text - used, " free of %.16s", size_words(all).text);
    return out;
}

static void print_matrices(const json_t *device)
{
    const json_t *matrices = json_object_get(device, "matrices");
    EACH_ITEM (size, json_object_get(matrices, "shape"))
        printf(size_index ? " x %.0f" : "   matrices   %.0f", json_number_value(size));
    if (is_set(device, "matrices"))
        printf(", for --precision f16%s\n", is_set(matrices, "bf16") ? " and bf16" : "");
    if (is_set(device, "unused_matrices"))
        printf("   matrices   %sunused: this tfvk was built with too old a glslang or Vulkan "
               "headers\n",
               strcmp(text_at(device, "unused_matrices"), "bf16") ? "" : "for bf16 ");
}

static void print_abilities(const json_t *device)
{
    if (is_set(device, "duplicate"))
        printf("   duplicate  of another device, which is the same card and the one to use\n");
    printf("   memory     %s; %s in a binding; %s shared\n",
           room_words(device, number_at(device, "free_bytes")).text,
           size_words(number_at(device, "max_binding_bytes")).text,
           size_words(number_at(device, "shared_memory_bytes")).text);
    print_matrices(device);
    const char *family;
    json_t *names;
    json_object_foreach (json_object_get(device, "variants"), family, names) {
        printf("   %-10s", family);
        EACH_ITEM (name, names)
            printf("%s %s", name_index ? "," : "", json_string_value(name));
        putchar('\n');
    }
}

static tfvk_status print_devices(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    EACH_ITEM (device, results) {
        printf("%s%.0f: %s\n", device_index ? "\n" : "", number_at(device, "index"),
               text_at(device, "name"));
        printf("   type       %s, by %s\n", text_at(device, "type"), text_at(device, "vendor"));
        printf("   driver     %s, Vulkan %s\n", text_at(device, "driver"),
               text_at(device, "vulkan"));
        if (is_set(device, "unusable"))
            printf("   unusable   %s\n", text_at(device, "unusable"));
        else
            print_abilities(device);
    }
    return TFVK_OK;
}

const printer devices_printer = {.command = "devices", .end = print_devices};

static tfvk_status print_checks(printing *p, json_t *result, tfvk_error *err)
{
    const json_t *device = json_object_get(result, "device");
    if (p->results++)
        putchar('\n');
    print_plain(stdout, text_at(result, "spec"));
    printf(", with %.0f tokens, on %s (%s)\n\n", number_at(result, "length"),
           text_at(device, "name"), text_at(device, "type"));
    EACH_ITEM (check, json_object_get(result, "checks")) {
        printf("%-6s  %-10s  %s\n", is_set(check, "passed") ? "ok" : "FAILED",
               text_at(check, "name"), text_at(check, "claim"));
        if (is_set(check, "fault"))
            print_line("", "%8s%s", "", text_at(check, "fault"));
    }
    grid g = {0};
    number_column(&g, "layer");
    number_column(&g, "output's RMS");
    number_column(&g, "largest");
    EACH_ITEM (layer, json_object_get(result, "activations")) {
        add_cell(&g, "%zu", layer_index);
        add_cell(&g, "%.3g", number_at(layer, "rms"));
        add_cell(&g, "%.3g", number_at(layer, "largest"));
    }
    putchar('\n');
    return print_grid(&g, "txt", err);
}

const printer check_printer = {.command = "check", .result = print_checks};

static void add_choice(grid *g, const char *variant, const char *tiling, double splits,
                       double seconds)
{
    add_cell(g, splits > 1 ? "%s%s%s, split %.0f ways" : "%s%s%s", variant, *tiling ? ":" : "",
             tiling, splits);
    add_cell(g, "%.3f", 1e3 * seconds);
}

static tfvk_status print_choices(printing *p, json_t *result, tfvk_error *err)
{
    (void)p;
    grid g = {0};
    text_column(&g, text_at(result, "spec"));
    text_column(&g, "default");
    number_column(&g, "ms");
    text_column(&g, "chosen");
    number_column(&g, "ms");
    EACH_ITEM (c, json_object_get(result, "choices")) {
        add_cell(&g, "%s", text_at(c, "problem"));
        add_choice(&g, text_at(c, "default_variant"), "", number_at(c, "default_splits"),
                   number_at(c, "default_seconds"));
        add_choice(&g, text_at(c, "variant"), text_at(c, "tiling"), number_at(c, "splits"),
                   number_at(c, "seconds"));
    }
    const tfvk_status status = print_grid(&g, "txt", err);
    putchar('\n');
    return status;
}

static tfvk_status print_tuning_file(printing *p, json_t *results, tfvk_error *err)
{
    (void)p, (void)err;
    const json_t *result = json_array_get(results, 0);
    printf("Kept for %s in %s\n", text_at(json_object_get(result, "device"), "name"),
           text_at(result, "file"));
    return TFVK_OK;
}

const printer tune_printer = {.command = "tune", .result = print_choices, .end = print_tuning_file};

static void add_statistic(grid *g, const json_t *value)
{
    if (json_is_string(value))
        add_cell(g, "%s", json_string_value(value));
    else
        add_cell(g, "%.16g", json_number_value(value));
}

static tfvk_status print_kernels(printing *p, json_t *results, tfvk_error *err)
{
    (void)p;
    static const char *const keys[] = {"name", "variant", "loads", "fused", NULL};
    json_t *titles = json_object_get(json_array_get(results, 0), "statistics"), *value;
    const char *name;
    grid g = {0};
    for (const char *const *key = keys; *key; key++)
        text_column(&g, *key);
    json_object_foreach (titles, name, value)
        number_column(&g, name);
    EACH_ITEM (kernel, results) {
        const json_t *statistics = json_object_get(kernel, "statistics");
        for (const char *const *key = keys; *key; key++)
            add_cell(&g, "%s", text_at(kernel, *key));
        json_object_foreach (titles, name, value)
            add_statistic(&g, json_object_get(statistics, name));
    }
    const tfvk_status status = print_grid(&g, "txt", err);
    if (json_object_size(titles) == 0)
        puts("\nThis driver reports no statistics.");
    return status;
}

const printer kernels_printer = {.command = "kernels", .end = print_kernels};
