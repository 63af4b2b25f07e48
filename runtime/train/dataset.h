// A tokenizer, the corpora of a run, and how their tokens become rows of a batch.
#pragma once

#include "data/data_file.h"
#include "data/splits.h"
#include "model/batch.h"

// Zero is an empty dataset. A split that is missing has no name.
typedef struct dataset {
    tokenizer tokenizer;
    bool has_tokenizer; // Bare ids need none.
    corpus splits[SPLIT_COUNT];
    uint32_t task;
    bool has_pairs, has_ids;    // The latter if its files held ids, and not text.
    uint32_t roles[ROLE_COUNT]; // The ids that rows are made with; NO_TOKEN for the others.
    uint32_t vocab;             // Above every id, as far as is known.
    uint32_t model_vocab;       // From dataset_check. A row with a larger id fails.
    name_list notes;            // What the data was taken for, and what was left out.
    arena memory;
} dataset;

typedef struct dataset_spec {
    const char *data;      // A file, a folder with train, valid, test and gen files, or a probe.
    const char *tokenizer; // As tokenizer_open takes it. NULL for a .bin's own, or else bytes.
    uint32_t task;
    reading_options reading;
    uint64_t eval_tokens; // The most of each split that is scored; 0 for the usual.
    bool for_eval;        // Only the test split, as find_splits gives it.
    bool for_trial;       // Only the train split, with nothing held out.
} dataset_spec;

// Without a valid file, the last tenth is held out. Free it whether or not these succeed.
tfvk_status dataset_open(const dataset_spec *spec, dataset *out, tfvk_error *err);
void dataset_free(dataset *d);

// Any text will do to try a model of any task: a file, or with NULL the built-in text. It is read
// with the tokenizer in `model_folder`, if that is given and has one, and otherwise as bytes.
tfvk_status dataset_for_trial(const char *file, const char *model_folder,
                              const tfvk_settings *settings, uint32_t length, dataset *out,
                              tfvk_error *err);

// Fails unless every row fits `length` tokens, and every id the vocabulary.
tfvk_status dataset_check(dataset *d, uint32_t length, uint32_t vocab, tfvk_error *err);
void dataset_tell(const dataset *d, listener *l); // Its notes.
uint32_t dataset_longest_pair(const dataset *d);
uint64_t dataset_hash(const dataset *d);

// ---- Rows (rows.c) -----------------------------------------------------------------------------

// A window of text starts every `stride` tokens, so that each is a target once.
size_t window_stride(const dataset *d, uint32_t length);
size_t window_count(const dataset *d, const corpus *c, uint32_t length);

// The stream decides what a masked model's row hides.
tfvk_status put_window(const dataset *d, const corpus *c, size_t first, rng stream,
                       const token_batch *b, uint32_t row, tfvk_error *err);
tfvk_status put_random_window(const dataset *d, const corpus *c, rng stream, const token_batch *b,
                              uint32_t row, tfvk_error *err);

batch_shape pair_shape(const dataset *d, const pair *p); // As one row.

// Sets the batch's lengths to the buckets of the longest pair, within `most`. NULL is an empty row.
void put_pairs(const dataset *d, const corpus *c, const pair *const *pairs, uint32_t most,
               token_batch *b);

// The shortest first.
void sort_pairs(const pair **pairs, size_t count);
