#include "train/dataset.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/text.h"

#define BUILT_IN_TEXT_SIZE (256 * KIB)

// "wiki.valid.tokens" and "dev.tsv" are both a valid file.
static bool is_file_of(const char *file, split which)
{
    static const char *const words[SPLIT_COUNT] = {"train|training", "valid|validation|val|dev",
                                                   "test", "gen"};
    const label name = text_lowered(strrchr(file, '/') + 1);
    if (*name.text == '.' || is_folder(file) || text_ends_with(name.text, ".json") ||
        text_ends_with(name.text, "~"))
        return false;
    for (const char *word = name.text; *word; word += *word != '\0') {
        const int length = (int)strcspn(word, "._- ");

        if (is_choice(text_format("%.*s", length, word).text, words[which]))
            return true;
        word += length;
    }
    return false;
}

static tfvk_status find_files(const dataset_spec *spec, arena *memory, const char **files,
                              tfvk_error *err)
{
    name_list all = {0};
    if (is_folder(spec->data))
        TRY(folder_list(memory, spec->data, "", &all, err));
    else
        files[spec->for_eval ? SPLIT_TEST : SPLIT_TRAIN] = spec->data;
    LIST_EACH (file, all) {
        for (split which = 0; which < SPLIT_COUNT; which++) {
            if (!is_file_of(*file, which))
                continue;
            if (files[which])
                return FAIL_INPUT(
                    err, "both %s and %s look like the %s file; move one out of the folder",
                    files[which], *file, choice_name(SPLIT_NAMES, which).text);
            files[which] = *file;
            break;
        }
    }
    if (spec->for_eval) {
        files[SPLIT_TEST] = files[SPLIT_TEST] ? files[SPLIT_TEST] : files[SPLIT_VALID];
        files[SPLIT_TRAIN] = files[SPLIT_VALID] = files[SPLIT_GEN] = NULL;
    }
    if (!files[spec->for_eval ? SPLIT_TEST : SPLIT_TRAIN])
        return FAIL_INPUT(err, "the folder %s has no file named like %s.txt", spec->data,
                          spec->for_eval ? "test" : "train");
    return TFVK_OK;
}

static tfvk_status take_roles(dataset *d, tfvk_error *err)
{
    tokenizer *t = &d->tokenizer;
    memset(d->roles, 0xff, sizeof d->roles);
    if (d->has_pairs && d->task == TFVK_TASK_MASKED)
        return FAIL_INPUT(err, "a masked model trains on text, not on pairs");
    if (d->has_pairs) {
        TRY(tokenizer_require(t, ROLE_END, &d->roles[ROLE_END], err));
        TRY(tokenizer_require(t, ROLE_SEPARATOR, &d->roles[ROLE_SEPARATOR], err));
    }
    if (d->task == TFVK_TASK_MASKED) {
        TRY(tokenizer_require(t, ROLE_MASK, &d->roles[ROLE_MASK], err));
        d->roles[ROLE_START] = tokenizer_role(t, ROLE_START);
        d->roles[ROLE_END] = tokenizer_role(t, ROLE_END);
    }
    return TFVK_OK;
}

static tfvk_status read_splits(const dataset_spec *spec, const char *const *files, dataset *d,
                               tfvk_error *err)
{
    const label extension = text_lowered(
        strrchr(path_format(".%s", files[spec->for_eval ? SPLIT_TEST : SPLIT_TRAIN]).text, '.'));
    d->has_pairs = spec->pairs || d->task == TFVK_TASK_SEQ2SEQ || !strcmp(extension.text, ".tsv");
    TRY(tokenizer_open(spec->tokenizer, &d->tokenizer, err));
    TRY(take_roles(d, err));
    for (split which = 0; which < SPLIT_COUNT; which++) {
        if (files[which])
            TRY(corpus_read(files[which], d->has_pairs, &d->tokenizer, &d->splits[which], err));
        // A word that training never saw is <unk>. A character has no such stand-in.
        d->tokenizer.learns &= d->tokenizer.kind == BY_CHARACTER;
    }
    d->tokenizer.learns = false;
    d->vocab = tokenizer_size(&d->tokenizer);
    if (!spec->for_eval && !files[SPLIT_VALID])
        TRY(corpus_hold_out(&d->splits[SPLIT_TRAIN], &d->splits[SPLIT_VALID], err));
    return TFVK_OK;
}

