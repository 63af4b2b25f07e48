// From the files that the user names to a dataset.
#include "base/folder.h"
#include "data/dataset.h"
#include "data/tasks/probes.h"

#define BUILT_IN_TEXT_SIZE (256 * KIB)

enum {
    USUAL_EVAL_TOKENS = 1 << 18,  // Of ids and documents, which come in billions.
    USUAL_PIPED_TOKENS = 1 << 26, // A stream of documents may have no end.
    VOCAB_MULTIPLE = 64,
};

typedef struct opening {
    const dataset_spec *spec;
    dataset *set;
    const char *first_name; // NULL until a file has been opened.
    data_format first_format;
    bytes known_tokenizer; // The last that a .bin carried.
} opening;

static tfvk_status take_frame(dataset *d, tfvk_error *err)
{
    tokenizer *t = &d->tokenizer;
    if (t->learns || tokenizer_row_marks(t).end == NO_TOKEN)
        TRY(tokenizer_require(t, ROLE_END, &(uint32_t){0}, err));
    d->roles[ROLE_START] = tokenizer_row_marks(t).start;
    d->roles[ROLE_END] = tokenizer_row_marks(t).end;
    return TFVK_OK;
}

static tfvk_status take_roles(dataset *d, tfvk_error *err)
{
    tokenizer *t = &d->tokenizer;
    if (d->task == TFVK_TASK_CLASSIFY)
        return take_frame(d, err);
    if (d->has_chats) {
        d->framing = JOINED;
        return d->task == TFVK_TASK_CAUSAL
                   ? TFVK_OK
                   : FAIL_INPUT(err, "chats are for a model of task causal");
    }
    if (d->has_pairs && d->task == TFVK_TASK_MASKED)
        return FAIL_INPUT(
            err, "a masked model trains on text, not on pairs; for labels, give --task classify");
    if (d->has_pairs)
        TRY(tokenizer_require(t, ROLE_END, &d->roles[ROLE_END], err));
    if (d->has_pairs && (d->task != TFVK_TASK_CAUSAL || !joins_pairs(d->framing, t))) {
        TRY(tokenizer_require(t, ROLE_SEPARATOR, &d->roles[ROLE_SEPARATOR], err));
        d->framing = SEPARATED;
    } else if (d->framing == SEPARATED) {
        d->framing = JOINED;
    }
    if (d->task == TFVK_TASK_MASKED) {
        if (!d->has_tokenizer)
            return FAIL_INPUT(err, "a masked model needs --tokenizer, to know the mask's id");
        TRY(tokenizer_require(t, ROLE_MASK, &d->roles[ROLE_MASK], err));
        d->roles[ROLE_START] = tokenizer_role(t, ROLE_START);
        d->roles[ROLE_END] = tokenizer_role(t, ROLE_END);
    }
    return TFVK_OK;
}

static tfvk_status learn_on(const tokenizer *learnt, dataset *d, tfvk_error *err)
{
    TRY(tokenizer_copy(learnt, &d->tokenizer, err));
    d->tokenizer.learns = true;
    return TFVK_OK;
}

static bool opens_running_text(const dataset *d)
{
    return d->task == TFVK_TASK_CAUSAL && d->rules == AS_TODAY && d->framing != FRAMED_AS_IN_0_2;
}

// The first file says what all of them hold.
static tfvk_status start_from(opening *o, data_file *f, tfvk_error *err)
{
    dataset *d = o->set;
    const char *given = o->spec->tokenizer;
    o->first_name = f->name;
    o->first_format = f->format;
    d->has_pairs = holds_pairs(f);
    d->texts = f->columns.texts;
    d->has_ids = f->format == DATA_IDS;
    d->has_tokenizer = given || !d->has_ids || f->ids.tokenizer.size;
    if (f->ids.tokenizer.size && (!given || is_choice(given, "char|word"))) {
        TRY_IN(tokenizer_unpack(f->ids.tokenizer, &d->tokenizer, err), err, "%s", f->name);
        d->tokenizer.learns = !d->tokenizer.subwords;
        if (given && strcmp(given, choice_name(PLAIN_TOKENIZER_NAMES, d->tokenizer.kind).text) != 0)
            return FAIL_INPUT(err, "%s was not made with --tokenizer %s", f->name, given);
    } else if (d->has_ids && given && is_choice(given, "char|word")) {
        return FAIL_INPUT(err, "--tokenizer %s is learnt from text, and %s holds ids", given,
                          f->name);
    } else if (o->spec->learnt) {
        TRY(learn_on(o->spec->learnt, d, err));
    } else {
        TRY(tokenizer_open(given ? given : "byte", &d->tokenizer, err));
    }
    if (opens_running_text(d) && (f->format == DATA_TEXT || f->ids.is_running_text))
        d->window_start = tokenizer_opening(&d->tokenizer);
    take_instructions_as_chats(f, &d->tokenizer);
    d->has_chats = f->has_chats;
    return take_roles(d, err);
}

