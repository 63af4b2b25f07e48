// The options of a run, as typed values. A row of the table is all that an option needs: its field,
// flag, help, Python keyword, place in a saved run and use in a sweep follow from it.
#pragma once

#include "config/request.h"
#include "data/data_file.h"
#include "data/tasks/probes.h"
#include "optim/optimizer.h"

enum { MAX_STEPS = 100000000, MAX_RATE = 1000, MAX_ACCUMULATE = 4096 };

enum { ADAMW, MUON };
enum { AT_RANDOM, BY_EPOCHS };

typedef enum option_trait {
    SAVED = 1, // In the run's recipe, from which it is resumed.
    SAVED_IF_GIVEN = 2,
    MAY_CHANGE = 4, // When the run is resumed.
    TUNABLE = 8,    // A study takes a list or a range.
    OF_MODEL = 16,  // The model's or the device's own option sets it, unless the run is resumed.
    OF_MUON = 32,
} option_trait;

// The groups of a command's help. The commands word an option that has none themselves.
typedef enum option_place {
    IN_DATA = 1,
    IN_PAIRS = 2,
    IN_FORMAT = 4,
    IN_SCHEDULE = 8,
    IN_OPTIMIZER = 16
} option_place;

// Field, type, what it takes, least, most, default, traits, place, help.
// clang-format off
#define RUN_OPTIONS(ROW) \
    ROW(data, TEXTS, "PATH", 0, 0, NULL, MAY_CHANGE, IN_DATA, \
        "a file, a folder with train, valid and test files, or probe:" PROBE_NAMES "; may repeat") \
    ROW(tokenizer, TEXT, "NAME|PATH", 0, 0, NULL, 0, IN_DATA, \
        "byte, char, word, a tokenizer.json or a vocab.json (the model's, a .bin's, or byte)") \
    ROW(pairs, SWITCH, NULL, 0, 0, NULL, SAVED_IF_GIVEN, IN_PAIRS, \
        "the data is pairs, and a file of another name is TSV") \
    ROW(format, CHOICE, DATA_FORMAT_NAMES, 0, 0, "auto", SAVED_IF_GIVEN, IN_FORMAT, \
        "what the files hold; auto goes by their names") \
    ROW(columns, TEXT, "NAME,...", 0, 0, NULL, SAVED_IF_GIVEN, IN_FORMAT, \
        "of a table or JSONL: the text; a source, a target and any case; or texts and a label") \
    ROW(header, CHOICE, HEADER_NAMES, 0, 0, "auto", SAVED_IF_GIVEN, IN_FORMAT, \
        "whether a table's first row names its columns") \
    ROW(data_tokens, INTEGER, "N", 1, INFINITY, NULL, SAVED_IF_GIVEN, IN_FORMAT, \
        "stop reading after N tokens (never; from a pipe of JSONL, 67,108,864)") \
    ROW(eval_tokens, INTEGER, "N", 2, INFINITY, NULL, SAVED_IF_GIVEN, IN_DATA, \
        "score at most N of each split (all; of JSONL and ids, 262,144)") \
    \
    ROW(steps, INTEGER, "N", 1, MAX_STEPS, "1000", SAVED_IF_GIVEN | MAY_CHANGE, IN_SCHEDULE, \
        "how many to take") \
    ROW(epochs, INTEGER, "N", 1, MAX_STEPS, NULL, SAVED_IF_GIVEN | MAY_CHANGE, IN_SCHEDULE, \
        "times through the data, in place of --steps") \
    ROW(seconds, NUMBER, "X", 0.01, 1e8, NULL, SAVED_IF_GIVEN, IN_SCHEDULE, \
        "in place of --steps: as many as a trial shows to fit into X seconds") \
    ROW(order, CHOICE, "random|epochs", 0, 0, NULL, SAVED, IN_SCHEDULE, \
        "windows of text drawn at random, or all in a shuffled order (epochs, with --epochs)") \
    ROW(accumulate, INTEGER, "N", 1, MAX_ACCUMULATE, "1", SAVED, IN_SCHEDULE, \
        "batches whose gradients make one step") \
    ROW(min_lr, RATE, "X", 0, MAX_RATE, NULL, SAVED | TUNABLE, IN_SCHEDULE, \
        "where the rate's schedule ends (a tenth of --lr)") \
    ROW(warmup, INTEGER, "N", 0, MAX_STEPS, NULL, SAVED | TUNABLE, IN_SCHEDULE, \
        "steps over which the rate rises (100, or a tenth of a short run)") \
    ROW(warmup_share, NUMBER, "X", 0, 1, NULL, SAVED_IF_GIVEN, IN_SCHEDULE, \
        "the same as a share of the steps") \
    ROW(eval_every, INTEGER, "N", 1, INFINITY, NULL, SAVED | MAY_CHANGE, IN_SCHEDULE, \
        "steps between validations (an epoch, or a quarter of the run)") \
    ROW(save_every, INTEGER, "N", 1, INFINITY, NULL, SAVED | MAY_CHANGE, IN_SCHEDULE, \
        "steps between saves of the run (--eval-every)") \
    ROW(no_check, SWITCH, NULL, 0, 0, NULL, 0, IN_SCHEDULE, \
        "train a block even if it fails the checks") \
    \
    ROW(optimizer, CHOICE, "adamw|muon", 0, 0, "adamw", SAVED_IF_GIVEN | TUNABLE, IN_OPTIMIZER, \
        "muon takes the layers' matrices, and leaves the rest to AdamW") \
    ROW(schedule, CHOICE, LR_SCHEDULE_NAMES, 0, 0, "cosine", SAVED_IF_GIVEN | TUNABLE, IN_OPTIMIZER, \
        "how the rate falls to --min-lr; wsd holds it until the last fifth") \
    ROW(beta1, NUMBER, "X", 0, 0.999999, "0.9", SAVED | TUNABLE, IN_OPTIMIZER, \
        "how much of AdamW's mean gradient a step keeps") \
    ROW(beta2, NUMBER, "X", 0, 0.999999, "0.95", SAVED | TUNABLE, IN_OPTIMIZER, \
        "the same for its mean square") \
    ROW(adam_eps, RATE, "X", 1e-30, 1, "1e-8", SAVED | TUNABLE, IN_OPTIMIZER, \
        "added to the root of that") \
    ROW(weight_decay, NUMBER, "X", 0, 1e3, "0.1", SAVED | TUNABLE, IN_OPTIMIZER, \
        "on tensors of two dimensions") \
    ROW(clip, NUMBER, "X", 0, 1e30, "1", SAVED | TUNABLE, IN_OPTIMIZER, \
        "the most that the gradients' norm may be; 0 for no limit") \
    ROW(muon_lr, RATE, "X", 0, MAX_RATE, NULL, SAVED_IF_GIVEN | TUNABLE | OF_MUON, IN_OPTIMIZER, \
        "Muon's peak rate (--lr)") \
    ROW(muon_momentum, NUMBER, "X", 0, 0.999999, "0.95", SAVED_IF_GIVEN | TUNABLE | OF_MUON, IN_OPTIMIZER, \
        "how much of its momentum a step keeps") \
    ROW(muon_scale, CHOICE, MUON_SCALE_NAMES, 0, 0, "match_rms_adamw", SAVED_IF_GIVEN | TUNABLE | OF_MUON, IN_OPTIMIZER, \
        "as PyTorch's adjust_lr_fn; the first suits AdamW's rates") \
    \
    ROW(lr, RATE, "X", 0, MAX_RATE, "1e-3", SAVED | TUNABLE, 0, "") \
    ROW(seed, INTEGER, "N", 0, INFINITY, "0", SAVED | TUNABLE, 0, "") \
    ROW(shares, TEXT, "X,X,...", 0, 0, NULL, 0, 0, "") \
    ROW(batch, INTEGER, "N", 1, UINT32_MAX, NULL, SAVED | OF_MODEL, 0, "") \
    ROW(context, INTEGER, "N", 1, UINT32_MAX, NULL, SAVED | OF_MODEL, 0, "") \
    ROW(precision, CHOICE, PRECISION_REQUESTS, 0, 0, NULL, SAVED | OF_MODEL, 0, "") \
    ROW(recompute, SWITCH, NULL, 0, 0, NULL, SAVED_IF_GIVEN | OF_MODEL, 0, "")
