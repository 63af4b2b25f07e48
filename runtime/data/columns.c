#include "base/numbers.h"
#include "data/column_names.h"
#include "io/encoding.h"

#include <stdlib.h>

// What headers call each column: the plain names, and then those that count only without one.
static const char *const role_words[2][2] = {
    [SOURCE] = {"source|src|input|inputs|instruction",
                "sentence|text|prompt|question|command|article|document|query"},
    [TARGET] = {"target|tgt|trg|output|outputs|targets",
                "logical_form|lf|label|translation|completion|response|answer|actions|summary|"
                "highlights"},
};
#define REQUEST_WORDS "instruction|prompt|question|query"
#define CONTEXT_WORDS "input|context|passage"
#define CASE_WORDS "case|category|generalization_type|distribution"
#define ID_WORDS "id|idx|index|row|no|nr|#|uid|guid|unnamed:_0"
#define LANGUAGES                                                                                  \
    "ar|bg|bn|ca|cs|da|de|el|en|es|et|fa|fi|fr|he|hi|hr|hu|it|ja|ko|lt|lv|nl|no|pl|pt|ro|ru|sk|"   \
    "sl|"                                                                                          \
    "sv|sw|ta|th|tr|uk|ur|vi|zh|eng|fra|fre|deu|ger|spa|ita|por|rus|jpn|zho|cmn|nld|ara|hin|kor|"  \
    "english|french|german|spanish|italian|portuguese|russian|japanese|chinese|dutch|arabic|"      \
    "hindi|"                                                                                       \
    "korean|polish|turkish|swedish|czech|greek|vietnamese"

static uint32_t find_role(const sheet_row *header, int role, uint32_t *matches)
{
    const uint32_t plain = find_named(header, role_words[role][0], matches);
    return *matches ? plain : find_named(header, role_words[role][1], matches);
}

static tfvk_status ambiguous(const sheet_row *first, bool has_header, tfvk_error *err)
{
    error_set(err, TFVK_ERR_INPUT, "it is not clear which columns to read: %s",
              has_header ? "it has" : "its first row is");
    return fail_naming(first,
                       has_header ? "give --columns SOURCE,TARGET, or one name for text"
                                  : "give --columns their numbers, such as 2,3",
                       err);
}

// ---- By the user's list ------------------------------------------------------------------------

static tfvk_status take_listed(const sheet_row *first, const column_choice *choice,
                               bool takes_numbers, columns *out, tfvk_error *err)
{
    const size_t count = list_length(choice->list);
    if (count > MAX_CHOSEN || (count == 1 && choice->wants_pairs))
        return FAIL_INPUT(err, "--columns takes a source, a target and perhaps a case%s",
                          choice->wants_pairs ? "" : "; or one text");
    for (size_t i = 0; i < count; i++)
        TRY(add_listed(first, list_item(choice->list, i).text, takes_numbers, out, err));
    return TFVK_OK;
}

// ---- By their names ----------------------------------------------------------------------------

bool is_context(const columns *chosen, bytes name)
{
    return chosen->joins_context && is_named(name, CONTEXT_WORDS) &&
           !bytes_equal(bytes_trimmed(name), bytes_of(chosen->names[SOURCE].text));
}

// Beside a request, `input` is its context, and `source` says where the row came from.
static uint32_t find_source(const sheet_row *header, reading_rules rules, uint32_t *matches)
{
    uint32_t rivals;
    const uint32_t request = find_named(header, REQUEST_WORDS, matches);
    find_named(header, "src|inputs|sentence|text|command|article|document|target", &rivals);
    return *matches == 1 && !rivals && rules == AS_TODAY ? request
                                                         : find_role(header, SOURCE, matches);
}

static bool take_roles(const sheet_row *header, reading_rules rules, columns *out)
{
    uint32_t sources, targets, cases;
    const uint32_t source = find_source(header, rules, &sources),
                   target = find_role(header, TARGET, &targets),
                   named_case = find_named(header, CASE_WORDS, &cases);
    if (sources != 1 || targets != 1)
        return false;
    out->joins_context = rules == AS_TODAY;
    add_column(out, header, source);
    add_column(out, header, target);
    if (cases == 1)
        add_column(out, header, named_case);
    return true;
}

static bool take_text(const sheet_row *header, const column_choice *choice, columns *out)
{
    uint32_t texts;
    const uint32_t text = find_named(header, "text", &texts);
    if (choice->wants_pairs || texts != 1)
        return false;
    add_column(out, header, text);
    return true;
}

tfvk_status choose_fields(const sheet_row *keys, const column_choice *choice, columns *out,
                          tfvk_error *err)
{
    *out = (columns){.has_header = true};
    if (choice->wants_label)
        return choose_labelled(NULL, keys, choice, out, err);
    if (choice->list)
        return take_listed(keys, choice, false, out, err);
    return take_text(keys, choice, out) || take_roles(keys, choice->rules, out)
               ? TFVK_OK
               : ambiguous(keys, true, err);
}

// ---- Whether a table has a header --------------------------------------------------------------

