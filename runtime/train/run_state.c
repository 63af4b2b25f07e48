#include "train/run_state.h"

#include "base/numbers.h"
#include "lower/tuning.h"

#include <math.h>

enum { FORMAT_VERSION = 1, STATE_WORDS = sizeof(adamw_state) / sizeof(uint32_t) };

static const char *const holding_files[HOLDING_COUNT] = {[WEIGHTS] = "model.safetensors",
                                                         [MEANS] = "means.safetensors",
                                                         [SQUARES] = "squares.safetensors"};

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
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:o}", "step", json_count(v->step), "seconds",
                                        json_number(v->seconds), "loss", json_number(v->loss)));
    return list;
}

typedef struct snapshot {
    const model *model;
    const tokenizer *tokenizer;
    const run_state *state; // NULL for the weights alone.
    json_t *recipe;
} snapshot;

static tfvk_status write_state(const snapshot *s, const char *folder, tfvk_error *err)
{
    // As bits, which no printing and parsing can round.
    uint32_t words[STATE_WORDS];
    TRY(gpu_read(gpu_subspan(s->model->scalars, 0, sizeof words), words, err));
    json_t *optimizer = json_array();
    for (size_t i = 0; i < STATE_WORDS; i++)
        json_array_append_new(optimizer, json_count(words[i]));
    json_t *file =
        json_pack("{s:s, s:i, s:o, s:o, s:o, s:o, s:O, s:o, s:o, s:o}", "format", "tfvk",
                  "format_version", FORMAT_VERSION, "step", json_count(s->state->step), "seconds",
                  json_number(s->state->seconds), "loss", json_number(s->state->loss), "log_bytes",
                  json_count(s->state->log_bytes), "recipe", s->recipe, "validations",
                  validations_json(s->state), "optimizer", optimizer, "variants",
                  tuning_json(s->model->target));
    const tfvk_status status =
        json_write_file(path_format("%s/training.json", folder).text, file, err);
    json_decref(file);
    return status;
}

static tfvk_status write_snapshot(void *context, const char *folder, tfvk_error *err)
{
    const snapshot *s = context;
    TRY(checkpoint_write(s->model, folder, err));
    TRY(tokenizer_write(s->tokenizer, path_format("%s/tokenizer.json", folder).text, err));
    for (holding what = MEANS; s->state && what <= SQUARES; what++)
        TRY(holding_write(s->model, what, path_format("%s/%s", folder, holding_files[what]).text,
                          err));
    return s->state ? write_state(s, folder, err) : TFVK_OK;
}

tfvk_status save_weights(const model *m, const tokenizer *t, const char *folder, tfvk_error *err)
{
    return checkpoint_replace(folder, write_snapshot, &(snapshot){m, t}, err);
}

tfvk_status save_run(const model *m, const tokenizer *t, const run_state *s, json_t *recipe,
                     const char *folder, tfvk_error *err)
{
    return checkpoint_replace(folder, write_snapshot, &(snapshot){m, t, s, recipe}, err);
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
    *out = (run_state){count_at(file, "step"), json_number_at(file, "seconds"),
                       json_number_at(file, "loss"), count_at(file, "log_bytes")};
    size_t i;
    const json_t *v;
    json_array_foreach (json_object_get(file, "validations"), i, v)
        if (!LIST_PUSH(&out->memory, out->validations,
                       (validation){count_at(v, "step"), json_number_at(v, "seconds"),
                                    json_number_at(v, "loss")}))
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
        status = take_state(file, m, out, err);
    }
    json_decref(file);
    for (holding what = 0; status == TFVK_OK && what < HOLDING_COUNT; what++)
        if (holding_files[what])
            status =
                holding_read(m, what, path_format("%s/%s", folder, holding_files[what]).text, err);
    return status;
}
