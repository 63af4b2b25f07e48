#include "data/column_names.h"

#include "base/numbers.h"
#include "base/spelling.h"
#include "io/encoding.h"

label cell_text(bytes cell)
{
    cell = bytes_first(bytes_trimmed(cell), sizeof(label));
    return text_format("%.*s", BYTES_PRINTED(cell));
}

bool is_named(bytes cell, const char *words)
{
    label name = text_lowered(cell_text(cell).text);
    for (char *space; (space = strchr(name.text, ' '));)
        *space = '_';
    const size_t first = strcspn(name.text, "_-");
    return is_choice(name.text, words) ||
           (name.text[first] &&
            is_choice(name.text + first + 1, "text|sentence|string|seq|sequence") &&
            is_choice(text_format("%.*s", (int)first, name.text).text, words));
}

uint32_t find_named(const sheet_row *header, const char *words, uint32_t *matches)
{
    uint32_t found = NO_COLUMN;
    *matches = 0;
    for (uint32_t i = header->count; i-- > 0;) {
        if (is_named(header->cells[i], words)) {
            found = i;
            ++*matches;
        }
    }
    return found;
}

void add_column(columns *c, const sheet_row *first, uint32_t index)
{
    c->names[c->count] = c->has_header && cell_at(first, index).size
                             ? cell_text(first->cells[index])
                             : text_format("column %u", index + 1);
    c->indices[c->count++] = index;
}

tfvk_status fail_naming(const sheet_row *first, const char *advice, tfvk_error *err)
{
    enum { MOST_NAMED = 12, MOST_BYTES = 32 };
    for (uint32_t i = 0; i < MIN(first->count, MOST_NAMED); i++)
        error_append(err, "%s '%.*s'", i ? "," : "",
                     BYTES_PRINTED(bytes_first(first->cells[i], MOST_BYTES)));
    error_append(err, "%s; %s", first->count > MOST_NAMED ? " and more" : "",
                 spell_options(advice).message);
    return TFVK_ERR_INPUT;
}

uint32_t column_number(const char *item)
{
    int64_t number;
    return parse_integer(item, 1, MAX_COLUMNS, &number, &(tfvk_error){0}) ? NO_COLUMN
                                                                          : (uint32_t)number - 1;
}

// In other letter case only if none matches exactly.
static tfvk_status find_listed(const sheet_row *header, const char *name, uint32_t *index,
                               tfvk_error *err)
{
    uint32_t matches = 0;
    for (int loosely = 0; loosely < 2 && !matches; loosely++) {
        for (uint32_t i = 0; i < header->count; i++) {
            const label own = cell_text(header->cells[i]);
            if (strcmp(own.text, name) != 0 &&
                (!loosely || strcmp(text_lowered(own.text).text, text_lowered(name).text) != 0))
                continue;
            *index = i;
            matches++;
        }
    }
    if (matches == 1)
        return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "%s column is called '%s': it has",
              matches ? "more than one" : "no", name);
    return fail_naming(header, "--columns takes names, or a table's numbers from 1", err);
}

tfvk_status add_listed(const sheet_row *first, const char *item, bool takes_numbers, columns *out,
                       tfvk_error *err)
{
    uint32_t index = takes_numbers ? column_number(item) : NO_COLUMN;
    if (index == NO_COLUMN && !out->has_header)
        return FAIL_INPUT(err, "without a header, --columns takes numbers, not '%s'", item);
    if (index == NO_COLUMN)
        TRY(find_listed(first, item, &index, err));
    add_column(out, first, index);
    return TFVK_OK;
}

bool lists_names(const column_choice *choice)
{
    for (size_t i = 0; choice->list && i < list_length(choice->list); i++)
        if (column_number(list_item(choice->list, i).text) == NO_COLUMN)
            return true;
    return false;
}
