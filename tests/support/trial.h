// A parity case as a model in this process.
#pragma once

#include "model/create.h"
#include "support/fixture.h"
#include "train/trainer.h"

typedef struct trial {
    catalog catalog;
    checkpoint saved;
    token_batch tokens;
    model model;
    plan_cache plans;
    trainer trainer;
    batch_plan *planned; // The trainer's.
    batch_plan batch_plan;
    double losses[8];
} trial;

void open_case(trial *s, fixture *fx, const char *name, double dropout);
void close_case(trial *s);

void train(trial *s, uint64_t seed); // On its tokens, as many steps as it has losses.
void assert_adamw_losses(const trial *s, const char *name);

// Runs one pass with gradients, and holds it against the case.
void assert_pass_matches(trial *s, const char *name);

// Feeds the first row as a prompt and then token by token, against the case's logits.
void assert_decoding_matches(trial *s, fixture *fx, const char *name);
