#include "train/run_state.h"

#include "base/numbers.h"
#include "compiler/codegen/tuning.h"

#include <math.h>

enum { FORMAT_VERSION = 1, STATE_WORDS = sizeof(adamw_state) / sizeof(uint32_t) };

const validation *best_validation(const run_state *s)
{
    const validation *best = NULL;
    LIST_EACH (v, s->validations)
        best = !best || v->loss < best->loss ? v : best;
    return best;
}

json_t *validations_json(const run_state *s)
{
    json_t *list = json_array();
    LIST_EACH (v, s->validations)
        json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:o}", "step", json_count(v->step),
                                              "seconds", json_number(v->seconds), "loss",
                                              json_number(v->loss), "bits_per_byte",
                                              json_number(v->bits_per_byte)));
    return list;
}

static path tensors_file(const char *folder, const char *name)
{
    return path_format("%s/%s.safetensors", folder, name);
}

typedef struct snapshot {
    const model *model;
    const run_state *state;
    json_t *recipe, *other_variants;
} snapshot;

static tfvk_status write_state(const snapshot *s, const char *folder, tfvk_error *err)
{
    // As bits, which no printing and parsing can round.
    uint32_t words[STATE_WORDS];
    TRY(gpu_read(gpu_subspan(s->model->scalars, 0, sizeof words), words, err));
    json_t *scalars = json_array();
    for (size_t i = 0; i < STATE_WORDS; i++)
        json_array_append_new(scalars, json_count(words[i]));
    json_t *file =
        json_pack("{s:s, s:i, s:o, s:o, s:o, s:o, s:O, s:o, s:o, s:o}", "format", "tfvk",
                  "format_version", FORMAT_VERSION, "step", json_count(s->state->step), "seconds",
                  json_number(s->state->seconds), "loss", json_number(s->state->loss), "log_bytes",
                  json_count(s->state->log_bytes), "recipe", s->recipe, "validations",
                  validations_json(s->state), "optimizer", scalars, "variants",
                  tuning_json(s->model->target));
    if (json_array_size(s->other_variants))
        json_object_set(file, "other_variants", s->other_variants);
    const tfvk_status status =
        json_write_file(path_format("%s/training.json", folder).text, file, err);
    json_decref(file);
    return status;
}

static tfvk_status write_snapshot(void *context, const char *folder, tfvk_error *err)
{
    const snapshot *s = context;
    TRY(checkpoint_write(s->model, folder, err));
    TRY(parameters_write(s->model, MEANS, tensors_file(folder, "means").text, err));
    TRY(parameters_write(s->model, SQUARES, tensors_file(folder, "squares").text, err));
    return write_state(s, folder, err);
}

tfvk_status save_run(const model *m, const run_state *s, json_t *recipe, json_t *other_variants,
                     const char *folder, tfvk_error *err)
{
    return checkpoint_replace(
        folder, write_snapshot,
        &(snapshot){.model = m, .state = s, .recipe = recipe, .other_variants = other_variants},
        err);
}

static tfvk_status check_run_file(json_t *file, tfvk_error *err)
{
    json_error_t problem;
    TRY(json_check_version(file, FORMAT_VERSION, err));
    if (json_unpack_ex(file, &problem, JSON_VALIDATE_ONLY, "{s:I, s:F, s:I, s:{}, s:[], s:[]}",
                       "step", "seconds", "log_bytes", "recipe", "validations", "optimizer") != 0)
        return FAIL_INPUT(err, "it is damaged: %s", problem.text);
    if (json_number_at(file, "step") < 0 || json_number_at(file, "log_bytes") < 0 ||
        json_array_size(json_object_get(file, "optimizer")) != STATE_WORDS)
        return FAIL_INPUT(err, "it is damaged: its step, log_bytes or optimizer is impossible");
    return TFVK_OK;
}

tfvk_status run_file_read(const char *folder, json_t **out, tfvk_error *err)
{
    const path name = path_format("%s/training.json", folder);
    TRY(json_read_file(name.text, out, err));
    TRY_IN(check_run_file(*out, err), err, "%s", name.text);
    return TFVK_OK;
}

static uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static tfvk_status take_state(const json_t *file, const model *m, run_state *out, tfvk_error *err)
{
    *out = (run_state){.step = count_at(file, "step"),
                       .seconds = json_number_at(file, "seconds"),
                       .loss = json_number_at(file, "loss"),
                       .log_bytes = count_at(file, "log_bytes")};
    size_t i;
    const json_t *v;
    json_array_foreach (json_object_get(file, "validations"), i, v)
        if (!LIST_PUSH(&out->memory, out->validations,
                       (validation){.step = count_at(v, "step"),
                                    .seconds = json_number_at(v, "seconds"),
                                    .loss = json_number_at(v, "loss"),
                                    .bits_per_byte = json_number_at(v, "bits_per_byte")}))
            return FAIL_MEMORY(err);
    uint32_t words[STATE_WORDS];
    for (i = 0; i < STATE_WORDS; i++)
        words[i] =
            (uint32_t)json_integer_value(json_array_get(json_object_get(file, "optimizer"), i));
    return gpu_write(gpu_subspan(m->scalars, 0, sizeof words), words, err);
}

tfvk_status restore_run(const char *folder, const model *m, target *t, arena *target_memory,
                        run_state *out, tfvk_error *err)
{
    json_t *file;
    tfvk_status status = run_file_read(folder, &file, err);
    if (status == TFVK_OK) {
        tuning_adopt(t, target_memory, json_object_get(file, "variants"));
        JSON_EACH (other, json_object_get(file, "other_variants"))
            tuning_adopt(t, target_memory, other);
        status = take_state(file, m, out, err);
    }
    json_decref(file);
    TRY(status);
    return weights_read(m, tensors_file(folder, "model").text, err);
}

tfvk_status restore_moments(const char *folder, const model *m, tfvk_error *err)
{
    TRY(moments_read(m, MEANS, tensors_file(folder, "means").text, err));
    return moments_read(m, SQUARES, tensors_file(folder, "squares").text, err);
}
