// Added tokens: those that are found whole in a text, before the rest is split into words.
#pragma once

#include "text/stages.h"
#include "text/vocabulary.h"

typedef struct added_token {
    uint32_t id;         // NO_TOKEN for one that is found, and then left in the text.
    bool lstrip, rstrip; // It takes in the white space on that side.
    bool single_word;    // It does not count within a word.
} added_token;

// A trie. Zero is an empty one.
typedef struct added_tokens {
    vocabulary edges;      // A node and a byte. An edge's id is the node that it leads to.
    LIST(uint32_t) ending; // By node: 1 + the index of the token that ends there, or 0.
    LIST(added_token) tokens;
    bool starts[UINT8_MAX + 1];
} added_tokens;

tfvk_status added_tokens_insert(added_tokens *set, bytes text, added_token token, tfvk_error *err);
void added_tokens_free(added_tokens *set);

// Appends the ids of those in the text, and has `rest` run on what lies before, between and after.
tfvk_status split_at_added_tokens(const added_tokens *set, bytes text, place where,
                                  stage_runner *rest, id_list *ids, tfvk_error *err);
