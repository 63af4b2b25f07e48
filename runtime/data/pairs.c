// Pairs of a source and a target, or a classifier's texts and labels, from a table or from JSONL.
#include "data/data_file.h"
#include "io/encoding.h"

// A text may be empty.
static tfvk_status add_labelled(const columns *chosen, const bytes *cells, pair p, tokenizer *t,
                                corpus *out, tfvk_error *err)
{
    TRY(tokenizer_encode(t, cells[0], &out->ids, err));
    p.source_length = (uint32_t)(out->ids.count - p.first);
    TRY(chosen->texts > 1 ? tokenizer_encode(t, cells[1], &out->ids, err) : TFVK_OK);
    p.target_length = (uint32_t)(out->ids.count - p.first) - p.source_length;
    if (chosen->count > chosen->texts && bytes_trimmed(cells[chosen->texts]).size)
        TRY(vocabulary_learn(&out->cases, bytes_trimmed(cells[chosen->texts]), &p.case_index, err));
    return LIST_PUSH(&out->memory, out->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status take_context(bytes text, bytes cells[ROW_CELLS], tfvk_error *err)
{
    if (!bytes_trimmed(text).size)
        return TFVK_OK;
    if (cells[CONTEXT].size)
        return FAIL_INPUT(
            err, "it has two contexts for its source; join them, or choose with --columns");
    cells[CONTEXT] = text;
    return TFVK_OK;
}

// A context follows its request, after an empty line.
static tfvk_status join_source(const bytes *cells, buffer *text, tfvk_error *err)
{
    const bytes parts[] = {cells[SOURCE], bytes_of("\n\n"), cells[CONTEXT]};
    ARRAY_EACH (part, parts, cells[CONTEXT].size ? COUNT_OF(parts) : 1)
        TRY(buffer_append(text, *part, err));
    return TFVK_OK;
}

static tfvk_status add_pair(const data_file *f, const bytes *cells, bytes source, uint32_t line,
                            tokenizer *t, corpus *out, tfvk_error *err)
{
    pair p = {.first = out->ids.count, .case_index = NO_TOKEN, .line = line};
    TRY(f->options->opens_sources ? encode_opened(f, t, source, &out->ids, err)
                                  : tokenizer_encode(t, source, &out->ids, err));
    p.source_length = (uint32_t)(out->ids.count - p.first);
    // A target that continues its source does not get the space that some tokenizers put first.
    const text_part target = {.text = cells[TARGET],
                              .follows_a_cut = joins_pairs(f->options->framing, t)};
    TRY(tokenizer_encode_part(t, target, &out->ids, err));
    drop_own_end(f, t, p.first + p.source_length, &out->ids);
    p.target_length = (uint32_t)(out->ids.count - p.first) - p.source_length;
    if (!p.source_length || !p.target_length)
        return FAIL_INPUT(err, "its source or its target has no tokens");
    const uint32_t unknown = tokenizer_role(t, ROLE_UNKNOWN);
    for (size_t i = p.first + p.source_length; i < out->ids.count; i++)
        p.has_unknown_target |= out->ids.items[i] == unknown;
    if (cells[CASE].size)
        TRY(vocabulary_learn(&out->cases, bytes_trimmed(cells[CASE]), &p.case_index, err));
    return LIST_PUSH(&out->memory, out->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
}

// `record` is NULL in a table.
static tfvk_status add_cells(const data_file *f, const bytes *cells, json_t *record, uint32_t line,
                             tokenizer *t, corpus *out, tfvk_error *err)
{
    if (f->columns.texts)
        return add_labelled(&f->columns, cells,
                            (pair){.first = out->ids.count, .case_index = NO_TOKEN, .line = line},
                            t, out, err);
    if (!cells[SOURCE].size || !cells[TARGET].size)
        return FAIL_INPUT(err, "it has no %s; a row needs a source and a target",
                          cells[SOURCE].size ? "target" : "source");
    buffer source = {0};
    tfvk_status status = join_source(cells, &source, err);
    if (status == TFVK_OK)
        status = f->has_chats ? add_instruction(f, buffer_bytes(&source), cells[TARGET], record,
                                                line, t, out, err)
                              : add_pair(f, cells, buffer_bytes(&source), line, t, out, err);
    buffer_free(&source);
    return status;
}

static bool has_enough(data_file *f, const corpus *c)
{
    return f->was_cut = f->options->most_tokens && c->ids.count >= f->options->most_tokens;
}

static tfvk_status read_row(data_file *f, const sheet_row *row, tokenizer *t, corpus *into,
                            tfvk_error *err)
{
    const sheet_row *header = f->sheet.rows.items;
    bytes cells[ROW_CELLS] = {0};
    for (size_t column = 0; column < f->columns.count; column++)
        cells[column] = cell_at(row, f->columns.indices[column]);
    for (uint32_t column = 0; f->columns.joins_context && column < header->count; column++)
        if (is_context(&f->columns, header->cells[column]))
            TRY(take_context(cell_at(row, column), cells, err));
    return add_cells(f, cells, NULL, row->line, t, into, err);
}

// Among texts that are to be labelled, an empty one keeps its place.
static tfvk_status read_blanks(data_file *f, uint32_t count, uint32_t line, tokenizer *t,
                               corpus *into, tfvk_error *err)
{
    for (uint32_t i = 0; i < count && f->columns.texts == f->columns.count; i++)
        TRY(read_row(f, &(sheet_row){.line = line + i}, t, into, err));
    return TFVK_OK;
}

static tfvk_status read_rows(data_file *f, tokenizer *t, corpus *into, tfvk_error *err)
{
    const sheet_row *row = f->sheet.rows.items;
    for (size_t i = f->columns.has_header; i < f->sheet.rows.count && !has_enough(f, into); i++) {
        row = &f->sheet.rows.items[i];
        TRY(read_blanks(f, row->blanks_before, row->line - row->blanks_before, t, into, err));
        TRY_IN(read_row(f, row, t, into, err), err, "line %u", row->line);
    }
    return read_blanks(f, f->was_cut ? 0 : f->sheet.last_blanks, row->line + 1, t, into, err);
}

static tfvk_status read_record(data_file *f, bytes line, uint32_t number, tokenizer *t,
                               corpus *into, tfvk_error *err)
{
    json_t *record;
    bytes cells[ROW_CELLS] = {0};
    const bool has_messages = f->has_chats && f->columns.count == 1;
    tfvk_status status = has_messages ? parse_record(line, &record, err)
                                      : json_cells(line, &f->columns, &record, cells, err);
    if (status == TFVK_OK)
        status = has_messages ? add_messages(f, record, number, t, into, err)
                              : add_cells(f, cells, record, number, t, into, err);
    json_decref(record);
    return status;
}

static tfvk_status read_records(data_file *f, tokenizer *t, corpus *into, tfvk_error *err)
{
    text_stream *s = &f->stream;
    for (uint32_t number = 1; !f->was_cut && (s->text.size || !s->has_ended);) {
        TRY(text_stream_fill(s, s->text.size + 1, err));
        TRY(check_cancelled(f->options->listener, err));
        bytes rest = buffer_bytes(&s->text);
        for (; rest.size &&
               (s->has_ended || rest.size > MAX_CELL_BYTES || memchr(rest.data, '\n', rest.size)) &&
               !has_enough(f, into);
             number++) {
            const bytes line = bytes_trimmed(take_until(&rest, '\n'));
            if (line.size)
                TRY_IN(read_record(f, line, number, t, into, err), err, "%s %u", row_word(f),
                       number);
        }
        text_stream_drop(s, s->text.size - rest.size);
    }
    return TFVK_OK;
}

tfvk_status read_pairs(data_file *f, tokenizer *t, corpus *into, tfvk_error *err)
{
    TRY((f->format == DATA_JSONL ? read_records : read_rows)(f, t, into, err));
    if (!into->pairs.count)
        return FAIL_INPUT(err, "it has no rows");
    return into->ids.count ? TFVK_OK : FAIL_INPUT(err, "the text of every row is empty");
}
