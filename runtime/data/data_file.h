// One file of data: what it is taken to be, and its tokens.
#pragma once

#include "base/listener.h"
#include "data/columns.h"
#include "data/corpus.h"
#include "io/text_stream.h"
#include "text/chat.h"
#include "text/framing.h"

typedef enum data_format {
    BY_NAME,
    DATA_TEXT,
    DATA_JSONL,
    DATA_TSV,
    DATA_CSV,
    DATA_UINT16,
    DATA_UINT32,
    DATA_IDS
} data_format;
#define DATA_FORMAT_NAMES "auto|text|jsonl|tsv|csv|uint16|uint32"

// Zero leaves all to the file.
typedef struct reading_options {
    uint32_t format;
    column_choice columns;
    uint64_t most_tokens; // Reading stops once the corpus has this many; 0 for no limit.
    bool opens_sources, opens_running_text; // They get the tokenizer's start token.
    framing framing;
    bool keeps_line_ends;   // Of running text.
    tfvk_renderer renderer; // These three are for chats.
    label date;
    bool may_make_chats; // Of Alpaca's instructions.
    listener *listener;

    // Optional: takes the ids of text as they come, and empties the list.
    tfvk_status (*drain)(void *context, id_list *ids, tfvk_error *err);
    void *context;
} reading_options;

// Zero is a closed file.
typedef struct data_file {
    const char *name;
    const reading_options *options;
    data_format format; // Not BY_NAME, and DATA_IDS for any width.
    text_stream stream;
    token_file ids;
    sheet sheet;
    columns columns;   // Of JSONL or a table.
    bytes examples[2]; // Its first text, or its first source and target.
    tfvk_error unread; // The names of the other columns that hold words.
    bool has_chats;
    bool is_array; // Of JSON. Its items are read as lines.
    bool was_cut;  // By most_tokens.
    arena memory;
} data_file;

// Reads enough to tell what it holds. Close it whether or not these succeed.
tfvk_status data_file_open(const char *name, const reading_options *options, data_file *out,
                           tfvk_error *err);
tfvk_status data_file_read(data_file *f, tokenizer *t, corpus *into, tfvk_error *err); // Appends.
void data_file_close(data_file *f);

// Or chats or a classifier's rows, which are kept as pairs.
static inline bool holds_pairs(const data_file *f)
{
    return f->columns.count > 1 || f->columns.texts || f->has_chats;
}

// Once it is read: what it was taken for, and an example.
tfvk_error data_file_description(const data_file *f);

label file_extension(const char *name); // In lower case, and without any .gz: "jsonl".

// Alpaca's instructions are chats to a model that has a template. Call it before the file is read.
void take_instructions_as_chats(data_file *f, const tokenizer *t);
void mark_chats_for_file(corpus *c); // Gives their ids the form that a file of ids has.

// ---- For data_file.c ---------------------------------------------------------------------------

static inline const char *row_word(const data_file *f)
{
    return f->is_array ? "item" : "line";
}

// A chosen column's cells in one row, and any context, which is part of the source.
enum { CONTEXT = MAX_CHOSEN, ROW_CELLS };

tfvk_status take_context(bytes text, bytes cells[ROW_CELLS], tfvk_error *err);

void note_unread(data_file *f, bytes column, bytes cell);
tfvk_status keep_example(data_file *f, const bytes *cells, size_t count, tfvk_error *err);

// A text may have its own start and end tokens, as a chat's does. These two see that none is
// doubled.
tfvk_status encode_opened(const data_file *f, tokenizer *t, bytes text, id_list *ids,
                          tfvk_error *err);
void drop_own_end(const data_file *f, const tokenizer *t, size_t first, id_list *ids);

// Running text, or documents. They are encoded on all cores.
tfvk_status read_text(data_file *f, tokenizer *t, corpus *into, tfvk_error *err);
tfvk_status read_pairs(data_file *f, tokenizer *t, corpus *into, tfvk_error *err);

// The columns of JSONL, from its first line. An array becomes JSONL first.
tfvk_status choose_json_columns(data_file *f, tfvk_error *err);

// A line's ROW_CELLS. They last until `record` is released, whether or not this
// succeeds.
tfvk_status json_cells(bytes line, const columns *chosen, json_t **record, bytes *cells,
                       tfvk_error *err);
tfvk_status parse_record(bytes line, json_t **record, tfvk_error *err);
tfvk_status array_to_lines(text_stream *s, tfvk_error *err); // In place, an item on each.

// Chats (chats.c). The first is false if the file's first record has none. `record` may be NULL.
bool choose_chat_field(data_file *f, json_t *record);
tfvk_status add_messages(const data_file *f, json_t *record, uint32_t line, tokenizer *t,
                         corpus *into, tfvk_error *err);
tfvk_status add_instruction(const data_file *f, bytes request, bytes reply, json_t *record,
                            uint32_t line, tokenizer *t, corpus *into, tfvk_error *err);
tfvk_status read_chat_ids(data_file *f, corpus *into, tfvk_error *err);