tfvk_status dataset_open(const dataset_spec *spec, dataset *out, tfvk_error *err)
{
    *out = (dataset){.task = spec->task};
    arena memory = {0};
    const char *files[SPLIT_COUNT] = {0};
    tfvk_status status = find_files(spec, &memory, files, err);
    if (status == TFVK_OK)
        status = read_splits(spec, files, out, err);
    arena_free(&memory);
    return status;
}

tfvk_status dataset_for_trial(const char *file, const char *model_folder,
                              const tfvk_settings *settings, uint32_t length, dataset *out,
                              tfvk_error *err)
{
    *out = (dataset){.task = settings->task, .vocab = settings->vocab};
    corpus *text = &out->splits[SPLIT_TRAIN];
    const bool has_own = model_folder && folder_has_tokenizer(model_folder);
    const size_t size = MAX(BUILT_IN_TEXT_SIZE, 4 * (size_t)length);
    TRY(tokenizer_open(has_own ? model_folder : "byte", &out->tokenizer, err));
    TRY(file ? corpus_read(file, false, &out->tokenizer, text, err)
             : corpus_generate(size, &out->tokenizer, settings->vocab, text, err));
    memset(out->roles, 0xff, sizeof out->roles);
    out->roles[ROLE_MASK] = MIN(tokenizer_role(&out->tokenizer, ROLE_MASK), settings->vocab - 1);
    return dataset_check(out, length, settings->vocab, err);
}

void dataset_free(dataset *d)
{
    for (split which = 0; which < SPLIT_COUNT; which++)
        corpus_free(&d->splits[which]);
    tokenizer_free(&d->tokenizer);
    *d = (dataset){0};
}

static uint32_t tokens_needed(const dataset *d, const pair *p)
{
    return MAX(pair_shape(d, p).length, pair_shape(d, p).source_length);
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
    if (!d->has_pairs && c->ids.count < (which == SPLIT_TRAIN ? window : 2))
        return which == SPLIT_TRAIN
                   ? FAIL_INPUT(err,
                                "it has %zu tokens to train on, and a context of %u needs %zu; "
                                "give more text or a smaller --context",
                                c->ids.count, length, window)
                   : FAIL_INPUT(err, "it has %zu tokens, which are too few to score", c->ids.count);
    LIST_EACH (p, c->pairs)
        if (tokens_needed(d, p) > length)
            return FAIL_INPUT(err,
                              "line %u needs a context of %u, and the model's is %u; no row is "
                              "ever cut, and the longest needs %u",
                              p->line, tokens_needed(d, p), length, dataset_longest_pair(d));
    for (size_t i = 0; vocab < tokenizer_size(&d->tokenizer) && i < c->ids.count; i++)
        if (c->ids.items[i] >= vocab)
            return FAIL_INPUT(err,
                              "it holds token %u, outside the vocabulary of %u; its tokenizer "
                              "needs a vocab of %u",
                              c->ids.items[i], vocab, tokenizer_size(&d->tokenizer));
    return TFVK_OK;
}

tfvk_status dataset_check(const dataset *d, uint32_t length, uint32_t vocab, tfvk_error *err)
{
    for (token_role role = 0; role < ROLE_COUNT; role++)
        if (d->roles[role] != NO_TOKEN && d->roles[role] >= vocab)
            return FAIL_INPUT(err, "the tokenizer needs a vocab of %u, and the model's is %u",
                              d->vocab, vocab);
    if (d->roles[ROLE_START] != NO_TOKEN && length < 3)
        return FAIL_INPUT(err, "a context of %u leaves no room between [CLS] and [SEP]", length);
    for (split which = 0; which < SPLIT_COUNT; which++)
        if (d->splits[which].name)
            TRY_IN(check_corpus(d, which, length, vocab, err), err, "%s", d->splits[which].name);
    return TFVK_OK;
}

uint64_t dataset_hash(const dataset *d)
{
    uint64_t hash = 0;
    for (const corpus *c = d->splits; c <= d->splits + SPLIT_VALID; c++) {
        hash = 31 * hash + hash_bytes(c->ids.items, c->ids.count * sizeof *c->ids.items);
        LIST_EACH (p, c->pairs)
            hash = 31 * (31 * hash + p->source_length) + p->target_length;
    }
    return hash;
}
