#include "base/numbers.h"
#include "commands.h"
#include "output.h"
#include "prompt.h"
#include "report/cells.h"

#define PLACEHOLDER "[MASK]"

// Whatever the tokenizer calls its mask, the text calls it [MASK].
static tfvk_status encode_masked(prompted *p, const char *text, uint32_t *mask, tfvk_error *err)
{
    tokenizer *t = &p->tokenizer;
    const bool framed =
        tokenizer_role(t, ROLE_START) != NO_TOKEN && tokenizer_role(t, ROLE_END) != NO_TOKEN;
    TRY(tokenizer_require(t, ROLE_MASK, mask, err));
    TRY(framed ? ids_push(&p->ids, tokenizer_role(t, ROLE_START), err) : TFVK_OK);
    for (const char *hole; (hole = strstr(text, PLACEHOLDER)); text = hole + strlen(PLACEHOLDER)) {
        TRY(tokenizer_encode(t, (bytes){(const uint8_t *)text, (size_t)(hole - text)}, &p->ids,
                             err));
        TRY(ids_push(&p->ids, *mask, err));
    }
    TRY(tokenizer_encode(t, bytes_of(text), &p->ids, err));
    return framed ? ids_push(&p->ids, tokenizer_role(t, ROLE_END), err) : TFVK_OK;
}

static json_t *candidates_json(const prompted *p, size_t count)
{
    json_t *list = json_array();
    logits_rank(p->logits, p->known, 1, p->ranked);
    for (const candidate_token *c = p->ranked; c < p->ranked + MIN(count, p->known); c++)
        json_array_append_new(list,
                              json_pack("{s:o, s:i, s:o}", "token",
                                        json_bytes(p->tokenizer.vocabulary.tokens.items[c->id]),
                                        "id", c->id, "probability", json_number(c->probability)));
    return list;
}

static tfvk_status print_candidates(const json_t *results, tfvk_error *err)
{
    table t = {0};
    table_column(&t, "mask", RIGHT);
    table_column(&t, "token", LEFT);
    table_column(&t, "probability", RIGHT);
    size_t i, k;
    const json_t *result, *each;
    json_array_foreach (results, i, result) {
        json_array_foreach (json_object_get(result, "candidates"), k, each) {
            table_cell(&t, "%s", k ? "" : text_format("%zu", i + 1).text);
            table_cell(&t, "%s", json_text_at(each, "token"));
            share_cell(&t, json_number_at(each, "probability"));
        }
    }
    return table_print(&t, err);
}

static tfvk_status fill_masks(const arguments *args, hardware *h, const subject *s, prompted *p,
                              json_t *results, tfvk_error *err)
{
    const uint64_t *count = h->context;
    const uint32_t vocab = s->blueprint->settings.vocab;
    if (s->blueprint->settings.task != TFVK_TASK_MASKED)
        return FAIL_INPUT(
            err,
            "only a masked model fills masks; this one continues a text, with `tfvk generate`");
    uint32_t mask;
    TRY(prompted_open(args, h, s, "", p, err));
    TRY_IN(encode_masked(p, args->operands.items[0], &mask, err), err, "the text");
    if (p->ids.count > s->shape.length)
        return FAIL_INPUT(err, "the text has %zu tokens, and the model's context is %u",
                          p->ids.count, s->shape.length);
    float *logits = ARENA_NEW(&h->memory, float, (p->ids.count * vocab));
    TRY(logits ? tfvk_model_evaluate(
                     p->model,
                     TFVK_BATCH(.rows = 1, .length = (uint32_t)p->ids.count, .ids = p->ids.items),
                     NULL, logits, err)
               : FAIL_MEMORY(err));
    for (size_t at = 0; at < p->ids.count; at++) {
        if (p->ids.items[at] != mask)
            continue;
        p->logits = logits + at * vocab;
        TRY(check_logits(p, err));
        json_t *result = workload_json(s, &h->device->target);
        json_object_update_new(result,
                               json_pack("{s:i, s:o, s:o}", "batch", 1, "position", json_count(at),
                                         "candidates", candidates_json(p, *count)));
        json_array_append_new(results, result);
    }
    return wants_json(args) ? TFVK_OK : print_candidates(results, err);
}

static tfvk_status fill_on(const arguments *args, hardware *h, const subjects *set, json_t *results,
                           tfvk_error *err)
{
    prompted p = {0};
    const tfvk_status status = fill_masks(args, h, set->list.items, &p, results, err);
    prompted_close(&p);
    return status;
}

static tfvk_status fill(const arguments *args, tfvk_error *err)
{
    uint64_t count = 5;
    TRY(require_flag(args, "model", err));
    TRY(argument_integer(args, "top-k", 1, INT32_MAX, &count, err));
    if (!strstr(args->operands.items[0], PLACEHOLDER))
        return FAIL_INPUT(err, "the text has no " PLACEHOLDER " to fill");
    return with_hardware(args, &(hardware_request){fill_on, &count}, err);
}

static const flag fill_flags[] = {
    {"top-k", "N", "candidates for each mask (5)"},
    {0},
};

const command fill_command = {
    "fill",
    "Lists the likeliest tokens for each [MASK] in a text",
    "tfvk fill --model bert 'Paris is the [MASK] of France.'",
    {{"Text", fill_flags}, {"Model", checkpoint_flags}, {"Device", device_flags}},
    fill,
    .operands = "TEXT",
};
