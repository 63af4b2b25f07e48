#include "data/data_file.h"

#include "base/folder.h"
#include "data/column_names.h"
#include "io/encoding.h"

enum { EXAMPLE_BYTES = 60 };

label file_extension(const char *name)
{
    label own = text_lowered(name + strlen(name) - MIN(strlen(name), sizeof own - 1));
    if (text_ends_with(own.text, ".gz"))
        own.text[strlen(own.text) - strlen(".gz")] = '\0';
    const char *dot = strrchr(own_name(own.text), '.');
    return text_format("%s", dot ? dot + 1 : "");
}

static tfvk_status choose_format(const char *name, const reading_options *o, data_format *out,
                                 tfvk_error *err)
{
    const label extension = file_extension(name);
    const bool has_columns =
        o->columns.wants_pairs || o->columns.wants_label || o->columns.list || o->columns.header;
    *out = !strcmp(extension.text, "tsv") || has_columns ? DATA_TSV : DATA_TEXT;
    if (o->columns.rules == AS_IN_0_1)
        return TFVK_OK;
    if (!o->format &&
        is_choice(extension.text,
                  "parquet|arrow|xlsx|xls|ods|zip|tar|tgz|xz|zst|bz2|7z|npy|npz|pkl|pt"))
        return FAIL_INPUT(err,
                          "tfvk does not read .%s files; give text, JSONL, CSV or TSV, gzipped "
                          "or not, or a .bin of ids",
                          extension.text);
    *out = o->format                                   ? o->format
           : is_choice(extension.text, "jsonl|ndjson") ? DATA_JSONL
           : !strcmp(extension.text, "csv")            ? DATA_CSV
           : !strcmp(extension.text, "bin")            ? DATA_IDS
                                                       : *out;
    if (has_columns && (*out == DATA_TEXT || *out >= DATA_UINT16))
        return FAIL_INPUT(err,
                          "it is %s, which has no columns or pairs; --format can say otherwise",
                          *out == DATA_TEXT ? "running text" : "a file of ids");
    if (*out >= DATA_UINT16 &&
        text_ends_with(text_lowered(strrchr(path_format(".%s", name).text, '.')).text, ".gz"))
        return FAIL_INPUT(err, "a file of ids is mapped into memory, so it must be unpacked first");
    return TFVK_OK;
}

