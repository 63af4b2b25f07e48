// Files of token ids, little-endian: tfvk's own, llm.c's, and bare ids as nanoGPT writes them.
// docs/data.md has the layouts.
#pragma once

#include "base/file.h"

// Zero is a closed file.
typedef struct token_file {
    input_file file;
    const char *kind; // "llm.c's ids", say.
    const uint8_t *ids;
    size_t count;
    uint32_t width;       // Of an id, in bytes.
    bool is_running_text; // With a start token first, as tfvk's own say.
    bool has_chats;       // Its ids then carry marks, as data/chats.c has them.
    bytes tokenizer;      // Which tfvk's own carry, as tokenizer_pack gives it.
} token_file;

// `width` is that of bare ids; 0 takes 2, unless they look wider. Close the file whether or not
// these succeed.
tfvk_status token_file_open(const char *name, uint32_t width, token_file *out, tfvk_error *err);
tfvk_status token_file_parse(bytes content, uint32_t width, token_file *out, tfvk_error *err);

static inline uint32_t token_file_id(const token_file *f, size_t index)
{
    const uint8_t *at = f->ids + index * f->width;
    const uint32_t low = at[0] | (uint32_t)at[1] << 8;
    return f->width == 2 ? low : low | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

// Discard its file whether or not these succeed.
typedef struct token_writer {
    output_file file;
    uint32_t width;
    uint64_t count;
    bool is_running_text, has_chats;
} token_writer;

tfvk_status token_writer_start(const char *name, uint32_t width, token_writer *out,
                               tfvk_error *err);
tfvk_status token_writer_append(token_writer *w, const uint32_t *ids, size_t count,
                                tfvk_error *err);
tfvk_status token_writer_finish(token_writer *w, bytes tokenizer, tfvk_error *err);
