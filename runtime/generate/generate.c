#include "generate/generate.h"

#include "base/system.h"
#include "generate/decoder.h"

#include <math.h>

typedef struct generator {
    model *model;
    const generate_options *options;
    generated *out;
    id_list ids; // The prompt's, and then the new ones.
    decoder decoder;
    uint64_t max_tokens;
    uint32_t known; // Ids are drawn from below this.
    uint32_t end;   // The token that ends the text, beside the model's own; or NO_TOKEN.
    float *logits;
    candidate_token *ranked;
    arena memory;
} generator;

// A source goes to the encoder, or stands before the separator, as it did in training.
static tfvk_status start_from_source(generator *g, bool has_encoder, tfvk_error *err)
{
    id_list *ids = &g->ids;
    const uint32_t length = g->options->length;
    uint32_t separator;
    TRY(tokenizer_require(&g->model->tokenizer, ROLE_SEPARATOR, &separator, err));
    TRY(tokenizer_require(&g->model->tokenizer, ROLE_END, &g->end, err));
    ids->count -= !has_encoder && ids->count && ids->items[ids->count - 1] == separator; // Typed.
    if (ids->count == 0 || ids->count + !has_encoder > length || MAX(separator, g->end) >= g->known)
        return FAIL_INPUT(err,
                          "--prompt is the source, and has %zu tokens; it needs from 1 to %u, and "
                          "a model that was trained on pairs",
                          ids->count, length - !has_encoder);
    const size_t before = has_encoder ? 0 : ids->count;
    g->max_tokens = MIN(g->max_tokens, length - before);
    const batch_shape shape = {.rows = 1,
                               .length = (uint32_t)(before + g->max_tokens),
                               .source_length = has_encoder ? (uint32_t)ids->count : 0};
    TRY(decoder_create(g->model, shape, &g->decoder, err));
    batch_set_source(&g->decoder.seen, 0, ids->items, (uint32_t)ids->count);
    ids->count = before;
    return ids_push(ids, separator, err);
}

// What an empty prompt stands for, where the tokenizer puts nothing before a text.
static uint32_t first_token(const generator *g)
{
    const tokenizer *t = &g->model->tokenizer;
    const uint32_t choices[] = {generation_start(g->model->generation),
                                tokenizer_role(t, ROLE_BEGIN), tokenizer_role(t, ROLE_END),
                                vocabulary_find(&t->vocabulary, bytes_of("\n"))};
    ARRAY_EACH (id, choices, COUNT_OF(choices))
        if (*id < g->known)
            return *id;
    return 0;
}

static tfvk_status start_from_text(generator *g, tfvk_error *err)
{
    const generate_options *o = g->options;
    const tokenizer *t = &g->model->tokenizer;
    const uint32_t end = tokenizer_role(t, ROLE_END);
    const bool ends = o->pairs || o->is_chat ||
                      (tokenizer_ends_texts(t) && !generation_has_ends(g->model->generation));
    g->end = ends ? end : NO_TOKEN;
    g->out->text.has_begun = *o->prompt;
    if (g->ids.count == 0)
        TRY(ids_push(&g->ids, first_token(g), err));
    if (g->ids.count > o->length)
        tell_warning(o->listener, "the prompt has %zu tokens, and the model sees only the last %u",
                     g->ids.count, o->length);
    g->out->text.in_line = *o->prompt && !strchr(" \n", o->prompt[strlen(o->prompt) - 1]);
    if (o->echo && !o->pairs)
        tell_event(o->listener, TFVK_EVENT_OUTPUT, bytes_of(o->prompt));
    const batch_shape shape = {.rows = 1,
                               .length = (uint32_t)MIN(g->ids.count + g->max_tokens, o->length)};
    return decoder_create(g->model, shape, &g->decoder, err);
}

