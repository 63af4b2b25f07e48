// The tokenizers that come in Hugging Face's tokenizer.json. Their text is checked UTF-8.
#pragma once

#include "text/tokenizer.h"

// Appends the tokens of model.vocab in the order of their ids. `decode` may rewrite each in place.
tfvk_status read_vocab(const json_t *vocab, size_t (*decode)(uint8_t *text, size_t size),
                       tokenizer *t, tfvk_error *err);

// GPT-2's byte-level BPE.
tfvk_status bpe_parse(const json_t *source, tokenizer *t, tfvk_error *err);
tfvk_status bpe_encode(tokenizer *t, bytes text, id_list *ids, tfvk_error *err);
void bpe_free(struct bpe *b);

// BERT's.
tfvk_status wordpiece_parse(const json_t *source, tokenizer *t, tfvk_error *err);
tfvk_status wordpiece_encode(const tokenizer *t, bytes text, id_list *ids, tfvk_error *err);

// The same content as a tokenizer.json, from the older files. `settings` is
// tokenizer_config.json's.
tfvk_status bpe_source(json_t *vocab, bytes merges, json_t **out, tfvk_error *err);
tfvk_status wordpiece_source(bytes lines, const json_t *settings, json_t **out, tfvk_error *err);
json_t *added_token_json(const char *content, json_t *id);
