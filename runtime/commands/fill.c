#include "commands/commands.h"
#include "generate/logits.h"
#include "job/saved_model.h"
#include "model/text.h"

#define PLACEHOLDER "[MASK]"

// Zero is an empty one.
typedef struct filler {
    uint64_t candidates; // For each mask.
    model model;
    batch_plan plan;
    id_list ids;
    uint32_t mask;
} filler;

static tfvk_status push_role(filler *f, token_role role, tfvk_error *err)
{
    uint32_t id;
    TRY(tokenizer_require(&f->model.tokenizer, role, &id, err));
    if (id >= model_known_tokens(&f->model))
        return FAIL_INPUT(err, "the tokenizer has token %u, outside the model's vocabulary", id);
    return ids_push(&f->ids, id, err);
}

// Whatever the tokenizer calls its mask, the text calls it [MASK].
static tfvk_status encode_masked(filler *f, const char *text, tfvk_error *err)
{
    const tokenizer *t = &f->model.tokenizer;
    const bool framed =
        tokenizer_role(t, ROLE_START) != NO_TOKEN && tokenizer_role(t, ROLE_END) != NO_TOKEN;
    f->mask = tokenizer_role(t, ROLE_MASK);
    TRY(framed ? push_role(f, ROLE_START, err) : TFVK_OK);
    for (const char *hole; (hole = strstr(text, PLACEHOLDER)); text = hole + strlen(PLACEHOLDER)) {
        TRY(model_tokenize(&f->model, (bytes){(const uint8_t *)text, (size_t)(hole - text)},
                           &f->ids, err));
        TRY(push_role(f, ROLE_MASK, err));
    }
    TRY(model_tokenize(&f->model, bytes_of(text), &f->ids, err));
    return framed ? push_role(f, ROLE_END, err) : TFVK_OK;
}

// BPE spells a token in a code of its own.
static json_t *token_json(const tokenizer *t, uint32_t id)
{
    growing_text text = {.has_begun = true};
    const bool is_decoded =
        t->kind == BY_BPE && tokenizer_decode(t, id, &text, &(tfvk_error){0}) == TFVK_OK;
    json_t *token = json_bytes(is_decoded ? buffer_bytes(&text.bytes) : tokenizer_spelling(t, id));
    buffer_free(&text.bytes);
    return token;
}

static json_t *candidates_json(const filler *f, const float *logits, candidate_token *ranked)
{
    const uint32_t known = model_known_tokens(&f->model);
    json_t *list = json_array();
    logits_rank(logits, known, 1, ranked);
    ARRAY_EACH (c, ranked, MIN(f->candidates, known))
        json_array_append_new(list, json_pack("{s:o, s:i, s:o}", "token",
                                              token_json(&f->model.tokenizer, c->id), "id", c->id,
                                              "probability", json_number(c->probability)));
    return list;
}

static tfvk_status run_text(filler *f, arena *memory, tfvk_error *err)
{
    const uint32_t length = (uint32_t)f->ids.count, context = f->model.blueprint->settings.context;
    if (f->ids.count > context)
        return FAIL_INPUT(err, "the text has %zu tokens, and the model's context is %u",
                          f->ids.count, context);
    token_batch row;
    TRY(batch_create(memory, (batch_shape){.rows = 1, .length = length}, &row, err));
    batch_set_row(&row, 0, f->ids.items, NULL, length);
    TRY(batch_plan_create(&f->model, (plan_options){.shape = row.shape, .output = TO_LOGITS},
                          &f->plan, err));
    return batch_plan_submit(&f->plan, &row, (step_options){0}, err);
}

static tfvk_status fill_masks(const request *req, device_job *job, tfvk_error *err)
{
    filler *f = job->context;
    const model_spec *s = job->models->list.items;
    if (s->blueprint->settings.task != TFVK_TASK_MASKED)
        return FAIL_INPUT(
            err,
            "only a masked model fills masks; this one continues a text, with `tfvk generate`");
    TRY(saved_model_create(req, job, NULL, &f->model, err));
    TRY(encode_masked(f, req->operands.items[0], err));
    TRY(run_text(f, &job->memory, err));
    float *logits = ARENA_NEW(&job->memory, float, s->blueprint->settings.vocab);
    candidate_token *ranked =
        ARENA_NEW(&job->memory, candidate_token, s->blueprint->settings.vocab);
    if (!logits || !ranked)
        return FAIL_MEMORY(err);
    for (uint32_t at = 0; at < f->ids.count; at++) {
        if (f->ids.items[at] != f->mask)
            continue;
        TRY(plan_read_row(&f->plan.plan, f->plan.logits, at, logits, err));
        TRY(check_finite_logits(&f->model, logits, model_known_tokens(&f->model), err));
        json_t *result = workload_json(s, &job->device->target);
        json_object_update_new(result,
                               json_pack("{s:i, s:o, s:o}", "batch", 1, "position", json_count(at),
                                         "candidates", candidates_json(f, logits, ranked)));
        json_array_append_new(job->results, result);
    }
    return TFVK_OK;
}

static tfvk_status fill_on(const request *req, device_job *job, tfvk_error *err)
{
    filler *f = job->context;
    const tfvk_status status = fill_masks(req, job, err);
    batch_plan_destroy(&f->plan);
    model_destroy(&f->model);
    ids_free(&f->ids);
    return status;
}

static tfvk_status fill(request *req, tfvk_error *err)
{
    filler f = {.candidates = 5};
    TRY(require_option(req, "model", err));
    TRY(option_integer(req, "top-k", 1, INT32_MAX, &f.candidates, err));
    if (!strstr(req->operands.items[0], PLACEHOLDER))
        return FAIL_INPUT(err, "the text has no " PLACEHOLDER " to fill");
    return on_one_device(req, &(device_task){.work = fill_on, .context = &f}, err);
}

static const option fill_options[] = {
    {"top-k", "N", "candidates for each mask (5)"},
    {0},
};

const command fill_command = {
    .name = "fill",
    .summary = "Lists the likeliest tokens for each [MASK] in a text",
    .example = "tfvk fill --model bert 'Paris is the [MASK] of France.'",
    .groups = {{"Text", fill_options}, {"Model", checkpoint_options}, {"Device", device_options}},
    .run = fill,
    .operands = "TEXT",
};