static tfvk_status check_tokenizer(opening *o, const data_file *f, tfvk_error *err)
{
    if (!f->ids.tokenizer.size || bytes_equal(f->ids.tokenizer, o->known_tokenizer))
        return TFVK_OK;
    o->known_tokenizer = f->ids.tokenizer;
    tokenizer own;
    const tfvk_status status = tokenizer_unpack(f->ids.tokenizer, &own, err);
    const bool agrees = o->set->has_tokenizer && tokenizer_includes(&o->set->tokenizer, &own);
    tokenizer_free(&own);
    TRY_IN(status, err, "%s", f->name);
    const char *other = o->spec->tokenizer ? o->spec->tokenizer : o->first_name;
    return agrees ? TFVK_OK
                  : FAIL_INPUT(err,
                               "%s was made with another tokenizer than that of %s; make it "
                               "again with `tfvk tokenize` and that tokenizer",
                               f->name, other);
}

static tfvk_status mark_file(dataset *d, const char *name, const corpus *c, size_t first,
                             tfvk_error *err)
{
    const data_mark added = {.file = arena_format(&d->memory, "%s", name),
                             .mark = corpus_mark(c, first),
                             .tokens = corpus_size(c) - first};
    return added.file && LIST_PUSH(&d->memory, d->marks, added) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status read_file(opening *o, data_file *f, corpus *into, tfvk_error *err)
{
    dataset *d = o->set;
    const bool is_first = !o->first_name;
    TRY(is_first ? start_from(o, f, err) : TFVK_OK);
    take_instructions_as_chats(f, &d->tokenizer);
    if (holds_pairs(f) != d->has_pairs || f->has_chats != d->has_chats ||
        (!d->has_chats && (f->format == DATA_IDS) != d->has_ids))
        return FAIL_INPUT(err, "%s and %s do not both hold text, pairs, chats or ids",
                          o->first_name, f->name);
    if (f->columns.texts != d->texts)
        return FAIL_INPUT(err, "of %s and %s, one has two texts in a row and the other one",
                          o->first_name, f->name);
    TRY(check_tokenizer(o, f, err));
    const size_t first = corpus_size(into);
    TRY(data_file_read(f, &d->tokenizer, into, err));
    if (into == &d->splits[o->spec->for_eval ? SPLIT_TEST : SPLIT_TRAIN])
        TRY(mark_file(d, f->name, into, first, err));
    if (is_first)
        TRY(dataset_note(d, err, "%s is read as %s", into->name, data_file_description(f).message));
    return f->was_cut
               ? dataset_note(d, err,
                              "only the first %s tokens of %s are read; --data-tokens sets that",
                              text_count(corpus_size(into)).text, into->name)
               : TFVK_OK;
}

static tfvk_status read_split(opening *o, const name_list *files, corpus *into, tfvk_error *err)
{
    const char *first = *files->items;
    into->name = files->count > 1
                     ? arena_format(&into->memory, "%s and %zu more", first, files->count - 1)
                     : arena_format(&into->memory, "%s", first);
    if (!into->name)
        return FAIL_MEMORY(err);
    reading_options options = o->spec->reading;
    options.may_make_chats = !options.columns.wants_pairs && o->set->task == TFVK_TASK_CAUSAL &&
                             o->set->rules == AS_TODAY;
    options.columns.wants_pairs |= o->set->task == TFVK_TASK_SEQ2SEQ ||
                                   (o->set->has_pairs && !o->set->has_chats && !options.format);
    options.columns.wants_label = o->set->task == TFVK_TASK_CLASSIFY;
    options.columns.may_lack_label = into >= &o->set->splits[SPLIT_TEST];
    options.opens_sources = o->set->task == TFVK_TASK_CAUSAL && o->set->rules != AS_IN_0_1;
    options.opens_running_text = opens_running_text(o->set);
    options.framing = o->set->task == TFVK_TASK_CAUSAL ? o->set->framing : SEPARATED;
    if (!options.most_tokens && options.format == DATA_JSONL && is_pipe(first))
        options.most_tokens = USUAL_PIPED_TOKENS;
    bool was_cut = false;
    for (size_t i = 0; i < files->count && !was_cut; i++) {
        data_file f;
        tfvk_status status = data_file_open(files->items[i], &options, &f, err);
        if (status == TFVK_OK)
            status = read_file(o, &f, into, err);
        was_cut = f.was_cut;
        data_file_close(&f);
        TRY(status);
    }
    return TFVK_OK;
}

static tfvk_status note_left_out(dataset *d, const name_list *files, tfvk_error *err)
{
    enum { MOST_NAMED = 12 };
    tfvk_error names = {0};
    for (size_t i = 0; i < MIN(files->count, MOST_NAMED); i++)
        error_append(&names, "%s%s", i ? ", " : "", own_name(files->items[i]));
    if (files->count > MOST_NAMED)
        error_append(&names, " and %zu more", files->count - MOST_NAMED);
    return files->count ? dataset_note(d, err, "left out of %s: %s", folder_of(*files->items).text,
                                       names.message)
                        : TFVK_OK;
}

// What is held out of a file would still be trained on in its copy. A small file may have a twin by
// chance, and numbered shards are taken as they come.
static tfvk_status refuse_copies(const dataset *d, tfvk_error *err)
{
    const size_t least = corpus_size(&d->splits[SPLIT_TRAIN]) / 100;
    LIST_EACH (later, d->marks)
        for (const data_mark *each = d->marks.items; later->tokens > least && each < later; each++)
            if (each->mark == later->mark && !are_shards(each->file, later->file))
                return FAIL_INPUT(err,
                                  "%s and %s hold the same data, so what is held out for "
                                  "validation would also be trained on; leave one out",
                                  each->file, later->file);
    return TFVK_OK;
}

static tfvk_status limit_scoring(const opening *o, tfvk_error *err)
{
    dataset *d = o->set;
    const bool is_large = !o->spec->for_eval && (d->has_ids || o->first_format == DATA_JSONL);
    const uint64_t most = o->spec->eval_tokens ? o->spec->eval_tokens
                          : is_large           ? USUAL_EVAL_TOKENS
                                               : SIZE_MAX;
    if (d->has_pairs && o->spec->eval_tokens)
        return FAIL_INPUT(err, "--eval-tokens is for text, and all pairs are scored");
    if (!o->spec->for_eval && !d->splits[SPLIT_VALID].name) {
        TRY(d->rules == AS_TODAY ? refuse_copies(d, err) : TFVK_OK);
        TRY(corpus_hold_out(&d->splits[SPLIT_TRAIN], most, d->rules, &d->splits[SPLIT_VALID], err));
    }
    for (corpus *c = &d->splits[SPLIT_VALID]; !d->has_pairs && c < d->splits + SPLIT_COUNT; c++) {
        if (corpus_size(c) > most)
            TRY(dataset_note(d, err,
                             "only the first %s tokens of %s are scored; --eval-tokens sets that",
                             text_count(most).text, c->name));
        corpus_shorten(c, most);
    }
    return TFVK_OK;
}

// Bare ids have no tokenizer to say how many there are. A sample may miss the largest, so it gets a
// margin.
static tfvk_status find_vocab(dataset *d, tfvk_error *err)
{
    d->vocab = d->has_tokenizer ? tokenizer_size(&d->tokenizer) : 0;
    for (split which = 0; !d->has_tokenizer && which < SPLIT_COUNT; which++)
        TRY(corpus_survey(&d->splits[which], MAX_TOKENS, &d->vocab, err));
    if (d->has_tokenizer || !corpus_is_sampled(&d->splits[SPLIT_TRAIN]))
        return TFVK_OK;
    const uint32_t largest = d->vocab - 1;
    d->vocab = ROUND_UP(d->vocab + d->vocab / VOCAB_MULTIPLE, VOCAB_MULTIPLE);
    return dataset_note(
        d, err,
        "the largest id in a sample is %u; --vocab or --tokenizer gives a new model "
        "its exact vocabulary",
        largest);
}

static tfvk_status read_splits(opening *o, const split_files *files, tfvk_error *err)
{
    dataset *d = o->set;
    for (split which = 0; which < SPLIT_COUNT; which++) {
        if (!files->of[which].count || (o->spec->for_trial && which != SPLIT_TRAIN))
            continue;
        TRY(read_split(o, &files->of[which], &d->splits[which], err));
        // A word that training never saw is <unk>. A character has no such stand-in.
        d->tokenizer.learns &= d->tokenizer.kind == BY_CHARACTER;
    }
    d->tokenizer.learns = false;
    TRY(note_left_out(d, &files->left_out, err));
    TRY(d->texts ? settle_labels(d, o->spec, err) : TFVK_OK);
    TRY(o->spec->for_trial ? TFVK_OK : limit_scoring(o, err));
    return find_vocab(d, err);
}

static tfvk_status generate_splits(const dataset_spec *spec, dataset *d, tfvk_error *err)
{
    const reading_options *r = &spec->reading;
    if (r->format || r->columns.list || r->columns.header || r->most_tokens || spec->eval_tokens)
        return FAIL_INPUT(
            err, "--format, --columns, --header, --data-tokens and --eval-tokens are for files");
    if (spec->task == TFVK_TASK_CLASSIFY)
        return FAIL_INPUT(err, "a probe has no labels, so it is not for task classify");
    d->has_pairs = d->has_tokenizer = true;
    TRY(spec->learnt
            ? learn_on(spec->learnt, d, err)
            : tokenizer_open(spec->tokenizer ? spec->tokenizer : "word", &d->tokenizer, err));
    TRY(take_roles(d, err));
    const split last = spec->for_trial ? SPLIT_TRAIN : SPLIT_GEN;
    for (split which = spec->for_eval ? SPLIT_TEST : SPLIT_TRAIN; which <= last; which++)
        TRY(probe_generate(*spec->data.items, which, &d->tokenizer, &d->splits[which], err));
    d->tokenizer.learns = false;
    return find_vocab(d, err);
}

tfvk_status dataset_open(const dataset_spec *spec, dataset *out, tfvk_error *err)
{
    *out = (dataset){.task = spec->task,
                     .framing = spec->reading.framing,
                     .date = spec->reading.date,
                     .window_start = NO_TOKEN,
                     .rules = spec->reading.columns.rules};
    memset(out->roles, 0xff, sizeof out->roles);
    LIST_EACH (name, spec->data) {
        if (!is_probe(*name))
            continue;
        TRY_IN(spec->data.count > 1 ? FAIL_INPUT(err, "a probe cannot be joined to other --data")
                                    : generate_splits(spec, out, err),
               err, "%s", *name);
        return TFVK_OK;
    }
    split_files files;
    const split_choice choice = {.for_scoring = spec->for_eval,
                                 .labelled = spec->task == TFVK_TASK_CLASSIFY,
                                 .rules = out->rules};
    tfvk_status status = find_splits(spec->data, choice, &files, err);
    if (status == TFVK_OK)
        status = read_splits(&(opening){.spec = spec, .set = out}, &files, err);
    arena_free(&files.memory);
    return status;
}

// Pairs are tried as the text that they are.
static tfvk_status read_for_trial(name_list data, const char *tokenizer_name,
                                  tfvk_renderer renderer, dataset *out, tfvk_error *err)
{
    const bool is_table = is_choice(file_extension(*data.items).text, "tsv|csv");
    TRY(dataset_open(&(dataset_spec){.data = data,
                                     .tokenizer = tokenizer_name,
                                     .task = TFVK_TASK_CAUSAL,
                                     .reading = {.format = is_table ? DATA_TEXT : BY_NAME,
                                                 .framing = SEPARATED,
                                                 .renderer = renderer,
                                                 .date = today()},
                                     .for_trial = true},
                     out, err));
    LIST_EACH (id, out->splits[SPLIT_TRAIN].ids)
        *id &= ~UNASKED;
    out->has_pairs = out->has_chats = false;
    out->splits[SPLIT_TRAIN].pairs.count = 0;
    return TFVK_OK;
}

tfvk_status dataset_for_trial(name_list files, const char *model_folder, tfvk_renderer renderer,
                              const tfvk_settings *settings, uint32_t length, dataset *out,
                              tfvk_error *err)
{
    *out = (dataset){.window_start = NO_TOKEN};
    const char *own = model_folder && folder_has_tokenizer(model_folder) ? model_folder : NULL;
    if (files.count) {
        TRY(read_for_trial(files, own, renderer, out, err));
    } else {
        TRY(tokenizer_open(own ? own : "byte", &out->tokenizer, err));
        TRY(corpus_generate(MAX(BUILT_IN_TEXT_SIZE, 4 * (size_t)length), &out->tokenizer,
                            settings->vocab, &out->splits[SPLIT_TRAIN], err));
    }
    out->task = settings->task;
    out->vocab = settings->vocab;
    memset(out->roles, 0xff, sizeof out->roles);
    out->roles[ROLE_MASK] = MIN(tokenizer_role(&out->tokenizer, ROLE_MASK), settings->vocab - 1);
    return dataset_check(out, length, settings, err);
}
