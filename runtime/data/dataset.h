// A tokenizer, the corpora of a run, and how their tokens become rows of a batch.
#pragma once

#include "data/data_file.h"
#include "data/splits.h"
#include "model/batch.h"

typedef struct data_mark {
    const char *file;
    uint64_t mark; // As corpus_mark gives it.
    size_t tokens;
} data_mark;

// Zero is an empty dataset. A split that is missing has no name.
typedef struct dataset {
    tokenizer tokenizer;
    bool has_tokenizer; // Bare ids need none.
    corpus splits[SPLIT_COUNT];
    uint32_t task;
    bool has_pairs, has_ids;    // The latter if its files held ids, and not text.
    bool has_chats;             // They are pairs too, and some of their ids are UNASKED.
    label date;                 // That their template was told.
    size_t rows_too_long;       // Chats that are left out.
    uint32_t roles[ROLE_COUNT]; // The ids that rows are made with; NO_TOKEN for the others.
    uint32_t vocab;             // Above every id, as far as is known.
    framing framing;
    uint32_t
        window_start; // In place of the first token of each window of running text; or NO_TOKEN.
    reading_rules rules;
    LIST(data_mark) marks; // Of the files that are trained on, or for `eval` scored.
    // From dataset_check. A row with an id beyond the vocabulary fails, and a classifier's is cut.
    tfvk_settings model;
    uint32_t length;
    // For a classifier. With one class, a label is a number, and there are no names.
    uint32_t texts, classes;
    json_t *class_names;
    name_list warnings;
    name_list notes; // What the data was taken for, and what was left out.
    arena memory;
} dataset;

typedef struct dataset_spec {
    name_list data; // Files, and folders with train, valid, test and gen files; or one probe.
    const char *tokenizer; // As tokenizer_open takes it. NULL for a .bin's own, or else bytes.
    uint32_t task;
    uint32_t classes;          // A classifier's; 0 leaves that to the labels.
    bool has_head;             // It is trained already, so those are its classes,
    const json_t *class_names; // and these their names, or NULL.
    const tokenizer
        *learnt; // Optional: a plain tokenizer to go on learning from, in place of the named one.
    reading_options reading;
    uint64_t eval_tokens; // The most of each split that is scored; 0 for the usual.
    bool for_eval;        // Only the test split, as find_splits gives it.
    bool for_trial;       // Only the train split, with nothing held out.
} dataset_spec;

// Without a valid file, a tenth is held out. Free it whether or not these succeed.
tfvk_status dataset_open(const dataset_spec *spec, dataset *out, tfvk_error *err);
void dataset_free(dataset *d);

// Any text will do to try a model of any task: files, or with none the built-in text. It is read
// with the tokenizer in `model_folder`, if that is given and has one, and otherwise as bytes.
tfvk_status dataset_for_trial(name_list files, const char *model_folder, tfvk_renderer renderer,
                              const tfvk_settings *settings, uint32_t length, dataset *out,
                              tfvk_error *err);

// Fails unless every row fits `length` tokens, and every id the vocabulary.
tfvk_status dataset_check(dataset *d, uint32_t length, const tfvk_settings *settings,
                          tfvk_error *err);
void dataset_tell(const dataset *d, listener *l); // Its notes.
uint32_t dataset_longest_pair(const dataset *d);
uint64_t dataset_hash(const dataset *d);
label dataset_hash_text(const dataset *d);
json_t *dataset_marks_json(const dataset *d); // As a checkpoint keeps them.

// ---- A classifier's labels (answers.c) ---------------------------------------------------------

// Gives each row its answer. Those of a test that have no label get IGNORED_TARGET.
tfvk_status settle_labels(dataset *d, const dataset_spec *spec, tfvk_error *err);
bool is_unlabelled(const corpus *c); // No row has one.

PRINTF_LIKE(3) tfvk_status dataset_note(dataset *d, tfvk_error *err, const char *format, ...);

// ---- Rows (rows.c) -----------------------------------------------------------------------------

// A window of text starts every `stride` tokens, so that each is a target once.
size_t window_stride(const dataset *d, uint32_t length);
size_t window_count(const dataset *d, const corpus *c, uint32_t length);

// The stream decides what a masked model's row hides.
tfvk_status put_window(const dataset *d, const corpus *c, size_t first, rng stream,
                       const token_batch *b, uint32_t row, tfvk_error *err);
tfvk_status put_random_window(const dataset *d, const corpus *c, rng stream, const token_batch *b,
                              uint32_t row, tfvk_error *err);

batch_shape pair_shape(const dataset *d, const pair *p); // As one row, before any cut.

// Sets the batch's lengths to the buckets of the longest pair, within `most`. NULL is an empty row.
void put_pairs(const dataset *d, const corpus *c, const pair *const *pairs, uint32_t most,
               token_batch *b);

batch_shape padded_shape(const dataset *d, const corpus *c,
                         uint32_t most); // Holds any of its pairs.

// The two halves of put_pairs.
batch_shape shape_of_pairs(const dataset *d, const pair *const *pairs, uint32_t rows,
                           uint32_t most);
void put_pairs_in_shape(const dataset *d, const corpus *c, const pair *const *pairs,
                        token_batch *b);

// The shortest first.
void sort_pairs(const pair **pairs, size_t count);

typedef LIST(uint32_t) length_list;

// Every length that a batch of the data may have, in training or in scoring.
tfvk_status batch_lengths(const dataset *d, uint32_t most, arena *memory, length_list *out,
                          tfvk_error *err);
