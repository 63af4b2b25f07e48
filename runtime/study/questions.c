// The multiple choice that a comparison's runs are scored on.
#include "model/create.h"
#include "study/study.h"
#include "train/grading.h"

tfvk_status study_check_questions(const study *w, tfvk_error *err)
{
    const char *file = option_text(w->req, "score");
    if (file && !w->data.set.has_tokenizer)
        return FAIL_INPUT(err, "--score needs --tokenizer, since the data holds bare ids");
    for (size_t i = 0; file && i < w->candidates.count; i++) {
        const model_spec *s = w->candidates.items[i].trials.items[0]->spec;
        quiz q;
        const tfvk_status status = quiz_open(file, &w->data.set.tokenizer, &s->blueprint->settings,
                                             s->shape.length, &q, err);
        dataset_free(&q.rows);
        TRY_IN(status, err, "--score");
    }
    return TFVK_OK;
}

// Zero is an empty one.
typedef struct graded_run {
    quiz quiz;
    model model;
    plan_cache plans;
} graded_run;

static tfvk_status grade_best(const study *w, const training *run, graded_run *own, json_t *result,
                              tfvk_error *err)
{
    const tfvk_device *device = w->job->device;
    const tokenizer *t = &run->data->tokenizer;
    TRY(quiz_open(option_text(w->req, "score"), t, &run->blueprint->settings, run->length,
                  &own->quiz, err));
    const model_desc desc = {.blueprint = run->blueprint,
                             .saved = run->start,
                             .tokenizer = t,
                             .use = inference_on(&device->target)};
    TRY(model_create(&desc, device->gpu, &device->target, &own->model, err));
    TRY(weights_read(&own->model, path_format("%s/best/model.safetensors", run->folder).text, err));
    *own->model.steps += (uint64_t)json_number_at(result, "best_step");
    own->plans.model = &own->model;
    json_object_set_new(result, "score", json_object());
    return grade(
        (evaluation){.plans = &own->plans, .rows = run->batch, .memory = &own->quiz.rows.memory},
        &own->quiz, json_object_get(result, "score"), err);
}

tfvk_status study_grade(const study *w, const training *run, json_t *result, tfvk_error *err)
{
    if (!option_text(w->req, "score") || json_object_get(result, "cause"))
        return TFVK_OK;
    graded_run own = {0};
    const tfvk_status status = grade_best(w, run, &own, result, err);
    plan_cache_clear(&own.plans);
    model_destroy(&own.model);
    dataset_free(&own.quiz.rows);
    return status;
}
