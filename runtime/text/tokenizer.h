// Text to token ids and back.
#pragma once

#include "io/json.h"
#include "text/vocabulary.h"

typedef enum tokenizer_kind { BY_BYTE, BY_CHARACTER, BY_WORD, BY_BPE, BY_WORDPIECE } tokenizer_kind;
#define PLAIN_TOKENIZER_NAMES "byte|char|word"

// Tokens that stand for something other than text.
typedef enum token_role {
    ROLE_END,
    ROLE_UNKNOWN,
    ROLE_SEPARATOR,
    ROLE_MASK,
    ROLE_START,
    ROLE_COUNT
} token_role;

// Zero is an empty tokenizer.
typedef struct tokenizer {
    tokenizer_kind kind;
    vocabulary vocabulary;
    bool learns; // A character or word that it has not seen gets a new id.

    // Of a tokenizer in Hugging Face's format.
    json_t *source;
    LIST(uint32_t) added; // Tokens that are matched whole before the rest is split.
    struct bpe *bpe;
    bool lowercases, strips_accents, isolates_cjk;
} tokenizer;

// "byte", "char" or "word", which start out learning; or a tokenizer.json, a vocab.json, a
// vocab.txt, or a folder with one. Free it whether or not these succeed.
tfvk_status tokenizer_open(const char *name, tokenizer *out, tfvk_error *err);
tfvk_status tokenizer_parse(json_t *source, tokenizer *out, tfvk_error *err);
tfvk_status tokenizer_copy(const tokenizer *t, tokenizer *out,
                           tfvk_error *err); // It learns no more.
void tokenizer_free(tokenizer *t);

bool folder_has_tokenizer(const char *folder);
tfvk_status tokenizer_write(const tokenizer *t, const char *file, tfvk_error *err);

// Appends the ids. Words get <eos> at each '\n'.
tfvk_status tokenizer_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err);

// A token's text, which may be part of a character. `spaced` tells whether a space parts it from
// a token before it on its line.
bytes tokenizer_text(const tokenizer *t, uint32_t id, bool *spaced);

uint32_t tokenizer_role(const tokenizer *t, token_role role); // NO_TOKEN if it has none.

// Whether it was learnt from pairs, which gives it a separator before any word of the text.
bool tokenizer_is_for_pairs(const tokenizer *t);

// As tokenizer_role, but a tokenizer that learns gains the token, and any other fails without it.
tfvk_status tokenizer_require(tokenizer *t, token_role role, uint32_t *id, tfvk_error *err);

static inline uint32_t tokenizer_size(const tokenizer *t)
{
    return (uint32_t)t->vocabulary.tokens.count;
}