// Whether it holds whole numbers that rise, from a row on.
static bool numbers_the_rows(const sheet *t, size_t first_row, uint32_t column)
{
    int64_t before = -1, number = 0;
    for (size_t i = first_row; i < t->rows.count; i++, before = number)
        if (parse_integer(cell_text(cell_at(&t->rows.items[i], column)).text, before + 1,
                          INT64_MAX - 1, &number, &(tfvk_error){0}) != TFVK_OK)
            return false;
    return t->rows.count > first_row + 1;
}

static bool is_id_column(const sheet *t, uint32_t column)
{
    return is_named(cell_at(t->rows.items, column), ID_WORDS) || numbers_the_rows(t, 1, column);
}

static bool looks_like_header(const sheet *t)
{
    const sheet_row *first = t->rows.items;
    uint32_t sources, targets, known = 0;
    find_role(first, SOURCE, &sources);
    find_role(first, TARGET, &targets);
    ARRAY_EACH (cell, first->cells, first->count)
        known += is_named(*cell, LANGUAGES) || is_named(*cell, ID_WORDS) || is_named(*cell, "text");
    return (sources && targets) || known == first->count ||
           (is_named(*first->cells, ID_WORDS) && numbers_the_rows(t, 1, 0)) ||
           (first->count > 2 && (known > 1 || is_named(*first->cells, ID_WORDS))) ||
           (numbers_the_rows(t, 1, 0) && !numbers_the_rows(t, 0, 0) && first->count > 2);
}

static bool has_only_names(const sheet_row *row)
{
    ARRAY_EACH (cell, row->cells, row->count)
        ARRAY_EACH (c, cell->data, cell->size)
            if (*c != '_' && (*c < '0' || *c > '9') && ((*c | ' ') < 'a' || (*c | ' ') > 'z'))
                return false;
    return true;
}

// A row of single words, above rows that are not.
static bool may_be_header(const sheet *t)
{
    size_t alike = 0;
    LIST_EACH (row, t->rows)
        alike += has_only_names(row);
    return has_only_names(t->rows.items) && 4 * (alike - 1) < t->rows.count - 1;
}

static tfvk_status find_header(const sheet *t, const column_choice *choice, listener *warnings,
                               bool *has_header, tfvk_error *err)
{
    *has_header =
        choice->header ? choice->header == HEADER_YES : lists_names(choice) || looks_like_header(t);
    if (choice->header || *has_header || !may_be_header(t))
        return TFVK_OK;

    // Most CSV files have a header, and most TSV files of pairs have none.
    error_set(err, TFVK_ERR_INPUT, "its first row may be a header:");
    fail_naming(t->rows.items, "say which with --header yes or no", err);
    if (t->delimiter != '\t')
        return TFVK_ERR_INPUT;
    tell_warning(warnings, "a table is read without a header, but %s", err->message);
    return TFVK_OK;
}

static tfvk_status take_by_header(const sheet *t, const column_choice *choice, columns *out,
                                  tfvk_error *err)
{
    const sheet_row *header = t->rows.items;
    if (take_roles(header, choice->rules, out)) {
        const uint32_t third = SOURCE + TARGET + CASE - out->indices[SOURCE] - out->indices[TARGET];
        if (t->delimiter == '\t' && header->count <= 3 && out->count == 2 &&
            !is_id_column(t, third) && !is_context(out, cell_at(header, third)))
            add_column(out, header, third);
        return TFVK_OK;
    }
    if (take_text(header, choice, out))
        return TFVK_OK;
    uint32_t sources, targets;
    if (header->count != 2 || is_id_column(t, 0) || is_id_column(t, 1) ||
        find_role(header, SOURCE, &sources) == 1 || find_role(header, TARGET, &targets) == 0)
        return ambiguous(header, true, err);
    add_column(out, header, SOURCE);
    add_column(out, header, TARGET);
    return TFVK_OK;
}

static tfvk_status take_by_position(const sheet *t, columns *out, tfvk_error *err)
{
    const sheet_row *first = t->rows.items;
    const uint32_t most = t->delimiter == '\t' ? MAX_CHOSEN : 2;
    if (first->count > most || (first->count > 2 && numbers_the_rows(t, 0, 0)))
        return ambiguous(first, false, err);
    while (out->count < most)
        add_column(out, first, out->count);
    return TFVK_OK;
}

tfvk_status choose_table_columns(const sheet *t, const column_choice *choice, listener *warnings,
                                 columns *out, tfvk_error *err)
{
    const sheet_row *first = t->rows.items;
    if (!t->rows.count)
        return FAIL_INPUT(err, "it has no rows");
    *out = (columns){.width = MAX(first->width, MAX_CHOSEN)};
    if (choice->wants_label)
        return choose_labelled(t, first, choice, out, err);
    if (choice->rules == AS_IN_0_1) {
        take_columns_as_in_0_1(first, out);
        return TFVK_OK;
    }
    if (first->count == 1 && !choice->list && !is_named(*first->cells, "text") &&
        t->rows.count > 1 && (first->width == 1 || first[1].count > 1))
        return FAIL_INPUT(err,
                          "line %u has only one cell; remove any title above the table, or give "
                          "--format if it has another delimiter, or --columns 1 for texts",
                          first->line);
    TRY(find_header(t, choice, warnings, &out->has_header, err));
    if (choice->list)
        return take_listed(first, choice, true, out, err);
    return out->has_header ? take_by_header(t, choice, out, err) : take_by_position(t, out, err);
}
