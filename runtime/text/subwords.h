// A tokenizer as Hugging Face's tokenizer.json describes it. A text is split at its added tokens,
// normalized, split at those that are found only then, and cut into words. The model, BPE or
// WordPiece, turns each word into ids. All text here is checked UTF-8.
#pragma once

#include "text/added.h"
#include "text/tokenizer.h"

#include <stdatomic.h>

#define PAIRS_KEY "tfvk_separates_pairs" // Of an exported tokenizer_config.json.

// It does not change once it is read, so tokenizers and threads share it.
typedef struct subwords {
    vocabulary vocabulary; // The model's. An id that no token has holds an empty one.
    bytes *spellings;      // By id, with the added tokens.
    bytes *normalized;     // Likewise: what an added token that is normalized decodes to; or none.
    uint32_t size;
    uint32_t roles[ROLE_COUNT];
    id_list opening; // What the post-processor puts before a text.

    added_tokens added, added_once_normalized;
    stage_list normalizer, pre_tokenizer, decoder;

    tokenizer_kind kind;
    bytes prefix, suffix; // Of a token that is not its word's first; of one that is its last.
    bool tries_whole_words;
    size_t longest_word; // For WordPiece, in characters. A longer word is unknown.

    // For BPE.
    vocabulary pairs;      // Two ids as 8 bytes.
    LIST(uint64_t) merges; // By pair: its rank, above the id of the token that it becomes.
    uint32_t byte_tokens[UINT8_MAX + 1]; // For what the vocabulary lacks; or NO_TOKEN.
    bool fuses_unknown;

    char *source;   // As compact text, which takes a small part of the memory that JSON does.
    json_t *config; // tokenizer_config.json's, or NULL.
    atomic_size_t users;
    arena memory;
} subwords;

// `config` may be NULL. Release it whether or not this succeeds.
tfvk_status subwords_parse(const json_t *source, json_t *config, subwords **out, tfvk_error *err);
void subwords_release(subwords *s);

typedef struct bpe_symbol {
    uint32_t id; // NO_TOKEN once it has merged into the one before.
    uint32_t previous, next;
} bpe_symbol;

// What one thread needs to encode.
typedef struct encoder {
    const subwords *subwords;
    id_list *ids;
    stage_runner normalizer, pre_tokenizer;

    // Words that it has met, and where each one's ids end.
    vocabulary words;
    id_list word_ids, word_ends;

    buffer spelling;
    LIST(bpe_symbol) symbols;
    LIST(uint64_t) heap; // A rank above a symbol's index.
    arena memory;
} encoder;

encoder *encoder_create(const subwords *s); // NULL if memory runs out.
tfvk_status encoder_run(encoder *e, bytes text, place where, id_list *ids, tfvk_error *err);
void encoder_free(encoder *e);

// The id of a part of a word, with the prefix and suffix that its place calls for; or NO_TOKEN.
tfvk_status find_part(encoder *e, bytes word, bytes part, uint32_t *id, tfvk_error *err);

tfvk_status bpe_parse(const json_t *model, subwords *s, tfvk_error *err);
tfvk_status bpe_encode(encoder *e, bytes word, tfvk_error *err);
tfvk_status wordpiece_encode(encoder *e, bytes word, tfvk_error *err);