tfvk_status keep_example(data_file *f, const bytes *cells, size_t count, tfvk_error *err)
{
    for (size_t i = 0; i < MIN(count, COUNT_OF(f->examples)); i++) {
        const bytes kept = bytes_first(cells[i], EXAMPLE_BYTES + 1);
        if (!(f->examples[i] = (bytes){arena_copy(&f->memory, kept.data, kept.size), kept.size})
                 .data)
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status encode_opened(const data_file *f, tokenizer *t, bytes text, id_list *ids,
                          tfvk_error *err)
{
    if (f->options->columns.rules == AS_TODAY)
        return tokenizer_encode_opened(t, (text_part){.text = text}, ids, err);
    TRY(tokenizer_open_text(t, ids, err));
    return tokenizer_encode(t, text, ids, err);
}

void drop_own_end(const data_file *f, const tokenizer *t, size_t first, id_list *ids)
{
    ids->count -= f->options->columns.rules == AS_TODAY && t->subwords && ids->count > first + 1 &&
                  ids->items[ids->count - 1] == tokenizer_role(t, ROLE_END);
}

void note_unread(data_file *f, bytes column, bytes cell)
{
    const label name = cell_text(column);
    bool is_read = is_context(&f->columns, column);
    ARRAY_EACH (chosen, f->columns.names, f->columns.count)
        is_read |= !strcmp(chosen->text, name.text);
    if (!is_read && count_bytes(bytes_trimmed(cell), ' ') &&
        strlen(f->unread.message) < EXAMPLE_BYTES)
        error_append(&f->unread, "%s%s", *f->unread.message ? ", " : "", name.text);
}

// As a table that is typed with a space after each comma has.
static bool has_padded_header(const sheet *t)
{
    const sheet_row *header = t->rows.items;
    return header->count > 1 && bytes_start_with(header->cells[1], bytes_of(" "));
}

// Some rows of GLUE's SNLI have more annotators' labels than its header has, before the gold one.
static void drop_further_votes(data_file *f)
{
    const sheet_row *header = f->sheet.rows.items;
    const uint32_t gold = header->count - 1;
    if (!gold || !is_named(header->cells[gold], "gold_label") ||
        !is_named(header->cells[gold - 1], "label1"))
        return;
    LIST_EACH (row, f->sheet.rows) {
        if (row->count > header->count) {
            row->cells[gold] = row->cells[row->count - 1];
            row->count = header->count;
        }
    }
}

static tfvk_status open_table(data_file *f, tfvk_error *err)
{
    const reading_options *o = f->options;
    TRY(text_stream_fill_whole(&f->stream, err));
    const bytes text = buffer_bytes(&f->stream.text);
    TRY(check_utf8((text_part){.text = text}, err));
    TRY((f->format == DATA_CSV ? sheet_parse_csv : sheet_parse_tsv)(text, o->columns.rules,
                                                                    &f->sheet, err));
    TRY(choose_table_columns(&f->sheet, &o->columns, o->listener, &f->columns, err));
    if (f->columns.has_header && has_padded_header(&f->sheet) && o->columns.rules == AS_TODAY)
        sheet_trim_cells(&f->sheet);
    drop_further_votes(f);
    LIST_EACH (row, f->sheet.rows)
        if (row->count > f->columns.width && (f->columns.has_header || !o->columns.list))
            return FAIL_INPUT(err, "line %u has %u cells, which is more than the first row has",
                              row->line, row->count);
    if (f->sheet.rows.count == f->columns.has_header)
        return FAIL_INPUT(err, "it has only a header, and no rows");
    const sheet_row *first = &f->sheet.rows.items[f->columns.has_header];
    for (uint32_t i = 0; f->columns.has_header && i < f->sheet.rows.items->count; i++)
        note_unread(f, f->sheet.rows.items->cells[i], cell_at(first, i));
    return keep_example(f,
                        (bytes[]){cell_at(first, f->columns.indices[SOURCE]),
                                  cell_at(first, f->columns.indices[TARGET])},
                        f->columns.count, err);
}

// C4 and others call their JSONL .json.
static bool starts_with_a_record(const text_stream *s)
{
    bytes rest = bytes_trimmed(buffer_bytes(&s->text));
    const bytes line = bytes_trimmed(take_until(&rest, '\n'));
    return line.size && (*line.data == '[' ||
                         (*line.data == '{' && (!rest.size || line.data[line.size - 1] == '}')));
}

static tfvk_status look_inside(data_file *f, tfvk_error *err)
{
    const reading_options *o = f->options;
    if (!o->format && o->columns.rules != AS_IN_0_1 &&
        !strcmp(file_extension(f->name).text, "json")) {
        if (!starts_with_a_record(&f->stream))
            return FAIL_INPUT(err, "it is neither an array of objects nor JSONL, with an object on "
                                   "each line; save its rows as one of those");
        f->format = DATA_JSONL;
    }
    if (f->format == DATA_JSONL && o->columns.header)
        return FAIL_INPUT(err, "JSONL has no header; leave --header out");
    const bytes start = bytes_trimmed(buffer_bytes(&f->stream.text));
    return f->format == DATA_TEXT    ? keep_example(f, &start, 1, err)
           : f->format == DATA_JSONL ? choose_json_columns(f, err)
                                     : open_table(f, err);
}

tfvk_status data_file_open(const char *name, const reading_options *options, data_file *out,
                           tfvk_error *err)
{
    *out = (data_file){.name = name, .options = options};
    TRY_IN(choose_format(name, options, &out->format, err), err, "%s", name);
    if (out->format >= DATA_UINT16) {
        const uint32_t width = out->format == DATA_UINT16 ? 2 : out->format == DATA_UINT32 ? 4 : 0;
        out->format = DATA_IDS;
        TRY(token_file_open(name, width, &out->ids, err));
        out->has_chats = out->ids.has_chats;
        return TFVK_OK;
    }
    TRY(text_stream_open(input_name(name), out->format != DATA_TEXT || !options->keeps_line_ends,
                         &out->stream, err));
    TRY_IN(look_inside(out, err), err, "%s", name);
    return TFVK_OK;
}

static tfvk_status read_ids(data_file *f, corpus *into, tfvk_error *err)
{
    const token_file whole = f->ids;
    const uint64_t most = f->options->most_tokens;
    f->ids.file = (input_file){0};
    TRY(corpus_add_shard(into, f->name, whole, err));
    if ((f->was_cut = most && corpus_size(into) > most))
        corpus_shorten(into, most);
    return TFVK_OK;
}

tfvk_status data_file_read(data_file *f, tokenizer *t, corpus *into, tfvk_error *err)
{
    into->row_word = row_word(f);
    into->has_decimal_commas |= f->sheet.delimiter == ';';
    if (f->format == DATA_IDS)
        return (f->has_chats ? read_chat_ids : read_ids)(f, into, err);
    TRY_IN((holds_pairs(f) ? read_pairs : read_text)(f, t, into, err), err, "%s", f->name);
    return TFVK_OK;
}

void data_file_close(data_file *f)
{
    text_stream_close(&f->stream);
    file_close(&f->ids.file);
    arena_free(&f->sheet.memory);
    arena_free(&f->memory);
    *f = (data_file){0};
}

// On one line, and in quotes.
static void append_example(bytes text, tfvk_error *description)
{
    size_t size = MIN(text.size, EXAMPLE_BYTES);
    while (size && size < text.size && is_continuation(text.data[size]))
        size--;
    json_t *shown = json_bytes(bytes_first(text, size));
    char quoted[8 * EXAMPLE_BYTES];
    const size_t length = json_dumpb(shown, quoted, sizeof quoted, JSON_ENCODE_ANY);
    error_append(description, " %.*s%s", (int)length, quoted, size < text.size ? "..." : "");
    json_decref(shown);
}

tfvk_error data_file_description(const data_file *f)
{
    tfvk_error text = {0};
    const label *names = f->columns.names;
    const char *kind = f->is_array               ? "JSON"
                       : f->format == DATA_JSONL ? "JSONL"
                       : f->format == DATA_CSV   ? "CSV"
                                                 : "TSV";
    if (f->has_chats) {
        error_append(&text, "chats, whose loss is on the assistant's turns%s",
                     f->columns.count > 1 ? "; --pairs would leave the chat template out" : "");
        return text;
    }
    if (f->format == DATA_IDS) {
        error_append(&text, "%s of %u bits, such as", f->ids.kind, 8 * f->ids.width);
        for (size_t i = 0; i < MIN(f->ids.count, 8); i++)
            error_append(&text, " %u", token_file_id(&f->ids, i));
        return text;
    }
    if (f->format == DATA_TEXT)
        error_append(&text, "running text");
    else if (f->columns.texts)
        error_append(
            &text, "%s of %s%s%s, labelled by %s", kind, names[0].text,
            f->columns.texts > 1 ? " with " : "", f->columns.texts > 1 ? names[1].text : "",
            f->columns.count > f->columns.texts ? names[f->columns.texts].text : "nothing");
    else if (!holds_pairs(f))
        error_append(&text, "%s documents, from %s", kind, names[0].text);
    else
        error_append(&text, "%s pairs, from %s to %s", kind, names[SOURCE].text,
                     names[TARGET].text);
    if (*f->unread.message)
        error_append(&text, " (without %s)", f->unread.message);
    error_append(&text, ", such as");
    append_example(f->examples[SOURCE], &text);
    if (holds_pairs(f) && !f->columns.texts) {
        error_append(&text, " to");
        append_example(f->examples[TARGET], &text);
    }
    return text;
}
