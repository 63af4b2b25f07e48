#include "compiler/codegen/tuning.h"

#include "base/folder.h"
#include "base/system.h"
#include "gpu/gpu.h"
#include "io/json.h"

#include <string.h>

path tuning_file(const gpu_info *device)
{
    return gpu_cache_file(device, "tuning", "json");
}

tfvk_status tuning_set(target *t, arena *memory, const choice *chosen, tfvk_error *err)
{
    choice *earlier = target_tuned(t, chosen->problem.text);
    if (earlier)
        *earlier = *chosen;
    return earlier || LIST_PUSH(memory, t->tuned, *chosen) ? TFVK_OK : FAIL_MEMORY(err);
}

json_t *tuning_identity(const gpu_info *device)
{
    return json_pack("{s:s, s:o, s:o}", "tfvk", TFVK_VERSION, "device", json_text(device->name),
                     "driver", json_text(device->driver));
}

// A problem's name begins with its family's.
static bool parse_choice_of(const char *problem_name, json_t *entry, choice *out)
{
    const char *name, *tiles = "";
    int splits;
    if (json_unpack(entry, "{s:s, s:i, s?s}", "variant", &name, "splits", &splits, "tiling",
                    &tiles) != 0)
        return false;
    const path text = path_format("%.*s=%s%s%s", (int)strcspn(problem_name, " "), problem_name,
                                  name, *tiles ? ":" : "", tiles);
    *out = (choice){.problem = text_format("%s", problem_name)};
    if (method_parse(text.text, &out->method, &(tfvk_error){0}) != TFVK_OK || splits < 0 ||
        splits > MAX_SPLITS)
        return false;
    out->method.tiles.splits = (uint32_t)splits;
    return true;
}

json_t *method_json(method m)
{
    const uint32_t splits = m.tiles.splits;
    m.tiles.splits = 0;
    return json_pack("{s:s, s:i, s:s}", "variant", m.variant->name, "splits", splits, "tiling",
                     tiling_text(m.tiles).text);
}

// False if they are for another device, or damaged.
static bool read_choices(target *t, arena *memory, const json_t *saved)
{
    json_t *own = tuning_identity(&t->device);
    bool sound = json_equal(own, json_object_get(saved, "for"));
    json_decref(own);
    const char *problem_name;
    json_t *entry;
    json_object_foreach (json_object_get(saved, "choices"), problem_name, entry) {
        choice chosen;
        sound = sound && parse_choice_of(problem_name, entry, &chosen) &&
                tuning_set(t, memory, &chosen, &(tfvk_error){0}) == TFVK_OK;
    }
    return sound;
}

void tuning_adopt_choices(target *t, arena *memory, const json_t *saved)
{
    target adopted = target_untuned(t);
    if (read_choices(&adopted, memory, saved))
        t->tuned = adopted.tuned;
}

void tuning_adopt(target *t, arena *memory, const json_t *saved)
{
    target adopted = target_untuned(t);
    bool sound = read_choices(&adopted, memory, saved);
    JSON_EACH (entry, json_object_get(saved, "forced"))
        sound = sound && json_is_string(entry) &&
                target_force(&adopted, json_string_value(entry), &(tfvk_error){0}) == TFVK_OK;
    if (sound)
        *t = adopted;
}

void tuning_load(target *t, arena *memory)
{
    json_t *file;
    tfvk_error ignored;
    if (json_read_file(tuning_file(&t->device).text, &file, &ignored) == TFVK_OK)
        tuning_adopt_choices(t, memory, file);
    json_decref(file);
}

json_t *tuning_json(const target *t)
{
    json_t *choices = json_object(), *forced = json_array();
    LIST_EACH (c, t->tuned)
        json_object_set_new(choices, c->problem.text, method_json(c->method));
    for (choice_kind kind = 0; kind < CHOICE_COUNT; kind++)
        if (t->forced[kind])
            json_array_append_new(
                forced,
                json_string(
                    method_text((method){kind, t->forced[kind], t->forced_tiles[kind]}).text));
    return json_pack("{s:o, s:o, s:o}", "for", tuning_identity(&t->device), "choices", choices,
                     "forced", forced);
}

tfvk_status tuning_save(const target *t, tfvk_error *err)
{
    const path file = tuning_file(&t->device);
    if (!*file.text)
        return FAIL(err, TFVK_ERR_SYSTEM,
                    "there is nowhere to keep the tuning; set TFVK_CACHE_DIR");
    TRY(folder_create(cache_folder().text, err));

    // Another process may have added choices since this one read the file.
    arena memory = {0};
    target merged = target_untuned(t);
    tuning_load(&merged, &memory);
    tfvk_status status = TFVK_OK;
    for (size_t i = 0; i < t->tuned.count && status == TFVK_OK; i++)
        status = tuning_set(&merged, &memory, &t->tuned.items[i], err);
    json_t *all = tuning_json(&merged);
    json_object_del(all, "forced");
    if (status == TFVK_OK)
        status = json_write_file(file.text, all, err);
    json_decref(all);
    arena_free(&memory);
    return status;
}