// clang-format on

// A range of rates is spaced in a constant ratio.
typedef enum option_type {
    TYPE_SWITCH,
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_RATE,
    TYPE_CHOICE,
    TYPE_TEXT,
    TYPE_TEXTS
} option_type;

#define FIELD_SWITCH bool
#define FIELD_INTEGER uint64_t
#define FIELD_NUMBER double
#define FIELD_RATE double
#define FIELD_CHOICE uint32_t
#define FIELD_TEXT const char *
#define FIELD_TEXTS name_list

#define OPTION_INDEX(field, ...) OPTION_##field,
typedef enum run_option_id { RUN_OPTIONS(OPTION_INDEX) RUN_OPTION_COUNT } run_option_id;

// Its texts are borrowed.
typedef struct run_options {
#define OPTION_FIELD(field, type, ...) FIELD_##type field;
    RUN_OPTIONS(OPTION_FIELD)
    bool given[RUN_OPTION_COUNT];
} run_options;

#define IS_GIVEN(options, field) ((options)->given[OPTION_##field])
#define GIVE(options, field, value) ((options)->field = (value), IS_GIVEN(options, field) = true)

typedef struct run_option {
    const char *field, *takes, *usual, *help;
    option_type type;
    double least, most;
    uint32_t traits, place;
    size_t offset, size;
} run_option;

extern const run_option run_option_table[RUN_OPTION_COUNT];

label run_option_name(run_option_id id); // With dashes.

run_options run_options_defaults(void);

// Takes what the request gives, but for the options with any of the `skipped` traits.
tfvk_status run_options_parse(const request *req, uint32_t skipped, arena *memory, run_options *out,
                              tfvk_error *err);

// Sets one from its text, or adds to its texts.
tfvk_status run_option_parse(run_options *o, run_option_id id, const char *text, arena *memory,
                             tfvk_error *err);
void run_option_copy(run_options *to, const run_options *from, run_option_id id);
void run_option_reset(run_options *o, run_option_id id);
bool run_option_equal(const run_options *a, const run_options *b, run_option_id id);
path run_option_text(const run_options *o, run_option_id id); // As it would be typed.
json_t *run_option_json(const run_options *o, run_option_id id);

// The optimizer's share of them. Set the steps, the least rate and the warm-up first.
tfvk_status optimizer_options_of(const run_options *o, optimizer_options *out, tfvk_error *err);

reading_options reading_options_of(const run_options *o, const request *req);
