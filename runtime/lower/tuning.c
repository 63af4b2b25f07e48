#include "lower/tuning.h"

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
static bool parse_choice_of(const char *problem, json_t *entry, choice *out)
{
    const char *name;
    int splits;
    uint32_t kind;
    tfvk_error ignored;
    if (json_unpack(entry, "{s:s, s:i}", "variant", &name, "splits", &splits) != 0 || splits < 0 ||
        splits > MAX_SPLITS ||
        parse_choice(text_format("%.*s", (int)strcspn(problem, " "), problem).text, FAMILY_NAMES,
                     &kind, &ignored) != TFVK_OK)
        return false;
    *out = (choice){.problem = text_format("%s", problem),
                    .variant = variant_named(kind, name),
                    .splits = (uint32_t)splits};
    return out->variant != NULL;
}

void tuning_adopt(target *t, arena *memory, const json_t *saved)
{
    json_t *own = tuning_identity(&t->device);
    bool sound = json_equal(own, json_object_get(saved, "for"));
    json_decref(own);
    target adopted = target_untuned(t);
    tfvk_error ignored;
    const char *problem;
    json_t *entry;
    json_object_foreach (json_object_get(saved, "choices"), problem, entry) {
        choice chosen;
        sound = sound && parse_choice_of(problem, entry, &chosen) &&
                tuning_set(&adopted, memory, &chosen, &ignored) == TFVK_OK;
    }
    size_t i;
    json_array_foreach (json_object_get(saved, "forced"), i, entry)
        sound = sound && target_force(&adopted, json_brief(entry).text, &ignored) == TFVK_OK;
    if (sound)
        *t = adopted;
}

void tuning_load(target *t, arena *memory)
{
    json_t *file;
    tfvk_error ignored;
    if (json_read_file(tuning_file(&t->device).text, &file, &ignored) == TFVK_OK)
        tuning_adopt(t, memory, file);
    json_decref(file);
}

json_t *tuning_json(const target *t)
{
    json_t *choices = json_object(), *forced = json_array();
    LIST_EACH (c, t->tuned)
        json_object_set_new(
            choices, c->problem.text,
            json_pack("{s:s, s:i}", "variant", c->variant->name, "splits", c->splits));
    for (family kind = 0; kind < FAMILY_COUNT; kind++)
        if (t->forced[kind])
            json_array_append_new(
                forced,
                json_sprintf("%s=%s", choice_name(FAMILY_NAMES, kind).text, t->forced[kind]->name));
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
    json_t *all = tuning_json(t);
    json_object_del(all, "forced"); // Those were for one command.
    const tfvk_status status = json_write_file(file.text, all, err);
    json_decref(all);
    return status;
}
