// Which files of a folder belong to which split.
#pragma once

#include "base/file.h"
#include "data/rules.h"

// The last is a second test, of generalization, as COGS has.
typedef enum split { SPLIT_TRAIN, SPLIT_VALID, SPLIT_TEST, SPLIT_GEN, SPLIT_COUNT } split;
#define SPLIT_NAMES "train|valid|test|gen"

// Zero is an empty one.
typedef struct split_files {
    name_list of[SPLIT_COUNT];
    name_list left_out;
    arena memory;
} split_files;

typedef struct split_choice {
    bool
        for_scoring; // Only the test split is filled: with the test files, or else the valid files.
    bool labelled;   // The data is a classifier's.
    reading_rules rules;
} split_choice;

// Each of `data` is a file or a folder, and their files are joined. Free the memory whether or not
// this succeeds.
tfvk_status find_splits(name_list data, split_choice choice, split_files *out, tfvk_error *err);

bool are_shards(const char *a, const char *b); // Their names differ, and only in their numbers.
