#include "base/numbers.h"
#include "base/system.h"
#include "commands.h"
#include "model/decoder.h"
#include "output.h"
#include "prompt.h"

#include <math.h>
#include <unistd.h>

typedef struct generation {
    const char *prompt;
    sampling sampling;
    uint64_t max_tokens, seed;
    bool streams;

    prompted state; // Its ids grow by those that are generated.
    decoder decoder;
    size_t first_new;
    uint32_t end; // The token that ends the text, or NO_TOKEN.
    LIST(uint8_t) text;
    bool in_line; // Something stands before the next token on its line.
    arena memory;
} generation;

// A source goes to the encoder, or stands before the separator, as it did in training.
static tfvk_status start_from_source(generation *g, const subject *s, tfvk_error *err)
{
    id_list *ids = &g->state.ids;
    const bool has_encoder = s->shape.source_length > 0;
    uint32_t separator;
    TRY(tokenizer_require(&g->state.tokenizer, ROLE_SEPARATOR, &separator, err));
    TRY(tokenizer_require(&g->state.tokenizer, ROLE_END, &g->end, err));
    if (ids->count == 0 || ids->count + !has_encoder > s->shape.length ||
        MAX(separator, g->end) >= g->state.known)
        return FAIL_INPUT(err,
                          "--prompt is the source, and has %zu tokens; it needs from 1 to %u, and "
                          "a model that was trained on pairs",
                          ids->count, s->shape.length - !has_encoder);
    const size_t before = has_encoder ? 0 : ids->count;
    g->max_tokens = MIN(g->max_tokens, s->shape.length - before);
    TRY(decoder_create(&g->state.model->model,
                       (batch_shape){1, (uint32_t)(before + g->max_tokens),
                                     has_encoder ? (uint32_t)ids->count : 0},
                       &g->decoder, err));
    batch_set_source(&g->decoder.seen, 0, ids->items, (uint32_t)ids->count);
    ids->count = before;
    return ids_push(ids, separator, err);
}

static tfvk_status start_from_text(generation *g, const subject *s, tfvk_error *err)
{
    const tokenizer *t = &g->state.tokenizer;
    id_list *ids = &g->state.ids;
    const uint32_t end = tokenizer_role(t, ROLE_END),
                   opening =
                       end < g->state.known ? end : vocabulary_find(&t->vocabulary, bytes_of("\n"));
    g->end = t->kind == BY_BPE ? end : NO_TOKEN;
    if (ids->count == 0)
        TRY(ids_push(ids, opening < g->state.known ? opening : 0, err));
    if (ids->count > s->shape.length)
        complain("warning", "the prompt has %zu tokens, and the model sees only the last %u",
                 ids->count, s->shape.length);
    g->in_line = *g->prompt && !strchr(" \n", g->prompt[strlen(g->prompt) - 1]);
    if (g->streams)
        fputs(g->prompt, stdout);
    return decoder_create(
        &g->state.model->model,
        (batch_shape){1, (uint32_t)MIN(ids->count + g->max_tokens, s->shape.length)}, &g->decoder,
        err);
}

static tfvk_status show(generation *g, bytes piece, tfvk_error *err)
{
    const bool on_terminal = isatty(STDOUT_FILENO);
    ARRAY_EACH (c, piece.data, piece.size) {
        if (!LIST_PUSH(&g->memory, g->text, *c))
            return FAIL_MEMORY(err);
        if (g->streams)
            putchar(on_terminal && *c < ' ' && *c != '\n' && *c != '\t' ? '?' : *c);
        g->in_line = *c != '\n';
    }
    fflush(stdout);
    return TFVK_OK;
}

// When the context is full, its later half is read again, so a token's cost stays bounded.
static tfvk_status next_token(generation *g, size_t unread, rng *stream, uint32_t *id,
                              tfvk_error *err)
{
    const id_list *ids = &g->state.ids;
    decoder *d = &g->decoder;
    const uint32_t capacity = d->history.capacity;
    if (d->position + unread > capacity) {
        unread = d->position ? DIV_UP(capacity, 2) : capacity;
        d->position = 0;
    }
    TRY(decoder_feed(d, ids->items + ids->count - unread, (uint32_t)unread, g->state.logits, err));
    TRY(check_logits(&g->state, err));
    *id = logits_sample(g->state.logits, g->state.known, &g->sampling, stream, g->state.ranked);
    return TFVK_OK;
}

