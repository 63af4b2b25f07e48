// From a classifier's labels, as they are written, to classes or numbers.
#include "data/dataset.h"
#include "data/labels.h"

#include <math.h>
#include <stdlib.h>

// The classes' names, for looking labels up. Zero is an empty one.
typedef struct class_index {
    vocabulary forms, loose_forms; // By class.
    bool has_head;                 // Which was trained on other files, so looser matches count.
    bool is_loosely_unclear;       // Two classes have one loose form.
    bool takes_numbers; // It calls its classes by words, and a label may be a class's number.
} class_index;

// ---- What the labels of the train split are ----------------------------------------------------

// Most are numbers, and not all whole. A stray word is then refused by its line.
static bool are_measures(const vocabulary *written, bool has_decimal_commas)
{
    size_t numbers = 0, fractions = 0;
    LIST_EACH (text, written->tokens) {
        const double number = label_number(*text, has_decimal_commas);
        numbers += isnan(number) == 0;
        fractions += fabs(fmod(number, 1)) > 0;
    }
    return fractions && 2 * numbers > written->tokens.count;
}

// SNLI marks a row that has no agreed label so: with "-", and in Hugging Face's copy with -1.
static bool is_no_label_mark(bytes text)
{
    return bytes_equal(text, bytes_of("-")) || label_number(text, false) == -1;
}

// Beside "+", or on a scale that goes no higher than 1 or lower than -1, those marks are classes.
static bool has_no_label_marks(const vocabulary *written)
{
    size_t others = 0;
    bool is_small_scale = true;
    LIST_EACH (text, written->tokens) {
        const double number = label_number(*text, false);
        if (is_no_label_mark(*text))
            continue;
        if (number < 0 || *text->data == '+')
            return false;
        others++;
        is_small_scale &= number <= 1;
    }
    return others > 1 && !is_small_scale;
}

// Each class is named as the first of its labels is written.
static tfvk_status list_classes(const dataset_spec *spec, const vocabulary *written,
                                vocabulary *forms, vocabulary *names, tfvk_error *err)
{
    const bool skips_marks = has_no_label_marks(written) && spec->classes != written->tokens.count;
    LIST_EACH (text, written->tokens) {
        label room;
        uint32_t index;
        if (skips_marks && is_no_label_mark(*text))
            continue;
        TRY(vocabulary_learn(forms, label_form(*text, &room), &index, err));
        TRY(index == names->tokens.count ? vocabulary_append(names, *text, err) : TFVK_OK);
    }
    return TFVK_OK;
}

static tfvk_status name_classes(dataset *d, vocabulary *names, tfvk_error *err)
{
    const corpus *train = &d->splits[SPLIT_TRAIN];
    const size_t count = names->tokens.count;
    if (count < 2 || count > MAX_CLASSES)
        return FAIL_INPUT(err, "%s has %zu different labels, and a classifier needs from 2 to %d",
                          train->name, count, MAX_CLASSES);
    qsort(names->tokens.items, count, sizeof(bytes), label_order);
    d->class_names = json_array();
    d->classes = (uint32_t)count;
    LIST_EACH (name, names->tokens) {
        if (name > names->tokens.items && label_order(name - 1, name) == 0)
            return FAIL_INPUT(
                err,
                "%s has the labels '%.*s' and '%.*s', which differ only in case; make them alike",
                train->name, BYTES_PRINTED(name[-1]), BYTES_PRINTED(*name));
        json_array_append_new(d->class_names, json_bytes(*name));
    }
    return TFVK_OK;
}

static tfvk_status choose_classes(dataset *d, const dataset_spec *spec, tfvk_error *err)
{
    const corpus *train = &d->splits[SPLIT_TRAIN];
    d->classes =
        spec->classes ? spec->classes : are_measures(&train->cases, train->has_decimal_commas);
    d->class_names = json_deep_copy(spec->class_names);
    if (spec->has_head || d->classes == 1)
        return TFVK_OK;
    if (!spec->classes && are_measures(&train->cases, true))
        return FAIL_INPUT(
            err,
            "the labels of %s have commas between digits; give --classes 1 if they are "
            "decimal numbers, or else the number of classes",
            train->name);
    vocabulary forms = {0}, names = {0};
    tfvk_status status = list_classes(spec, &train->cases, &forms, &names, err);
    if (status == TFVK_OK)
        status = name_classes(d, &names, err);
    vocabulary_free(&forms);
    vocabulary_free(&names);
    TRY(status);
    return spec->classes && spec->classes != d->classes
               ? FAIL_INPUT(err, "--classes is %u, and %s has %u different labels", spec->classes,
                            train->name, d->classes)
               : TFVK_OK;
}

// ---- Each row's answer -------------------------------------------------------------------------

