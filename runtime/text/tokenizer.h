// Text to token ids and back.
#pragma once

#include "base/buffer.h"
#include "io/json.h"
#include "text/unicode.h"
#include "text/vocabulary.h"

typedef enum tokenizer_kind { BY_BYTE, BY_CHARACTER, BY_WORD, BY_BPE, BY_WORDPIECE } tokenizer_kind;
#define PLAIN_TOKENIZER_NAMES "byte|char|word"

// Tokens that stand for something other than text.
typedef enum token_role {
    ROLE_END,
    ROLE_UNKNOWN,
    ROLE_SEPARATOR,
    ROLE_MASK,
    ROLE_START, // Of an encoder's row.
    ROLE_BEGIN, // Of a text, whether or not the tokenizer puts it there.
    ROLE_COUNT
} token_role;

// Zero is an empty tokenizer.
typedef struct tokenizer {
    tokenizer_kind kind;
    vocabulary vocabulary;
    bool learns; // A character or word that it has not seen gets a new id.

    // One in Hugging Face's format has these instead.
    struct subwords *subwords;
    struct encoder *encoder;
} tokenizer;

// "byte", "char" or "word", which start out learning; or a tokenizer.json, a vocab.json, a
// vocab.txt, a .bin of tfvk's, or a folder with one; or a model's name in Hugging Face's cache.
// Free it whether or not these succeed.
tfvk_status tokenizer_open(const char *name, tokenizer *out, tfvk_error *err);
// From a tokenizer.json, and perhaps a tokenizer_config.json, whose settings go into the former.
tfvk_status tokenizer_parse(json_t *source, json_t *config, tokenizer *out, tfvk_error *err);
tfvk_status tokenizer_copy(const tokenizer *t, tokenizer *out,
                           tfvk_error *err); // It learns no more.
void tokenizer_free(tokenizer *t);

bool folder_has_tokenizer(const char *folder);

// Writes tokenizer.json, and tokenizer_config.json if it came with one.
tfvk_status tokenizer_write(const tokenizer *t, const char *folder, tfvk_error *err);

const char *tokenizer_class(const tokenizer *t); // In transformers, if its config names it; or "".

json_t *tokenizer_config(const tokenizer *t); // Its tokenizer_config.json, or NULL.

// Both as one text, and back.
tfvk_status tokenizer_pack(const tokenizer *t, buffer *out, tfvk_error *err);
tfvk_status tokenizer_unpack(bytes packed, tokenizer *out, tfvk_error *err);

// Appends the ids. Words get <eos> at each '\n'.
tfvk_status tokenizer_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err);
tfvk_status tokenizer_encode_part(tokenizer *t, text_part part, id_list *ids, tfvk_error *err);

// Whether each of the other's ids means the same to it.
bool tokenizer_includes(const tokenizer *t, const tokenizer *other);

// Appends what a causal model has before a text: a start token, or nothing.
tfvk_status tokenizer_open_text(const tokenizer *t, id_list *ids, tfvk_error *err);
uint32_t tokenizer_opening(const tokenizer *t); // That token; NO_TOKEN unless there is just one.

// Appends that and the text. A text that starts with it already, as a chat's does, gets no second.
tfvk_status tokenizer_encode_opened(tokenizer *t, text_part part, id_list *ids, tfvk_error *err);

// Zero is an empty text.
typedef struct growing_text {
    buffer bytes;
    bool has_begun; // Something stands before the next token,
    bool in_line;   // and on its line.
} growing_text;

// Appends a token's text, which may be part of a character.
tfvk_status tokenizer_decode(const tokenizer *t, uint32_t id, growing_text *text, tfvk_error *err);

uint32_t tokenizer_size(const tokenizer *t);
bytes tokenizer_spelling(const tokenizer *t, uint32_t id); // As its vocabulary has it.

uint32_t tokenizer_role(const tokenizer *t, token_role role); // NO_TOKEN if it has none.

// A classifier's rows start with BERT's [CLS], and each text ends in [SEP]. Another tokenizer's end
// token serves for both, or else its mask; or they are NO_TOKEN.
typedef struct row_marks {
    uint32_t start, end;
} row_marks;

row_marks tokenizer_row_marks(const tokenizer *t);

// Whether its end token ends a whole text, and not just a line or a row.
static inline bool tokenizer_ends_texts(const tokenizer *t)
{
    return t->kind != BY_WORD && t->kind != BY_WORDPIECE;
}

// Whether it was learnt from pairs, which gives it a separator before any word of the text; or was
// exported with a model of pairs.
bool tokenizer_is_for_pairs(const tokenizer *t);

// As tokenizer_role, but a tokenizer that learns gains the token, and any other fails without it.
tfvk_status tokenizer_require(tokenizer *t, token_role role, uint32_t *id, tfvk_error *err);
