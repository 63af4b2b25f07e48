// Tab-separated pairs.
#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"
#include "text/corpus.h"
#include "text/unicode.h"

enum { SOURCE, TARGET, CASE, COLUMNS };
#define MAX_LINE (64 * MIB)

// A spreadsheet wraps a cell in quotes, and doubles those inside. Text that only starts or ends
// with a quote is left as it is.
static bytes unquoted(arena *memory, bytes cell)
{
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"')
        return cell;
    uint8_t *plain = arena_alloc(memory, cell.size, 1);
    size_t size = 0;
    for (size_t i = 1; plain && i < cell.size - 1; i++) {
        if (cell.data[i] == '"' && (++i == cell.size - 1 || cell.data[i] != '"'))
            return cell;
        plain[size++] = cell.data[i];
    }
    return (bytes){plain, size};
}

static bool is_one_of(bytes cell, const char *names)
{
    const label text =
        text_lowered(text_format("%.*s", (int)MIN(cell.size, 40), (const char *)cell.data).text);
    return is_choice(text.text, names);
}

// A header says which column holds what.
static bool read_header(const bytes *cells, size_t *column_of)
{
    size_t source = COLUMNS, target = COLUMNS;
    for (size_t i = COLUMNS; i-- > 0;) {
        if (is_one_of(cells[i], "source|src|input|inputs|sentence|text|prompt|question|command"))
            source = i;
        if (is_one_of(cells[i], "target|tgt|trg|output|outputs|logical form|logical_form|lf|label|"
                                "translation|completion|response|answer|actions"))
            target = i;
    }
    if (source == COLUMNS || target == COLUMNS)
        return false;
    column_of[SOURCE] = source;
    column_of[TARGET] = target;
    column_of[CASE] = SOURCE + TARGET + CASE - source - target;
    return true;
}

static tfvk_status split_row(arena *memory, bytes line, bytes *cells, tfvk_error *err)
{
    if (line.size > MAX_LINE)
        return FAIL_INPUT(err, "it is longer than %s", text_bytes(MAX_LINE).text);
    for (size_t i = 0; i < COLUMNS; i++)
        if (!(cells[i] = unquoted(memory, bytes_trimmed(take_until(&line, '\t')))).data)
            return FAIL_MEMORY(err);
    if (bytes_trimmed(line).size)
        return FAIL_INPUT(err, "it has more than three columns; a row is a source, a target and "
                               "perhaps a case, with tabs between");
    return TFVK_OK;
}

static tfvk_status add_pair(const bytes *cells, uint32_t line, tokenizer *t, corpus *out,
                            tfvk_error *err)
{
    if (!cells[SOURCE].size || !cells[TARGET].size)
        return FAIL_INPUT(err, "it has no %s; a row is a source, a tab and a target",
                          cells[SOURCE].size ? "target" : "source");
    pair p = {.first = out->ids.count, .case_index = NO_TOKEN, .line = line};
    TRY(tokenizer_encode(t, cells[SOURCE], &out->ids, err));
    p.source_length = (uint32_t)(out->ids.count - p.first);
    TRY(tokenizer_encode(t, cells[TARGET], &out->ids, err));
    p.target_length = (uint32_t)(out->ids.count - p.first) - p.source_length;
    if (!p.source_length || !p.target_length)
        return FAIL_INPUT(err, "its source or its target has no tokens");
    const uint32_t unknown = tokenizer_role(t, ROLE_UNKNOWN);
    for (size_t i = p.first + p.source_length; i < out->ids.count; i++)
        p.has_unknown_target |= out->ids.items[i] == unknown;
    if (cells[CASE].size)
        TRY(vocabulary_learn(&out->cases, cells[CASE], &p.case_index, err));
    return LIST_PUSH(&out->memory, out->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status corpus_parse_pairs(bytes text, tokenizer *t, corpus *out, tfvk_error *err)
{
    TRY(check_utf8(text, err));
    size_t column_of[COLUMNS] = {SOURCE, TARGET, CASE};
    for (uint32_t number = 1, rows = 0; text.size; number++) {
        const bytes line = take_until(&text, '\n');
        if (!bytes_trimmed(line).size)
            continue;
        bytes cells[COLUMNS];
        TRY_IN(split_row(&out->memory, line, cells, err), err, "line %u", number);
        if (rows++ == 0 && read_header(cells, column_of))
            continue;
        const bytes ordered[] = {cells[column_of[SOURCE]], cells[column_of[TARGET]],
                                 cells[column_of[CASE]]};
        TRY_IN(add_pair(ordered, number, t, out, err), err, "line %u", number);
    }
    return out->pairs.count ? TFVK_OK : FAIL_INPUT(err, "it has no pairs");
}
