// The part of the training data that is kept for validation, where no file is.
#include "base/numbers.h"
#include "base/random.h"
#include "data/corpus.h"

#include <stdlib.h>

static size_t tenth_of(size_t count)
{
    return count - 9 * count / 10;
}

static tfvk_status name_part(const corpus *c, const char *part, corpus *rest, tfvk_error *err)
{
    *rest = (corpus){.row_word = c->row_word};
    rest->name = arena_format(&rest->memory, "%s of %s", part, c->name);
    return rest->name ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status hold_out_text(corpus *c, size_t most, corpus *rest, tfvk_error *err)
{
    const size_t tenth = tenth_of(corpus_size(c)), first = corpus_size(c) - MIN(tenth, most);
    TRY(name_part(c, most < tenth ? "the end" : "the last tenth", rest, err));
    LIST_EACH (s, c->shards) {
        const size_t kept = MIN(s->count, first - MIN(first, s->first));
        const shard borrowed = {.name = s->name,
                                .file = s->file,
                                .skipped = s->skipped + kept,
                                .count = s->count - kept,
                                .first = corpus_size(rest)};
        if (borrowed.count && !LIST_PUSH(&rest->memory, rest->shards, borrowed))
            return FAIL_MEMORY(err);
    }
    TRY(ids_append(&rest->ids, &c->ids, first, c->ids.count, err));
    corpus_shorten(c, first);
    return TFVK_OK;
}

typedef struct drawn_row {
    uint64_t group; // Its case, and its class or number.
    uint64_t lot;
    size_t index;
} drawn_row;

static int by_group_and_lot(const void *a, const void *b)
{
    const drawn_row *first = a, *second = b;
    return first->group != second->group
               ? (first->group > second->group) - (first->group < second->group)
               : (first->lot > second->lot) - (first->lot < second->lot);
}

// Every tenth row in the order of the groups, so that each gives its share. A group's first row
// stays, if any other can go in its place: a class must be trained on.
static void draw_rows(const corpus *c, drawn_row *rows, bool *kept)
{
    const size_t count = c->pairs.count, wanted = tenth_of(count);
    rng stream = rng_seeded(0, "held out");
    for (size_t i = 0; i < count; i++) {
        const pair *p = &c->pairs.items[i];
        rows[i] = (drawn_row){.group = (uint64_t)p->case_index << 32 | p->answer,
                              .lot = rng_next(&stream),
                              .index = i};
    }
    qsort(rows, count, sizeof *rows, by_group_and_lot);
    size_t groups = 1, drawn = 0;
    for (size_t i = 1; i < count; i++)
        groups += rows[i].group != rows[i - 1].group;
    const bool spares_first_rows = 2 * groups <= count;
    for (size_t i = 0; i < count; i++) {
        const bool is_first = !i || rows[i].group != rows[i - 1].group;
        const bool is_due = (2 * drawn + 1) * count <= 2 * (i + 1) * wanted;
        const bool goes = is_due && !(is_first && spares_first_rows && (drawn || i + 1 < count));
        kept[rows[i].index] = !goes;
        drawn += goes;
    }
}

static tfvk_status copy_pair(const corpus *c, pair p, corpus *rest, tfvk_error *err)
{
    const size_t first = p.first;
    p.first = rest->ids.count;
    TRY(ids_append(&rest->ids, &c->ids, first, first + p.source_length + p.target_length, err));
    if (p.case_index != NO_TOKEN)
        TRY(vocabulary_learn(&rest->cases, c->cases.tokens.items[p.case_index], &p.case_index,
                             err));
    return LIST_PUSH(&rest->memory, rest->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status hold_out_pairs(corpus *c, reading_rules rules, arena *scratch, corpus *rest,
                                  tfvk_error *err)
{
    const size_t count = c->pairs.count;
    if (count == 1)
        return FAIL_INPUT(err, "%s has one pair, and validation needs another", c->name);
    bool *kept = ARENA_NEW(scratch, bool, count);
    drawn_row *rows = ARENA_NEW(scratch, drawn_row, count);
    TRY(kept && rows ? name_part(c, "a tenth", rest, err) : FAIL_MEMORY(err));
    if (rules == AS_TODAY)
        draw_rows(c, rows, kept);
    else
        memset(kept, true, count - tenth_of(count));
    for (size_t i = 0; i < count; i++)
        TRY(kept[i] ? TFVK_OK : copy_pair(c, c->pairs.items[i], rest, err));
    corpus_keep_pairs(c, kept);
    return TFVK_OK;
}

tfvk_status corpus_hold_out(corpus *c, size_t most, reading_rules rules, corpus *rest,
                            tfvk_error *err)
{
    arena scratch = {0};
    const tfvk_status status = c->pairs.count ? hold_out_pairs(c, rules, &scratch, rest, err)
                                              : hold_out_text(c, most, rest, err);
    arena_free(&scratch);
    return status;
}
