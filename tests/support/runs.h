// Small training runs, and what they leave.
#pragma once

#include "support/command.h"

// A model that trains a step in a few milliseconds.
#define SMALL_MODEL "--d-model 32 --layers 2 --heads 4 --context 16 "

// A folder with train, valid and test files of the built-in grammar.
path text_folder(void);

void assert_same_file(const char *first, const char *second);

// The loss of each step in a run's log. Returns how many there are.
size_t logged_losses(const char *run, double *losses, size_t most);
