// JSON Lines, with an object on each line; and arrays of objects.
#include "data/column_names.h"
#include "data/data_file.h"
#include "io/encoding.h"

#include <stdlib.h>

tfvk_status parse_record(bytes line, json_t **record, tfvk_error *err)
{
    *record = NULL;
    return line.size > MAX_CELL_BYTES
               ? FAIL_INPUT(err, "it is longer than %s", text_bytes(MAX_CELL_BYTES).text)
               : json_parse_as_python(line, record, err);
}

// The fields of an object within are called outer.inner.
// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
static bool list_keys(json_t *object, const char *outer, arena *memory, sheet_row *keys)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        const char *name = arena_format(memory, "%s%s%s", outer, *outer ? "." : "", key);
        if (!name || (json_is_object(value) && !list_keys(value, name, memory, keys)))
            return false;
        if (!json_is_object(value) && keys->count < MAX_COLUMNS)
            keys->cells[keys->count++] = bytes_of(name);
    }
    return true;
}

static tfvk_status first_line(text_stream *s, bytes *line, size_t *number, tfvk_error *err)
{
    for (;;) {
        const bytes all = buffer_bytes(&s->text);
        bytes rest = bytes_after(all, (size_t)(bytes_trimmed(all).data - all.data));
        *line = take_until(&rest, '\n');
        *number = count_lines(bytes_between(all.data, line->data)) + 1;
        if (s->has_ended || rest.size || all.size > MAX_CELL_BYTES)
            return line->size ? TFVK_OK : FAIL_INPUT(err, "it is empty");
        TRY(text_stream_fill(s, 2 * all.size + 1, err));
    }
}

tfvk_status array_to_lines(text_stream *s, tfvk_error *err)
{
    TRY(text_stream_fill_whole(s, err));
    json_scan scan = {0};
    size_t arrays = 0;
    ARRAY_EACH (c, s->text.data, s->text.size) {
        const json_scan before = scan;
        json_scan_byte(&scan, *c);
        if (before.is_quoted)
            continue;
        arrays += !before.depth && scan.depth;
        if (*c == '\n' || !before.depth != !scan.depth)
            *c = ' ';
        else if (*c == ',' && scan.depth == 1)
            *c = '\n';
    }
    if (arrays > 1)
        return FAIL_INPUT(
            err, "it has several arrays; give one array of objects, or an object on each line");
    return scan.depth ? FAIL_INPUT(err, "its array is never closed, so it may be cut short")
                      : TFVK_OK;
}

static tfvk_status look_at_first(data_file *f, bytes line, const sheet_row *keys, tfvk_error *err)
{
    json_t *record;
    bytes cells[ROW_CELLS];
    tfvk_status status = json_cells(line, &f->columns, &record, cells, err);
    ARRAY_EACH (key, keys->cells, keys->count)
        note_unread(f, *key, json_as_bytes(json_at_path(record, (const char *)key->data)));
    if (status == TFVK_OK)
        status = keep_example(f, cells, f->columns.count, err);
    json_decref(record);
    return status;
}

tfvk_status choose_json_columns(data_file *f, tfvk_error *err)
{
    f->is_array = bytes_start_with(bytes_trimmed(buffer_bytes(&f->stream.text)), bytes_of("["));
    TRY(f->is_array ? array_to_lines(&f->stream, err) : TFVK_OK);
    bytes line, names[MAX_COLUMNS];
    size_t number;
    json_t *record;
    sheet_row keys = {.cells = names};
    TRY(first_line(&f->stream, &line, &number, err));
    TRY_IN(parse_record(line, &record, err), err, "each %s must be an object; %s %zu", row_word(f),
           row_word(f), number);
    const bool listed = list_keys(record, "", &f->memory, &keys);
    choose_chat_field(f, record);
    json_decref(record);
    if (f->has_chats)
        return TFVK_OK;
    TRY(listed ? choose_fields(&keys, &f->options->columns, &f->columns, err) : FAIL_MEMORY(err));
    TRY_IN(look_at_first(f, line, &keys, err), err, "%s %zu", row_word(f), number);
    return TFVK_OK;
}

// A number or a truth value is read as it was written, and kept in the record.
static json_t *as_text(json_t *value, json_t *record, size_t column)
{
    if (!json_is_number(value) && !json_is_boolean(value))
        return value;
    char *written = json_dumps(value, JSON_ENCODE_ANY | JSON_DIGITS);
    const label key = text_format("\ncolumn %zu", column);
    json_object_set_new(record, key.text, json_string(written));
    free(written);
    return json_object_get(record, key.text);
}

tfvk_status json_cells(bytes line, const columns *chosen, json_t **record, bytes *cells,
                       tfvk_error *err)
{
    TRY(parse_record(line, record, err));
    for (size_t i = 0; i < chosen->count; i++) {
        const json_t *value = as_text(json_at_path(*record, chosen->names[i].text), *record, i);
        const bool is_label = chosen->texts && i == chosen->texts,
                   may_lack = is_label ? json_is_null(value) : i == CASE && !chosen->texts;
        if (!json_is_string(value) && !may_lack)
            return FAIL_INPUT(err, "its '%s' is %s", chosen->names[i].text,
                              value ? "not a text" : "missing");
        cells[i] = json_as_bytes(value);
    }
    // Any line may have a context, though the first has none.
    const char *key;
    json_t *value;
    cells[CONTEXT] = (bytes){0};
    json_object_foreach (*record, key, value)
        if (is_context(chosen, bytes_of(key)) && !json_is_null(value))
            TRY(json_is_string(value) ? take_context(json_as_bytes(value), cells, err)
                                      : FAIL_INPUT(err, "its '%s' is not a text", key));
    return TFVK_OK;
}
