// Running text and documents. Each core encodes a chunk, and the chunks' ids are joined in order.
#include "base/spelling.h"
#include "base/system.h"
#include "data/data_file.h"
#include "io/encoding.h"

#include <stdlib.h>

#define CHUNK_BYTES MIB
#define MAX_UNCUT_BYTES GIB

typedef struct worker {
    tokenizer *tokenizer;
    tokenizer copy;
    text_part chunk;
    id_list ids;
    tfvk_status status;
    tfvk_error err;
} worker;

typedef struct text_reader {
    data_file *file;
    corpus *into;
    uint32_t end; // What follows a document.
    worker *workers;
    size_t worker_count;
    uint64_t drained;
    bool names_flags;
} text_reader;

// ---- Encoding a chunk --------------------------------------------------------------------------

static tfvk_status add_document(const text_reader *r, tokenizer *t, bytes text, id_list *ids,
                                tfvk_error *err)
{
    if (!text.size)
        return TFVK_OK;
    const size_t first = ids->count;
    TRY(encode_opened(r->file, t, text, ids, err));
    drop_own_end(r->file, t, first, ids);
    return r->end == NO_TOKEN ? tokenizer_encode(t, bytes_of("\n"), ids, err)
                              : ids_push(ids, r->end, err);
}

static tfvk_status add_record(const text_reader *r, worker *w, bytes line)
{
    json_t *record;
    bytes cells[ROW_CELLS];
    tfvk_status status = json_cells(line, &r->file->columns, &record, cells, &w->err);
    if (status == TFVK_OK)
        status = add_document(r, w->tokenizer, *cells, &w->ids, &w->err);
    json_decref(record);
    return status;
}

static tfvk_status add_records(const text_reader *r, worker *w)
{
    bytes rest = w->chunk.text;
    for (size_t number = w->chunk.lines_before + 1; rest.size; number++) {
        const bytes line = bytes_trimmed(take_until(&rest, '\n'));
        if (line.size)
            TRY_IN(add_record(r, w, line), &w->err, "%s %zu", row_word(r->file), number);
    }
    return TFVK_OK;
}

static void encode_chunk(void *context, size_t index)
{
    const text_reader *r = context;
    worker *w = &r->workers[index];
    spell_as_flags(r->names_flags);
    w->ids.count = 0;
    const bool opens = r->file->options->opens_running_text && !w->chunk.follows_a_cut;
    w->status = r->file->format == DATA_JSONL
                    ? add_records(r, w)
                    : (opens ? tokenizer_encode_opened
                             : tokenizer_encode_part)(w->tokenizer, w->chunk, &w->ids, &w->err);
}

// ---- Cutting a text into chunks ----------------------------------------------------------------

enum { MARGIN = 2048, MAX_TRIALS = 64 }; // The margin is wider than any added token.

static size_t character_start(bytes text, size_t at)
{
    for (int back = 0; back < 3 && at > 0 && at < text.size && is_continuation(text.data[at]);
         back++)
        at--;
    return at;
}

// No rule holds for every tokenizer, so the text around the cut is encoded with and without it.
// Text that cannot be encoded passes, for its chunk to report.
static bool cut_changes_nothing(worker *w, bytes text, size_t cut)
{
    const uint8_t *start = text.data + character_start(text, cut - MARGIN),
                  *middle = text.data + cut, *end = text.data + character_start(text, cut + MARGIN);
    const bytes parts[] = {bytes_between(start, end), bytes_between(start, middle),
                           bytes_between(middle, end)};
    size_t whole = 0;
    w->ids.count = 0;
    ARRAY_EACH (part, parts, COUNT_OF(parts)) {
        if (tokenizer_encode_part(w->tokenizer, (text_part){.text = *part, .follows_a_cut = true},
                                  &w->ids, &w->err) != TFVK_OK)
            return true;
        whole = part == parts ? w->ids.count : whole;
    }
    return w->ids.count == 2 * whole &&
           (!whole || !memcmp(w->ids.items, w->ids.items + whole, whole * sizeof *w->ids.items));
}

// The size of the next chunk, or 0 if the text has no place to cut it yet.
static size_t find_cut(const text_reader *r, worker *w, bytes text)
{
    const tokenizer_kind kind = w->tokenizer->kind;
    size_t trials = 0;
    for (size_t at = CHUNK_BYTES; at + MARGIN < text.size; at++) {
        const bool starts_line = text.data[at - 1] == '\n';
        if (r->file->format == DATA_JSONL ? !starts_line
            : kind == BY_BYTE             ? false
                                          : !starts_line && text.data[at] != ' ')
            continue;
        if (r->file->format == DATA_JSONL || kind < BY_BPE || cut_changes_nothing(w, text, at))
            return at;
        if (++trials % MAX_TRIALS == 0)
            at += CHUNK_BYTES;
    }
    return 0;
}

