// Which columns a classifier reads: one text or two, and a label.
#include "base/numbers.h"
#include "data/column_names.h"

// Each list is tried only if the header has none of those before it.
static const char *const label_words[] = {
    "gold_label", "label|labels", "is_duplicate|quality|score|class|target|sentiment|category"};
static const char *const text_words[][2] = {
    {"sentence1|text1|text_a|question1|#1_string|premise",
     "sentence2|text2|text_b|question2|#2_string|hypothesis"},
    {"question", "sentence|passage|context"},
    {"text", "text_pair"},
    {"text|sentence"},
    {"review|content|document|input|question|tweet"},
};

static uint32_t find_only(const sheet_row *header, const char *words, bool *is_ambiguous)
{
    uint32_t matches;
    const uint32_t found = find_named(header, words, &matches);
    *is_ambiguous |= matches > 1;
    return found;
}

// False unless the names settle it.
static bool take_by_names(const sheet_row *header, columns *out)
{
    bool is_ambiguous = false;
    uint32_t answer = NO_COLUMN;
    for (size_t i = 0; i < COUNT_OF(label_words) && answer == NO_COLUMN; i++)
        answer = find_only(header, label_words[i], &is_ambiguous);
    for (size_t i = 0; i < COUNT_OF(text_words) && !out->count; i++) {
        const char *second_words = text_words[i][1];
        const uint32_t first = find_only(header, text_words[i][0], &is_ambiguous),
                       second =
                           second_words ? find_only(header, second_words, &is_ambiguous) : first;
        if (first == NO_COLUMN || second == NO_COLUMN)
            continue;
        add_column(out, header, first);
        if (second_words)
            add_column(out, header, second);
    }
    if (!out->count && header->count == 2 && answer != NO_COLUMN)
        add_column(out, header, 1 - answer);
    out->texts = out->count;
    if (answer != NO_COLUMN)
        add_column(out, header, answer);
    return out->texts && !is_ambiguous;
}

// GLUE's CoLA has no header. Its rows are a source, 0 or 1, a linguist's mark, and the sentence.
enum { COLA_LABEL = 1, COLA_SENTENCE = 3 };

static bool is_cola(const sheet *t)
{
    LIST_EACH (row, t->rows)
        if (row->count != COLA_SENTENCE + 1 || !is_named(row->cells[COLA_LABEL], "0|1") ||
            row->cells[2].size > 4)
            return false;
    return t->delimiter == '\t';
}

static tfvk_status take_listed(const sheet_row *first, const column_choice *choice,
                               bool takes_numbers, columns *out, tfvk_error *err)
{
    const size_t count = list_length(choice->list);
    if (count > MAX_CHOSEN)
        return FAIL_INPUT(err, "--columns takes one text or two, and then the label");
    while (out->count < MAX(count, 2) - 1)
        TRY(add_listed(first, list_item(choice->list, out->count).text, takes_numbers, out, err));
    out->texts = out->count;
    const tfvk_status status =
        count > 1
            ? add_listed(first, list_item(choice->list, out->count).text, takes_numbers, out, err)
            : TFVK_OK;
    return choice->may_lack_label ? TFVK_OK : status;
}

tfvk_status choose_labelled(const sheet *t, const sheet_row *first, const column_choice *choice,
                            columns *out, tfvk_error *err)
{
    columns named = {.has_header = true, .width = out->width};
    const bool is_settled = take_by_names(first, &named);
    out->has_header =
        !t || (choice->header ? choice->header == HEADER_YES : named.count || lists_names(choice));
    if (choice->list)
        return take_listed(first, choice, t != NULL, out, err);
    if (out->has_header && is_settled && (named.count > named.texts || choice->may_lack_label)) {
        *out = named;
        return TFVK_OK;
    }
    if (t && !out->has_header && is_cola(t)) {
        add_column(out, first, COLA_SENTENCE);
        add_column(out, first, COLA_LABEL);
        out->texts = 1;
        return TFVK_OK;
    }
    error_set(err, TFVK_ERR_INPUT, "it is not clear where its text and its label are: %s",
              out->has_header ? "it has" : "its first row is");
    return fail_naming(first, "give --columns TEXT,LABEL or TEXT,TEXT,LABEL, by name or by number",
                       err);
}
