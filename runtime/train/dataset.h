// A tokenizer, the corpora of a run, and how their tokens become rows of a batch.
#pragma once

#include "model/batch.h"
#include "text/corpus.h"

// The last is a second test, of generalization, as COGS has.
typedef enum split { SPLIT_TRAIN, SPLIT_VALID, SPLIT_TEST, SPLIT_GEN, SPLIT_COUNT } split;
#define SPLIT_NAMES "train|valid|test|gen"

// Zero is an empty dataset. A split that is missing has no name.
typedef struct dataset {
    tokenizer tokenizer;
    corpus splits[SPLIT_COUNT];
    uint32_t task;
    bool has_pairs;
    uint32_t roles[ROLE_COUNT]; // The ids that rows are made with; NO_TOKEN for the others.
    uint32_t vocab;             // Above every id.
} dataset;

typedef struct dataset_spec {
    const char *data;      // A file, or a folder with train, valid, test and gen files.
    const char *tokenizer; // As tokenizer_open takes it.
    uint32_t task;
    bool pairs;    // Whatever the files are called. Otherwise .tsv files are, and all for seq2seq.
    bool for_eval; // One file, whole, as the test split: a folder's test file, or its valid file.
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
tfvk_status dataset_check(const dataset *d, uint32_t length, uint32_t vocab, tfvk_error *err);
uint32_t dataset_longest_pair(const dataset *d);
uint64_t dataset_hash(const dataset *d);

// ---- Rows (rows.c) -----------------------------------------------------------------------------

// A window of text starts every `stride` tokens, so that each is a target once.
size_t window_stride(const dataset *d, uint32_t length);
size_t window_count(const dataset *d, const corpus *c, uint32_t length);

// The stream decides what a masked model's row hides.
void put_window(const dataset *d, const corpus *c, size_t first, rng stream, const token_batch *b,
                uint32_t row);
void put_random_window(const dataset *d, const corpus *c, rng stream, const token_batch *b,
                       uint32_t row);

batch_shape pair_shape(const dataset *d, const pair *p); // As one row.

// Sets the batch's lengths to the buckets of the longest pair, within `most`. NULL is an empty row.
void put_pairs(const dataset *d, const corpus *c, const pair *const *pairs, uint32_t most,
               token_batch *b);

// The shortest first.
void sort_pairs(const pair **pairs, size_t count);
