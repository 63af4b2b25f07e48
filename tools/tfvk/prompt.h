// A checkpoint with its tokenizer and a text to work on, for `generate` and `fill`.
#pragma once

#include "hardware.h"
#include "model/logits.h"
#include "text/tokenizer.h"

// Zero is an empty one.
typedef struct prompted {
    tokenizer tokenizer;
    id_list ids;
    tfvk_model *model;
    float *logits;           // Room for one token's,
    candidate_token *ranked; // and for ranking them.
    uint32_t known;          // The ids that both the model and the tokenizer have.
} prompted;

// Close it whether or not this succeeds.
tfvk_status prompted_open(const arguments *args, hardware *h, const subject *s, const char *text,
                          prompted *out, tfvk_error *err);
void prompted_close(prompted *p);

tfvk_status check_logits(const prompted *p, tfvk_error *err);
