#include "data/dataset.h"

#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>

void dataset_free(dataset *d)
{
    for (split which = 0; which < SPLIT_COUNT; which++)
        corpus_free(&d->splits[which]);
    tokenizer_free(&d->tokenizer);
    json_decref(d->class_names);
    arena_free(&d->memory);
    *d = (dataset){0};
}

tfvk_status dataset_note(dataset *d, tfvk_error *err, const char *format, ...)
{
    tfvk_error note;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&note, TFVK_OK, format, arguments);
    va_end(arguments);
    const char *kept = arena_format(&d->memory, "%s", note.message);
    return kept && LIST_PUSH(&d->memory, d->notes, kept) ? TFVK_OK : FAIL_MEMORY(err);
}

static uint32_t tokens_needed(const dataset *d, const pair *p)
{
    return MAX(pair_shape(d, p).length, pair_shape(d, p).source_length);
}

void dataset_tell(const dataset *d, listener *l)
{
    LIST_EACH (note, d->notes)
        tell_note(l, "%s", *note);
    LIST_EACH (warning, d->warnings)
        tell_warning(l, "%s", *warning);
    ARRAY_EACH (c, d->splits, SPLIT_COUNT) {
        size_t cut = 0;
        LIST_EACH (p, c->pairs)
            cut += d->texts && tokens_needed(d, p) > d->length;
        if (cut)
            tell_warning(l, "%zu of the %zu rows of %s are cut to the context of %u", cut,
                         c->pairs.count, c->name, d->length);
    }
}

uint32_t dataset_longest_pair(const dataset *d)
{
    uint32_t longest = 0;
    for (split which = 0; which < SPLIT_COUNT; which++)
        LIST_EACH (p, d->splits[which].pairs)
            longest = MAX(longest, tokens_needed(d, p));
    return longest;
}

static tfvk_status check_corpus(const dataset *d, split which, uint32_t length, uint32_t vocab,
                                tfvk_error *err)
{
    const corpus *c = &d->splits[which];
    const size_t window =
        d->task == TFVK_TASK_SEQ2SEQ ? 2 * (size_t)length + 1 : (size_t)length + 1;
    if (!d->has_pairs && corpus_size(c) < (which == SPLIT_TRAIN ? window : 2))
        return which == SPLIT_TRAIN
                   ? FAIL_INPUT(err,
                                "it has %zu tokens to train on, and a context of %u needs %zu; "
                                "give more text or a smaller --context",
                                corpus_size(c), length, window)
                   : FAIL_INPUT(err, "it has %zu tokens, which are too few to score",
                                corpus_size(c));
    LIST_EACH (p, c->pairs)
        if (tokens_needed(d, p) > length && !d->texts)
            return FAIL_INPUT(err,
                              "%s %u needs a context of %u, and the model's is %u; no row is "
                              "ever cut, and the longest needs %u",
                              c->row_word, p->line, tokens_needed(d, p), length,
                              dataset_longest_pair(d));
    for (size_t i = 0; (d->has_chats || vocab < tokenizer_size(&d->tokenizer)) && i < c->ids.count;
         i++)
        if ((c->ids.items[i] & ~UNASKED) >= vocab)
            return FAIL_INPUT(err,
                              "it holds token %u, outside the vocabulary of %u; its tokenizer "
                              "needs a vocab of %u",
                              c->ids.items[i] & ~UNASKED, vocab, tokenizer_size(&d->tokenizer));
    return TFVK_OK;
}

// A chat that was cut would teach the model to stop in the middle of a reply.
static tfvk_status leave_out_long_chats(dataset *d, corpus *c, tfvk_error *err)
{
    const size_t count = c->pairs.count;
    bool *fits = ARENA_NEW(&d->memory, bool, count);
    if (!fits)
        return FAIL_MEMORY(err);
    size_t too_long = 0;
    uint32_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        longest = MAX(longest, tokens_needed(d, &c->pairs.items[i]));
        too_long += !(fits[i] = tokens_needed(d, &c->pairs.items[i]) <= d->length);
    }
    if (too_long == count)
        return FAIL_INPUT(err, "no chat fits the context of %u; --context %u holds them all",
                          d->length, longest);
    if (!too_long)
        return TFVK_OK;
    corpus_keep_pairs(c, fits);
    d->rows_too_long += too_long;
    const char *warning = arena_format(&d->memory,
                                       "%zu of the %zu chats of %s are longer than the context of "
                                       "%u, and are left out; --context %u holds them all",
                                       too_long, count, c->name, d->length, longest);
    return warning && LIST_PUSH(&d->memory, d->warnings, warning) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status dataset_check(dataset *d, uint32_t length, const tfvk_settings *settings,
                          tfvk_error *err)
{
    const uint32_t vocab = settings->vocab;
    d->model = *settings;
    d->length = length;
    for (token_role role = 0; role < ROLE_COUNT; role++)
        if (d->roles[role] != NO_TOKEN && d->roles[role] >= vocab)
            return FAIL_INPUT(err, "the tokenizer needs a vocab of %u, and the model's is %u",
                              d->vocab, vocab);
    if (d->roles[ROLE_START] != NO_TOKEN && length < 1 + 2 * MAX(d->texts, 1))
        return FAIL_INPUT(err, "a context of %u leaves no room between [CLS] and [SEP]", length);
    for (split which = 0; which < SPLIT_COUNT; which++)
        if (d->splits[which].name) {
            TRY_IN(d->has_chats ? leave_out_long_chats(d, &d->splits[which], err) : TFVK_OK, err,
                   "%s", d->splits[which].name);
            TRY_IN(check_corpus(d, which, length, vocab, err), err, "%s", d->splits[which].name);
            TRY(corpus_survey(&d->splits[which], vocab, &(uint32_t){0}, err));
        }
    return TFVK_OK;
}

uint64_t dataset_hash(const dataset *d)
{
    uint64_t hash = 0;
    for (const corpus *c = d->splits; c <= d->splits + SPLIT_VALID; c++) {
        hash = 31 * hash + corpus_hash(c);
        LIST_EACH (p, c->pairs)
            hash = 31 * (31 * hash + p->source_length) + p->target_length +
                   ((uint64_t)p->answer << 32);
    }
    return hash;
}

label dataset_hash_text(const dataset *d)
{
    return text_format("%016" PRIx64, dataset_hash(d));
}

json_t *dataset_marks_json(const dataset *d)
{
    enum { MOST_KEPT = 4096 };
    json_t *marks = json_array();
    ARRAY_EACH (each, d->marks.items, MIN(d->marks.count, MOST_KEPT))
        json_array_append_new(marks, json_text(text_format("%016" PRIx64, each->mark).text));
    return marks;
}
