// A tokenizer's normalizer, pre-tokenizer and decoder are each a list of stages. A stage rewrites
// a piece of text or splits it, and hands what results to the next.
#pragma once

#include "base/buffer.h"
#include "io/json.h"
#include "text/pattern.h"

// Where a piece stands. A long text is encoded in chunks, and a later chunk starts at a cut.
typedef enum place { AT_START = 1, AT_CUT = 2, FURTHER_ON = 4 } place;
enum { ANYWHERE = AT_START | AT_CUT | FURTHER_ON };

// What becomes of the matches at which a piece is split.
typedef enum delimiters { ISOLATED, REMOVED, WITH_PREVIOUS, WITH_NEXT, CONTIGUOUS } delimiters;
#define DELIMITER_NAMES "Isolated|Removed|MergedWithPrevious|MergedWithNext|Contiguous"

typedef struct stage {
    enum {
        SPLIT,
        REPLACE,       // Each match, by the text.
        SURROUND,      // Each match, with the text.
        PREPEND,       // The text.
        ENSURE_PREFIX, // The same, unless the piece starts with it.
        NORMAL_FORM,   // Of Unicode.
        LOWERCASE,
        SPELL_BYTES, // Each as a printable character, as GPT-2 does.
        UNSPELL_BYTES,
        READ_BYTE_TOKEN // <0x0A> becomes a line feed.
    } kind;
    uint32_t skipped; // The places at which it does nothing.
    pattern pattern;
    bytes text;
    delimiters delimiters;
    bool inverted; // What lies between the matches is the delimiter.
    int form;      // As utf8proc's options.
} stage;

enum { MAX_STAGES = 32 };

// Zero is an empty list.
typedef struct stage_list {
    stage items[MAX_STAGES];
    size_t count;
    arena memory;
} stage_list;

// Each takes that member of a tokenizer.json, or NULL. Free the list whether or not they succeed.
tfvk_status read_normalizer(const json_t *source, stage_list *out, tfvk_error *err);
tfvk_status read_pre_tokenizer(const json_t *source, stage_list *out, tfvk_error *err);
tfvk_status read_decoder(const json_t *source, stage_list *out, tfvk_error *err);
void stages_free(stage_list *list);

typedef tfvk_status (*piece_taker)(void *context, bytes piece, place where, tfvk_error *err);

// One thread's use of a list. Set the first three fields, and leave the rest zero.
typedef struct stage_runner {
    const stage_list *stages;
    piece_taker take; // Gets what comes out of the last stage, unless it is empty.
    void *context;
    OnigRegion match;
    buffer rewritten[MAX_STAGES];
} stage_runner;

tfvk_status stages_run(stage_runner *r, bytes piece, place where, tfvk_error *err);
void stage_runner_free(stage_runner *r);

int32_t spelled_byte(uint8_t byte); // As SPELL_BYTES has it.
