// The files in which transformers keeps a tokenizer, brought together as one tokenizer.json.
#pragma once

#include "text/tokenizer.h"

// From the older files: vocab.json with merges.txt, and vocab.txt. `config` may be NULL.
tfvk_status bpe_source(json_t *vocab, bytes merges, const json_t *config, json_t **out,
                       tfvk_error *err);
tfvk_status wordpiece_source(bytes lines, const json_t *config, json_t **out, tfvk_error *err);

// From one of tfvk's own, for transformers to read. NULL if memory runs out.
json_t *plain_source(const tokenizer *t);

// tokenizer_config.json, with what the files beside it add. NULL if the folder has none of them.
tfvk_status read_tokenizer_config(const char *folder, json_t **out, tfvk_error *err);

// Gives a tokenizer.json the settings and tokens of its config, which transformers puts first.
void apply_tokenizer_config(const json_t *config, json_t *source);

// A config gives a token as its text, or as an object that also has its flags.
bytes token_content(const json_t *token);
void add_special_token(json_t *source, const json_t *token);
