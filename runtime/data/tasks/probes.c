#include "data/tasks/probes.h"

#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"

enum { TRAINING_PAIRS = 1 << 18, SCORED_PAIRS = 1 << 10, MAX_PAIR = 64 };
enum { KEYS = 32, VALUES = 256, LETTERS = 32 };

// A source and then a target, in symbols.
typedef struct puzzle {
    uint32_t symbols[MAX_PAIR];
    uint32_t source_length, target_length;
} puzzle;

// Keys with their values; then keys, each to be answered with its value. A key may be asked twice,
// or a model would stall at guessing among the values that it has not yet given.
static puzzle draw_recall(rng stream, uint32_t size)
{
    puzzle p = {.source_length = 2 * size, .target_length = 2 * size};
    const rng keys = rng_fork(stream, 0);
    for (size_t i = 0; i < size; i++) {
        p.symbols[2 * i] = (uint32_t)rng_shuffled(keys, KEYS, i);
        p.symbols[2 * i + 1] = KEYS + (uint32_t)rng_below(&stream, VALUES);
    }
    for (size_t i = size; i < 2 * (size_t)size; i++)
        memcpy(p.symbols + 2 * i, p.symbols + 2 * rng_below(&stream, size), 2 * sizeof *p.symbols);
    return p;
}

static puzzle draw_copy(rng stream, uint32_t size)
{
    puzzle p = {.source_length = size, .target_length = size};
    for (uint32_t i = 0; i < size; i++)
        p.symbols[i] = p.symbols[size + i] = (uint32_t)rng_below(&stream, LETTERS);
    return p;
}

// Only the last state is asked for. With the others in sight, each would follow from two tokens.
static puzzle draw_parity(rng stream, uint32_t size)
{
    puzzle p = {.source_length = size, .target_length = 1};
    for (uint32_t i = 0; i < size; i++) {
        p.symbols[i] = (uint32_t)rng_below(&stream, 2);
        p.symbols[size] ^= p.symbols[i];
    }
    return p;
}

// In the order of PROBE_NAMES.
static const struct probe {
    puzzle (*draw)(rng stream, uint32_t size);
    uint32_t symbols, answer_every;
    struct sizes {
        uint32_t least, most;
    } usual, longer;
} probes[] = {
    {draw_recall, KEYS + VALUES, 2, {4, 4}, {8, 8}},
    {draw_copy, LETTERS, 1, {4, 8}, {9, 16}},
    {draw_parity, 2, 1, {1, 15}, {16, 31}},
};

bool is_probe(const char *data)
{
    return !strncmp(data, PROBE_PREFIX, strlen(PROBE_PREFIX));
}

// A symbol is written as its number.
static tfvk_status find_id(tokenizer *t, uint32_t symbol, uint32_t *id, tfvk_error *err)
{
    const label word = text_format("%u", symbol);
    id_list ids = {0};
    const tfvk_status status =
        tokenizer_encode(t, (bytes){(const uint8_t *)word.text, strlen(word.text)}, &ids, err);
    *id = ids.count == 1 ? *ids.items : NO_TOKEN;
    ids_free(&ids);
    TRY(status);
    return *id != NO_TOKEN && *id != tokenizer_role(t, ROLE_UNKNOWN)
               ? TFVK_OK
               : FAIL_INPUT(err,
                            "it needs one token for \"%s\", which the tokenizer lacks; a new "
                            "model gets the right one without --tokenizer",
                            word.text);
}

static tfvk_status add_puzzle(const puzzle *p, pair added, const uint32_t *ids, corpus *out,
                              tfvk_error *err)
{
    added.first = out->ids.count;
    added.source_length = p->source_length;
    added.target_length = p->target_length;
    for (uint32_t i = 0; i < p->source_length + p->target_length; i++)
        TRY(ids_push(&out->ids, ids[p->symbols[i]], err));
    return LIST_PUSH(&out->memory, out->pairs, added) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status probe_generate(const char *data, split which, tokenizer *t, corpus *out,
                           tfvk_error *err)
{
    *out = (corpus){.row_word = "row"};
    uint32_t index, ids[KEYS + VALUES];
    TRY(parse_choice(data + strlen(PROBE_PREFIX), PROBE_NAMES, &index, err));
    const struct probe *probe = &probes[index];
    for (uint32_t symbol = 0; symbol < probe->symbols; symbol++)
        TRY(find_id(t, symbol, &ids[symbol], err));
    if (!(out->name = arena_format(&out->memory, which == SPLIT_GEN ? "%s, longer" : "%s", data)))
        return FAIL_MEMORY(err);

    const struct sizes sizes = which == SPLIT_GEN ? probe->longer : probe->usual;
    const rng stream = rng_seeded(which, data);
    for (uint32_t i = 0; i < (which == SPLIT_TRAIN ? TRAINING_PAIRS : SCORED_PAIRS); i++) {
        const puzzle p =
            probe->draw(rng_fork(stream, i), sizes.least + i % (sizes.most - sizes.least + 1));
        const pair added = {
            .case_index = NO_TOKEN, .line = i + 1, .answer_every = probe->answer_every};
        TRY(add_puzzle(&p, added, ids, out, err));
    }
    return TFVK_OK;
}
