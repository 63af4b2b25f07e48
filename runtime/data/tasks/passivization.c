// The task of Mueller et al., "Coloring the Blank Slate" (2022). A sentence is followed by "decl",
// to copy it, or "passiv". Training has no passive of a sentence whose subject has a modifier.
#include "base/folder.h"
#include "base/random.h"
#include "data/data_file.h"
#include "data/tasks/published.h"
#include "io/encoding.h"

#include <ctype.h>

enum {
    MAX_GRAMMAR_BYTES = 1 << 16,
    MAX_WORDS = 64,
    MAX_EXPANSIONS = 1024,
    MOST_FAILED_DRAWS = 10000
};

typedef struct rule {
    double weight;
    bytes symbol, expansion;
} rule;

// The grammar's markers, such as N2, stand among the words and say what each noun and verb is.
typedef struct sentence {
    bytes words[MAX_WORDS];
    size_t count, expansions;
} sentence;

typedef struct drawing {
    text_stream grammar;
    LIST(rule) rules;
    vocabulary used; // Sentences.
    rng stream;
    buffer source, target;
    arena memory;
} drawing;

static tfvk_status read_rules(drawing *d, const char *file, tfvk_error *err)
{
    TRY(text_stream_open(file, true, &d->grammar, err));
    TRY(text_stream_fill(&d->grammar, MAX_GRAMMAR_BYTES + 1, err));
    if (d->grammar.text.size > MAX_GRAMMAR_BYTES)
        return FAIL_INPUT(err, "%s is larger than the limit of %d bytes", file, MAX_GRAMMAR_BYTES);
    bytes rest = buffer_bytes(&d->grammar.text);
    for (size_t number = 1; rest.size; number++) {
        bytes line = bytes_trimmed(take_until(&rest, '\n'));
        if (!line.size || *line.data == '#')
            continue;
        const bytes weight = bytes_first(take_until(&line, '\t'), sizeof(label));
        rule added = {.symbol = take_until(&line, '\t')};
        added.expansion = line;
        if (!line.size || parse_number(text_format("%.*s", BYTES_PRINTED(weight)).text, 1e-9, 1e9,
                                       &added.weight, err) != TFVK_OK)
            return FAIL_INPUT(
                err, "%s: line %zu is not a weight, a symbol and its words, with tabs between",
                file, number);
        if (!LIST_PUSH(&d->memory, d->rules, added))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

// False if the sentence grows too long.
// NOLINTNEXTLINE(misc-no-recursion): MAX_EXPANSIONS bounds the depth
static bool expand(drawing *d, bytes symbol, sentence *s)
{
    const rule *chosen = NULL;
    double total = 0;
    LIST_EACH (r, d->rules)
        if (bytes_equal(r->symbol, symbol) &&
            (total += r->weight) * rng_uniform(&d->stream) < r->weight)
            chosen = r;
    if (s->count == MAX_WORDS || s->expansions++ == MAX_EXPANSIONS)
        return false;
    if (!chosen)
        s->words[s->count++] = symbol;
    for (bytes rest = chosen ? chosen->expansion : bytes_of(""); rest.size;
         rest = bytes_trimmed(rest))
        if (!expand(d, take_until(&rest, ' '), s))
            return false;
    return true;
}

static size_t find_marker(const sentence *s, const char *start)
{
    size_t at = 0;
    while (at < s->count && !bytes_start_with(s->words[at], bytes_of(start)))
        at++;
    return at;
}

static tfvk_status say(buffer *text, const bytes *words, size_t count, tfvk_error *err)
{
    ARRAY_EACH (word, words, count) {
        if (isupper(*word->data))
            continue;
        TRY(text->size ? buffer_append(text, bytes_of(" "), err) : TFVK_OK);
        TRY(buffer_append(text, *word, err));
    }
    return TFVK_OK;
}

// The sentence is a subject, VT3 and the verb, an object whose noun follows N5S or N5P, and a stop.
static tfvk_status say_passive(const sentence *s, buffer *text, tfvk_error *err)
{
    const size_t verb = find_marker(s, "VT3") + 1, stop = s->count - 1;
    const bytes link[] = {bytes_of(find_marker(s, "N5S") < s->count ? "was" : "were"),
                          s->words[verb], bytes_of("by")};
    TRY(say(text, &s->words[verb + 1], stop - verb - 1, err));
    TRY(say(text, link, COUNT_OF(link), err));
    TRY(say(text, s->words, verb, err));
    return say(text, &s->words[stop], 1, err);
}

// It adds no pair if the sentence is used already, or belongs to generalization.
static tfvk_status draw_pair(drawing *d, pair_tables *out, tfvk_error *err)
{
    sentence s = {0};
    if (!expand(d, bytes_of("ROOT"), &s))
        return TFVK_OK;
    if (find_marker(&s, "VT3") + 2 > find_marker(&s, "N5") || find_marker(&s, "N5") + 2 >= s.count)
        return FAIL_INPUT(err, "it is not the grammar of English passivization, whose ROOT has the "
                               "markers VT3 and N5S or N5P");
    const bool is_passive = rng_below(&d->stream, 2);
    d->source.size = d->target.size = 0;
    TRY(say(&d->source, s.words, s.count, err));
    if ((is_passive && find_marker(&s, "N2") < s.count) ||
        vocabulary_find(&d->used, buffer_bytes(&d->source)) != NO_TOKEN)
        return TFVK_OK;
    TRY(vocabulary_append(&d->used, buffer_bytes(&d->source), err));
    TRY(is_passive ? say_passive(&s, &d->target, err) : say(&d->target, s.words, s.count, err));
    TRY(buffer_append(&d->source, bytes_of(is_passive ? " passiv" : " decl"), err));
    return add_table_row(out, SPLIT_TRAIN, buffer_bytes(&d->source), buffer_bytes(&d->target), err);
}

static tfvk_status take_rows(drawing *d, const data_file *f, split which, pair_tables *out,
                             tfvk_error *err)
{
    LIST_EACH (row, f->sheet.rows) {
        bytes said = cell_at(row, SOURCE);
        TRY(add_table_row(out, which, said, cell_at(row, TARGET), err));
        while (said.size && said.data[--said.size] != ' ')
            continue;
        TRY(vocabulary_append(&d->used, said, err));
    }
    return TFVK_OK;
}

static tfvk_status take_published(drawing *d, const char *grammar_file, split which,
                                  pair_tables *out, tfvk_error *err)
{
    const label ending = text_format(".%s", choice_name("train|dev|test|gen", which).text);
    name_list files = {0};
    TRY(folder_list(&d->memory, folder_of(grammar_file).text, ending.text, &files, err));
    if (files.count != 1)
        return FAIL_INPUT(err, "the folder of %s has %zu files that end in %s, and needs one",
                          grammar_file, files.count, ending.text);
    data_file f;
    const reading_options as_pairs = {.columns = {.list = "1,2", .header = HEADER_NO}};
    tfvk_status status = data_file_open(*files.items, &as_pairs, &f, err);
    if (status == TFVK_OK)
        status = take_rows(d, &f, which, out, err);
    data_file_close(&f);
    return status;
}

static tfvk_status draw_all(drawing *d, const char *grammar_file, size_t count, pair_tables *out,
                            tfvk_error *err)
{
    TRY(read_rules(d, grammar_file, err));
    for (split which = SPLIT_VALID; which < SPLIT_COUNT; which++)
        TRY(take_published(d, grammar_file, which, out, err));
    for (size_t failed = 0, before; (before = out->rows[SPLIT_TRAIN]) < count;
         failed = before < out->rows[SPLIT_TRAIN] ? 0 : failed + 1) {
        if (failed == MOST_FAILED_DRAWS)
            return FAIL_INPUT(err, "%s gives only about %zu sentences; ask for fewer --rows",
                              grammar_file, before);
        TRY_IN(draw_pair(d, out, err), err, "%s", grammar_file);
    }
    return TFVK_OK;
}

tfvk_status draw_passivization(const char *grammar_file, size_t count, pair_tables *out,
                               tfvk_error *err)
{
    drawing d = {.stream = rng_seeded(0, "passivization")};
    const tfvk_status status = draw_all(&d, grammar_file, count, out, err);
    text_stream_close(&d.grammar);
    vocabulary_free(&d.used);
    buffer_free(&d.source);
    buffer_free(&d.target);
    arena_free(&d.memory);
    return status;
}