// Gives each worker a chunk, while there are any.
static size_t share_out(const text_reader *r, size_t *used)
{
    const text_stream *s = &r->file->stream;
    text_part rest = {.text = buffer_bytes(&s->text),
                      .follows_a_cut = s->has_dropped,
                      .lines_before = s->lines_before};
    size_t count = 0;
    for (; count < r->worker_count && rest.text.size; count++) {
        worker *w = &r->workers[count];
        const size_t cut = find_cut(r, w, rest.text);
        if (!cut && !s->has_ended)
            break;
        w->chunk = rest;
        w->chunk.text.size = cut ? cut : rest.text.size;
        rest = (text_part){.text = bytes_after(rest.text, w->chunk.text.size),
                           .follows_a_cut = true,
                           .lines_before = rest.lines_before + count_lines(w->chunk.text)};
    }
    *used = s->text.size - rest.text.size;
    return count;
}

// ---- The whole file ----------------------------------------------------------------------------

// The corpus is cut at the very token, so that it does not depend on the number of cores.
static tfvk_status deliver(text_reader *r, const id_list *ids, tfvk_error *err)
{
    const reading_options *o = r->file->options;
    id_list *all = &r->into->ids;
    const uint64_t room =
        o->most_tokens ? o->most_tokens - MIN(o->most_tokens, r->drained + all->count) : UINT64_MAX;
    r->file->was_cut = ids->count > room;
    TRY(ids_append(all, ids, 0, MIN(ids->count, room), err));
    r->drained += o->drain ? all->count : 0;
    return o->drain ? o->drain(o->context, all, err) : TFVK_OK;
}

static tfvk_status read_chunks(text_reader *r, tfvk_error *err)
{
    text_stream *s = &r->file->stream;
    const size_t usual = (r->worker_count + 1) * CHUNK_BYTES;
    for (size_t wanted = usual; !r->file->was_cut && (s->text.size || !s->has_ended);) {
        TRY(text_stream_fill(s, wanted, err));
        size_t used;
        const size_t count = share_out(r, &used);
        if (!count && s->text.size > MAX_UNCUT_BYTES)
            return FAIL_INPUT(err, "line %zu is longer than %s, with no place to cut it",
                              s->lines_before + 1, text_bytes(MAX_UNCUT_BYTES).text);
        wanted = count ? usual : 2 * s->text.size;
        for_each_in_parallel(count, encode_chunk, r);
        for (const worker *w = r->workers; w < r->workers + count && !r->file->was_cut; w++) {
            if (w->status != TFVK_OK)
                *err = w->err;
            TRY(w->status);
            TRY(deliver(r, &w->ids, err));
        }
        text_stream_drop(s, used);
        if (!s->has_ended)
            TRY(tell_progress(r->file->options->listener, text_stream_share_read(s), "tokenizing",
                              err));
    }
    return TFVK_OK;
}

static tfvk_status read_cells(text_reader *r, tfvk_error *err)
{
    data_file *f = r->file;
    worker *w = r->workers;
    for (size_t i = f->columns.has_header; i < f->sheet.rows.count && !f->was_cut; i++) {
        const sheet_row *row = &f->sheet.rows.items[i];
        w->ids.count = 0;
        TRY_IN(add_document(r, w->tokenizer, cell_at(row, f->columns.indices[0]), &w->ids, err),
               err, "line %u", row->line);
        TRY(deliver(r, &w->ids, err));
    }
    return TFVK_OK;
}

static tfvk_status read_with_workers(text_reader *r, tokenizer *t, tfvk_error *err)
{
    r->workers->tokenizer = t;
    for (worker *w = r->workers + 1; w < r->workers + r->worker_count; w++) {
        w->tokenizer = &w->copy;
        TRY(tokenizer_copy(t, &w->copy, err));
    }
    if (r->file->format != DATA_TEXT && t->learns)
        TRY(tokenizer_require(t, ROLE_END, &r->end, err));
    r->end = tokenizer_role(t, ROLE_END);
    return (r->file->sheet.rows.count ? read_cells : read_chunks)(r, err);
}

// tfvk's own tokenizers may number tokens as they meet them, so they work alone.
tfvk_status read_text(data_file *f, tokenizer *t, corpus *into, tfvk_error *err)
{
    text_reader r = {.file = f,
                     .into = into,
                     .worker_count = t->subwords ? core_count() : 1,
                     .names_flags = spells_as_flags()};
    worker *workers = r.workers = calloc(r.worker_count, sizeof *workers);
    if (!workers)
        return FAIL_MEMORY(err);
    const tfvk_status status = read_with_workers(&r, t, err);
    ARRAY_EACH (w, r.workers, r.worker_count) {
        tokenizer_free(&w->copy);
        ids_free(&w->ids);
    }
    free(workers);
    return status;
}