// IGNORED_TARGET if the label is not one of the classes.
static uint32_t answer_for(const dataset *d, const class_index *index, bytes text)
{
    label room;
    const double number = label_number(text, d->classes == 1);
    if (d->classes == 1)
        return isnan(number) ? IGNORED_TARGET : target_of_number((float)number);
    uint32_t named = vocabulary_find(&index->forms, label_form(text, &room));
    if (named == NO_TOKEN && index->has_head && !index->is_loosely_unclear)
        named = vocabulary_find(&index->loose_forms, label_loose_form(text, &room));
    if (named != NO_TOKEN)
        return named;
    return index->takes_numbers && number >= 0 && number < d->classes && number == floor(number)
               ? (uint32_t)number
               : IGNORED_TARGET;
}

static void append_classes(const dataset *d, tfvk_error *text)
{
    enum { MOST_NAMED = 8 };
    error_append(text, d->classes == 1 ? "a number" : "one of %u classes", d->classes);
    for (size_t i = 0; i < MIN(json_array_size(d->class_names), MOST_NAMED); i++)
        error_append(text, "%s %s", i ? "," : ":",
                     json_brief(json_array_get(d->class_names, i)).text);
    error_append(text, "%s", json_array_size(d->class_names) > MOST_NAMED ? " and more" : "");
}

// Hugging Face's copies of GLUE label every row of a test -1.
static bool hides_labels(const corpus *c)
{
    return !c->cases.tokens.count || (c->cases.tokens.count == 1 && c->pairs.count > 1 &&
                                      label_number(*c->cases.tokens.items, false) == -1);
}

static tfvk_status answer_row(const dataset *d, const class_index *index, const corpus *c, pair *p,
                              tfvk_error *err)
{
    if (p->case_index == NO_TOKEN)
        return FAIL_INPUT(err, "%s: %s %u has no label", c->name, c->row_word, p->line);
    const bytes text = c->cases.tokens.items[p->case_index];
    if ((p->answer = answer_for(d, index, text)) != IGNORED_TARGET || is_no_label_mark(text))
        return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "%s: %s %u has the label '%.*s', which is not ", c->name,
              c->row_word, p->line, BYTES_PRINTED(bytes_first(text, sizeof(label))));
    append_classes(d, err);
    return TFVK_ERR_INPUT;
}

// A test keeps its rows that have no label, since each gets a prediction.
static tfvk_status answer_rows(dataset *d, const class_index *index, corpus *c, tfvk_error *err)
{
    const bool is_test = c >= &d->splits[SPLIT_TEST], is_hidden = is_test && hides_labels(c);
    bool *has_label = ARENA_NEW(&d->memory, bool, c->pairs.count + 1);
    size_t unlabelled = 0;
    if (!has_label)
        return FAIL_MEMORY(err);
    LIST_EACH (p, c->pairs) {
        p->answer = IGNORED_TARGET;
        TRY(is_hidden ? TFVK_OK : answer_row(d, index, c, p, err));
        p->case_index = NO_TOKEN;
        unlabelled += !(has_label[p - c->pairs.items] = p->answer != IGNORED_TARGET);
    }
    vocabulary_free(&c->cases);
    if (!unlabelled || is_hidden)
        return TFVK_OK;
    if (!is_test && unlabelled == c->pairs.count)
        return FAIL_INPUT(err, "every row of %s is marked as having no label", c->name);
    if (!is_test)
        corpus_keep_pairs(c, has_label);
    return dataset_note(d, err, "left out of %s: %zu rows that are marked as having no label",
                        c->name, unlabelled);
}

static tfvk_status answer_all(dataset *d, class_index *index, tfvk_error *err)
{
    JSON_EACH (name, d->class_names) {
        label room;
        TRY(vocabulary_append(&index->forms, label_form(json_as_bytes(name), &room), err));
        const bytes loose = label_loose_form(json_as_bytes(name), &room);
        index->is_loosely_unclear |= vocabulary_find(&index->loose_forms, loose) != NO_TOKEN;
        TRY(vocabulary_append(&index->loose_forms, loose, err));
    }
    index->takes_numbers =
        index->has_head &&
        (!index->forms.tokens.count || isnan(label_number(*index->forms.tokens.items, false)));
    ARRAY_EACH (c, d->splits, SPLIT_COUNT)
        TRY(answer_rows(d, index, c, err));
    return TFVK_OK;
}

bool is_unlabelled(const corpus *c)
{
    LIST_EACH (p, c->pairs)
        if (p->answer != IGNORED_TARGET)
            return false;
    return c->pairs.count > 0;
}

tfvk_status settle_labels(dataset *d, const dataset_spec *spec, tfvk_error *err)
{
    TRY(choose_classes(d, spec, err));
    class_index index = {.has_head = spec->has_head};
    const tfvk_status status = answer_all(d, &index, err);
    vocabulary_free(&index.forms);
    vocabulary_free(&index.loose_forms);
    TRY(status);
    tfvk_error classes = {0};
    append_classes(d, &classes);
    TRY(dataset_note(d, err, "each label is %s", classes.message));
    for (corpus *c = &d->splits[SPLIT_TEST]; !spec->for_eval && c < d->splits + SPLIT_COUNT; c++) {
        if (!is_unlabelled(c))
            continue;
        TRY(dataset_note(
            d, err, "%s has no labels, so it is not scored; `tfvk eval --predictions` labels it",
            c->name));
        corpus_free(c);
    }
    return TFVK_OK;
}
