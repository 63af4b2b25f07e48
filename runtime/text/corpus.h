// One file's tokens: running text, or pairs of a source and a target.
#pragma once

#include "text/tokenizer.h"

typedef struct pair {
    size_t first; // Of its source among the ids. Its target follows.
    uint32_t source_length, target_length;
    uint32_t case_index; // NO_TOKEN if it names none.
    uint32_t line;
    bool has_unknown_target; // No model can give it exactly.
} pair;

// Zero is an empty corpus.
typedef struct corpus {
    const char *name;
    id_list ids;
    LIST(pair) pairs;
    vocabulary cases;
    arena memory;
} corpus;

// Reads a file, whatever its byte-order mark and line ends. Free it whether or not these succeed.
tfvk_status corpus_read(const char *file, bool as_pairs, tokenizer *t, corpus *out,
                        tfvk_error *err);
void corpus_free(corpus *c);

// Lines of a source, a tab and a target, and perhaps a tab and a case. They end in '\n'.
tfvk_status corpus_parse_pairs(bytes text, tokenizer *t, corpus *out, tfvk_error *err);

// Moves the last tenth of the tokens, or of the pairs, to `rest`.
tfvk_status corpus_hold_out(corpus *c, corpus *rest, tfvk_error *err);

// At least `size` tokens of sentences from a small grammar: the same text on every machine.
// A vocabulary that is too small for them takes each id's remainder.
tfvk_status corpus_generate(size_t size, tokenizer *t, uint32_t vocab, corpus *out,
                            tfvk_error *err);