// When the context is full, its later half is read again, so a token's cost stays bounded.
static tfvk_status next_token(generator *g, size_t unread, rng *stream, uint32_t *id,
                              tfvk_error *err)
{
    decoder *d = &g->decoder;
    const uint32_t capacity = d->cache.capacity;
    if (d->position + unread > capacity) {
        unread = d->position ? DIV_UP(capacity, 2) : capacity;
        d->position = 0;
    }
    TRY(decoder_feed(d, g->ids.items + g->ids.count - unread, (uint32_t)unread, g->logits, err));
    TRY(check_finite_logits(g->model, g->logits, g->known, err));
    if (g->options->sampling.repetition_penalty != 1)
        logits_penalize(g->logits, g->ids.items, g->ids.count,
                        g->options->sampling.repetition_penalty, g->ranked);
    *id = logits_sample(g->logits, g->known, &g->options->sampling, stream, g->ranked);
    return TFVK_OK;
}

static tfvk_status add_token(generator *g, uint32_t id, tfvk_error *err)
{
    growing_text *text = &g->out->text;
    const size_t before = text->bytes.size;
    TRY(ids_push(&g->ids, id, err));
    TRY(ids_push(&g->out->ids, id, err));
    TRY(model_detokenize(g->model, id, text, err));
    if (text->bytes.size > before)
        tell_event(g->options->listener, TFVK_EVENT_OUTPUT,
                   bytes_after(buffer_bytes(&text->bytes), before));
    return tell_progress(g->options->listener, (double)g->out->ids.count / (double)g->max_tokens,
                         "generating", err);
}

// The first two tokens read the prompt and compile kernels, so the speed leaves them out.
static tfvk_status add_tokens(generator *g, tfvk_error *err)
{
    rng stream = rng_seeded(g->options->seed, "sampling");
    double started = clock_seconds();
    for (uint64_t made = 0; made < g->max_tokens; made++) {
        uint32_t id;
        TRY(next_token(g, made ? 1 : g->ids.count, &stream, &id, err));
        g->out->tokens_per_second = (double)(made < 2 ? 1 : made - 1) / (clock_seconds() - started);
        started = made < 2 ? clock_seconds() : started;
        if (id == g->end || generation_ends_at(g->model->generation, id))
            break;
        TRY(add_token(g, id, err));
    }
    return TFVK_OK;
}

static tfvk_status continue_prompt(generator *g, tfvk_error *err)
{
    const tfvk_settings *settings = &g->model->blueprint->settings;
    if (is_encoder(settings))
        return FAIL_INPUT(err,
                          "a masked model sees both ways, so it cannot generate; try `tfvk fill`");
    if (settings->task == TFVK_TASK_CAUSAL && !g->options->is_chat)
        TRY(model_open_text(g->model, g->options->prompt, &g->ids, err));
    else
        TRY(model_tokenize(g->model, bytes_of(g->options->prompt), &g->ids, err));
    g->logits = ARENA_NEW(&g->memory, float, settings->vocab);
    g->ranked = ARENA_NEW(&g->memory, candidate_token, settings->vocab);
    if (!g->logits || !g->ranked)
        return FAIL_MEMORY(err);
    const bool has_encoder = settings->task == TFVK_TASK_SEQ2SEQ;
    const framing way = g->model->framing;
    const bool is_source = has_encoder || expects_separator(way, &g->model->tokenizer) ||
                           (g->options->pairs && way == FRAMED_AS_IN_0_2);
    TRY(is_source && !g->options->is_chat ? start_from_source(g, has_encoder, err)
                                          : start_from_text(g, err));
    return add_tokens(g, err);
}

tfvk_status generate(model *m, const generate_options *options, generated *out, tfvk_error *err)
{
    *out = (generated){.tokens_per_second = NAN};
    generator g = {.model = m,
                   .options = options,
                   .out = out,
                   .max_tokens = options->max_tokens,
                   .known = model_known_tokens(m)};
    const tfvk_status status = continue_prompt(&g, err);
    decoder_destroy(&g.decoder);
    ids_free(&g.ids);
    arena_free(&g.memory);
    return status;
}

void generated_free(generated *g)
{
    ids_free(&g->ids);
    buffer_free(&g->text.bytes);
}
