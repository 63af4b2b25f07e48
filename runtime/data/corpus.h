// One split's tokens: running text or pairs, in memory; or files of ids, which are only mapped.
#pragma once

#include "data/rules.h"
#include "io/token_file.h"
#include "text/tokenizer.h"

// A classifier's row is a pair too: its texts are the source and any target, and its label the
// case.
typedef struct pair {
    size_t first; // Of its source among the ids. Its target follows.
    uint32_t source_length, target_length;
    uint32_t case_index; // NO_TOKEN if it names none.
    uint32_t line;
    // If not 0, only each such token of the target is asked for, and no end follows it.
    uint32_t answer_every;
    uint32_t answer;         // For a classifier: its label, as a batch's target.
    bool has_unknown_target; // No model can give it exactly.
} pair;

// The part of a file that belongs to a corpus.
typedef struct shard {
    const char *name;
    token_file file;
    bool owns_file;
    size_t skipped, count; // Of the file's ids.
    size_t first;          // Among the corpus's.
} shard;

// Zero is an empty corpus. It has ids or shards, never both.
typedef struct corpus {
    const char *name;
    id_list ids;
    LIST(shard) shards;
    LIST(pair) pairs;
    vocabulary cases;
    const char *row_word;    // What a pair's `line` counts.
    bool has_decimal_commas; // Its numbers may, as those of a table with semicolons do.
    arena memory;
} corpus;

void corpus_free(corpus *c);
size_t corpus_size(const corpus *c); // In tokens.
uint64_t corpus_hash(const corpus *c);

// Takes over the file, whether or not this succeeds.
tfvk_status corpus_add_shard(corpus *c, const char *name, token_file file, tfvk_error *err);

// Fails, naming its place, on an id that is not below `vocab`.
tfvk_status corpus_copy(const corpus *c, size_t first, size_t count, uint32_t vocab, uint32_t *ids,
                        tfvk_error *err);

// As corpus_copy, over all of the shards, or over a sample if they are large. `above` is raised
// above each id that it sees.
tfvk_status corpus_survey(const corpus *c, uint32_t vocab, uint32_t *above, tfvk_error *err);
bool corpus_is_sampled(const corpus *c);

// Tells files apart by their tokens, which are those from `first` on. It reads only their start.
uint64_t corpus_mark(const corpus *c, size_t first);

// Moves a tenth of the pairs to `rest`, drawn from each class or case alike. Of text, it moves the
// last tenth, and at most `most` tokens; its shards borrow the files (held_out.c).
tfvk_status corpus_hold_out(corpus *c, size_t most, reading_rules rules, corpus *rest,
                            tfvk_error *err);

// Drops the pairs for which `kept` is false, and their tokens.
void corpus_keep_pairs(corpus *c, const bool *kept);
void corpus_shorten(corpus *c, size_t most); // Unless it has pairs.

// At least `size` tokens of sentences from a small grammar: the same text on every machine.
// A vocabulary that is too small for them takes each id's remainder.
tfvk_status corpus_generate(size_t size, tokenizer *t, uint32_t vocab, corpus *out,
                            tfvk_error *err);