// The first two tokens read the prompt and compile kernels, so the speed leaves them out.
static tfvk_status write_text(generation *g, double *tokens_per_second, tfvk_error *err)
{
    id_list *ids = &g->state.ids;
    rng stream = rng_seeded(g->seed, "sampling");
    double started = clock_seconds();
    g->first_new = ids->count;
    for (uint64_t made = 0; made < g->max_tokens; made++) {
        uint32_t id;
        TRY(next_token(g, made ? 1 : ids->count, &stream, &id, err));
        *tokens_per_second = (double)(made < 2 ? 1 : made - 1) / (clock_seconds() - started);
        started = made < 2 ? clock_seconds() : started;
        if (id == g->end)
            break;
        bool spaced;
        const bytes piece = tokenizer_text(&g->state.tokenizer, id, &spaced);
        TRY(ids_push(ids, id, err));
        TRY(show(g, bytes_of(spaced && g->in_line ? " " : ""), err));
        TRY(show(g, piece, err));
    }
    return TFVK_OK;
}

static tfvk_status continue_prompt(const arguments *args, hardware *h, const subject *s,
                                   json_t *results, tfvk_error *err)
{
    generation *g = h->context;
    if (s->blueprint->settings.task == TFVK_TASK_MASKED)
        return FAIL_INPUT(err,
                          "a masked model sees both ways, so it cannot generate; try `tfvk fill`");
    TRY(prompted_open(args, h, s, g->prompt, &g->state, err));
    const bool of_pairs = argument_text(args, "pairs") || s->shape.source_length ||
                          tokenizer_is_for_pairs(&g->state.tokenizer);
    double speed = NAN;
    TRY((of_pairs ? start_from_source : start_from_text)(g, s, err));
    TRY(write_text(g, &speed, err));
    if (g->streams) {
        putchar('\n');
        complain("note", "%zu tokens at %.1f tokens/s, on %s (%s)",
                 g->state.ids.count - g->first_new, speed, tfvk_device_name(h->device),
                 gpu_type_name(h->device->target.device.type));
    }

    json_t *ids = json_array(), *result = workload_json(s, &h->device->target);
    for (size_t i = g->first_new; i < g->state.ids.count; i++)
        json_array_append_new(ids, json_count(g->state.ids.items[i]));
    json_object_update_new(result, json_pack("{s:i, s:o, s:o, s:o, s:o}", "batch", 1, "prompt",
                                             json_text(g->prompt), "text",
                                             json_bytes((bytes){g->text.items, g->text.count}),
                                             "ids", ids, "tokens_per_second", json_number(speed)));
    json_array_append_new(results, result);
    return TFVK_OK;
}

static tfvk_status generate_on(const arguments *args, hardware *h, const subjects *set,
                               json_t *results, tfvk_error *err)
{
    generation *g = h->context;
    const tfvk_status status = continue_prompt(args, h, set->list.items, results, err);
    decoder_destroy(&g->decoder);
    prompted_close(&g->state);
    arena_free(&g->memory);
    return status;
}

static tfvk_status generate(const arguments *args, tfvk_error *err)
{
    const char *prompt = argument_text(args, "prompt");
    generation g = {prompt ? prompt : "",
                    {.temperature = 1, .top_p = 1},
                    .max_tokens = 100,
                    .streams = !wants_json(args)};
    TRY(require_flag(args, "model", err));
    TRY(argument_integer(args, "max-tokens", 1, INT32_MAX, &g.max_tokens, err));
    TRY(argument_number(args, "temperature", 0, 1e3, &g.sampling.temperature, err));
    TRY(argument_integer(args, "top-k", 0, INT32_MAX, &g.sampling.top_k, err));
    TRY(argument_number(args, "top-p", 0, 1, &g.sampling.top_p, err));
    TRY(argument_integer(args, "seed", 0, INT64_MAX, &g.seed, err));
    return with_hardware(args, &(hardware_request){generate_on, &g}, err);
}

static const flag generate_flags[] = {
    {"prompt", "TEXT", "what to continue; for a model of pairs, the source"},
    {"max-tokens", "N", "(100)"},
    {"temperature", "X", "0 is greedy (1)"},
    {"top-k", "N", "draw from the N likeliest (all)"},
    {"top-p", "X", "draw from the fewest that hold this much probability (1)"},
    {"seed", "N", "(0)"},
    {"pairs", NULL, "the model was trained on pairs, with a tokenizer that does not show it"},
    {0},
};

const command generate_command = {
    "generate",
    "Continues a prompt, a token at a time",
    "tfvk generate --model run/best --prompt 'ROMEO:' --temperature 0.8",
    {{"Text", generate_flags}, {"Model", checkpoint_flags}, {"Device", device_flags}},
    generate,
};
