#include "commands/commands.h"
#include "job/data.h"

// Zero is an empty one.
typedef struct tokenizing {
    request *req;
    tokenizer tokenizer;
    reading_options reading;
    corpus read;
    token_writer writer;
    buffer packed;
} tokenizing;

static tfvk_status read_opened(tokenizing *job, data_file *f, tfvk_error *err)
{
    take_instructions_as_chats(f, &job->tokenizer);
    if (f->format == DATA_IDS || (holds_pairs(f) && !f->has_chats))
        return FAIL_INPUT(err, "%s holds %s; tokenize takes text or chats, or one of --columns",
                          f->name, f->format == DATA_IDS ? "ids already" : "pairs");
    if (job->writer.count && f->has_chats != job->writer.has_chats)
        return FAIL_INPUT(err, "%s and the files before it are not all chats, or all text",
                          f->name);
    job->writer.has_chats = f->has_chats;
    job->writer.width = f->has_chats ? 4 : job->writer.width;
    job->writer.is_running_text &= f->format == DATA_TEXT;
    TRY(data_file_read(f, &job->tokenizer, &job->read, err));
    if (f->format != DATA_TEXT || job->reading.drain)
        tell_note(job->req->listener, "%s is read as %s", f->name,
                  data_file_description(f).message);
    return TFVK_OK;
}

static tfvk_status read_file(tokenizing *job, const char *name, tfvk_error *err)
{
    data_file f;
    tfvk_status status = data_file_open(name, &job->reading, &f, err);
    if (status == TFVK_OK)
        status = read_opened(job, &f, err);
    data_file_close(&f);
    return status;
}

// ---- Printing ----------------------------------------------------------------------------------

// Chats also get their lengths, and a 1 for each token that the loss counts.
static json_t *ids_result(const char *file, const tokenizer *t, const corpus *read)
{
    json_t *list = json_array(), *mask = read->pairs.count ? json_array() : NULL,
           *lengths = mask ? json_array() : NULL;
    LIST_EACH (id, read->ids) {
        json_array_append_new(list, json_count(*id & ~UNASKED));
        if (mask)
            json_array_append_new(mask, json_count(*id < UNASKED));
    }
    LIST_EACH (p, read->pairs)
        json_array_append_new(lengths, json_count(p->source_length + p->target_length));
    return json_pack("{s:o, s:i, s:o, s:o*, s:o*}", "file", json_text(file), "vocab",
                     tokenizer_size(t), "ids", list, "mask", mask, "lengths", lengths);
}

// In pieces, since a file may have a billion.
static void tell_ids(listener *l, const id_list *ids)
{
    char line[4096];
    for (size_t at = 0, used = 0; at < ids->count; at++) {
        const bool is_last = at + 1 == ids->count;
        used += (size_t)snprintf(line + used, sizeof line - used, "%u%c", ids->items[at] & ~UNASKED,
                                 is_last ? '\n' : ' ');
        if (is_last || used + sizeof "4294967295 " > sizeof line) {
            tell_event(l, TFVK_EVENT_OUTPUT, (bytes){(const uint8_t *)line, used});
            used = 0;
        }
    }
}

// Subword tokenizers see the text as it is, as their own libraries do.
static tfvk_status give_ids(tokenizing *job, tfvk_error *err)
{
    request *req = job->req;
    const uint32_t format = job->reading.format;
    job->reading.keeps_line_ends = job->tokenizer.subwords != NULL;
    LIST_EACH (file, req->operands) {
        TRY(tell_progress(req->listener,
                          (double)(file - req->operands.items) / (double)req->operands.count,
                          "tokenizing", err));
        const bool has_records =
            job->reading.columns.list || is_choice(file_extension(*file).text, "jsonl|ndjson");
        job->reading.format = format || has_records ? format : DATA_TEXT;
        job->read.ids.count = job->read.pairs.count = 0;
        TRY(read_file(job, *file, err));
        if (req->as_text)
            tell_ids(req->listener, &job->read.ids);
        else
            json_array_append_new(req->results, ids_result(*file, &job->tokenizer, &job->read));
    }
    return TFVK_OK;
}

// ---- Writing a file of ids ---------------------------------------------------------------------

static tfvk_status drain_to_file(void *context, id_list *ids, tfvk_error *err)
{
    const size_t count = ids->count;
    ids->count = 0;
    return token_writer_append(context, ids->items, count, err);
}

static tfvk_status write_ids(tokenizing *job, const char *out, tfvk_error *err)
{
    const tokenizer *t = &job->tokenizer;
    const uint64_t most = job->reading.most_tokens;
    const bool may_grow = t->learns && t->kind != BY_BYTE;
    if (!text_ends_with(out, ".bin"))
        return FAIL_INPUT(err, "--out %s must end in .bin, which is how --data knows ids", out);
    TRY(token_writer_start(out, may_grow || tokenizer_size(t) > UINT16_MAX + 1 ? 4 : 2,
                           &job->writer, err));
    job->writer.is_running_text = job->reading.opens_running_text = true;
    job->reading.drain = drain_to_file;
    job->reading.context = &job->writer;
    TRY(tell_progress(job->req->listener, 0, "tokenizing", err));
    LIST_EACH (file, job->req->operands) {
        if (most && !(job->reading.most_tokens = most - job->writer.count))
            break;
        TRY(read_file(job, *file, err));
        mark_chats_for_file(&job->read);
        job->read.pairs.count = 0;
        TRY(drain_to_file(&job->writer, &job->read.ids, err));
    }
    if (!job->writer.count)
        return FAIL_INPUT(err, "there is no text to tokenize");
    TRY(tokenizer_pack(t, &job->packed, err));
    TRY(token_writer_finish(&job->writer, buffer_bytes(&job->packed), err));
    tell_note(job->req->listener, "wrote %s tokens to %s", text_count(job->writer.count).text, out);
    json_array_append_new(job->req->results,
                          json_pack("{s:o, s:i, s:o, s:i}", "out", json_text(out), "vocab",
                                    tokenizer_size(t), "tokens", json_count(job->writer.count),
                                    "bits", 8 * job->writer.width));
    return TFVK_OK;
}

static tfvk_status tokenize_files(tokenizing *job, tfvk_error *err)
{
    const char *name = option_text(job->req, "tokenizer"), *out = option_text(job->req, "out");
    run_options options;
    TRY(run_options_parse(job->req, 0, NULL, &options, err));
    job->reading = reading_options_of(&options, job->req);
    job->reading.may_make_chats = true;
    TRY(tokenizer_open(name ? name : "byte", &job->tokenizer, err));
    return out ? write_ids(job, out, err) : give_ids(job, err);
}

static tfvk_status tokenize(request *req, tfvk_error *err)
{
    tokenizing job = {.req = req};
    const tfvk_status status = tokenize_files(&job, err);
    file_discard(&job.writer.file);
    buffer_free(&job.packed);
    corpus_free(&job.read);
    tokenizer_free(&job.tokenizer);
    return status;
}

static const option tokenize_options[] = {
    {"tokenizer", "NAME|PATH",
     "byte, char, word, a tokenizer.json, a vocab.json, a model or an earlier .bin (byte)"},
    {"out", "FILE", "write all the ids into one .bin, for --data"},
    {0},
};

const command tokenize_command = {
    .name = "tokenize",
    .summary = "Gives each file's token ids, or writes them for training; - is standard input",
    .example = "tfvk tokenize --tokenizer gpt2/tokenizer.json --out train.bin train.jsonl.gz",
    .groups = {{"Tokens", tokenize_options, IN_FORMAT}},
    .run = tokenize,
    .operands = "FILE...",
};
