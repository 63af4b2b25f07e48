// How a pretrained model is tuned: what is frozen, which matrices get LoRA's adapters, and how the
// frozen ones are held.
#pragma once

#include "base/text.h"
#include "io/json.h"

enum { MAX_LORA_RANK = 1024, MAX_PATTERNS_TEXT = 1024 };

// As text_matches takes them.
typedef struct patterns {
    char text[MAX_PATTERNS_TEXT];
} patterns;

// Zero trains all, in full.
typedef struct adaptation {
    uint32_t rank, bits;
    double alpha;
    patterns lora_on, freeze, only;
    patterns fresh; // The tensors that the pretrained model lacks. They get no adapter, and train.
} adaptation;

static inline bool is_adapted(const adaptation *a)
{
    return a->rank || a->bits || *a->freeze.text || *a->only.text;
}

// Adds a list with commas or bars between, but no pattern twice.
tfvk_status patterns_add(patterns *all, const char *list, tfvk_error *err);
// A pattern may leave out the name's ".weight".
bool names_tensor(const char *list, const char *name);

// `key` is a flag's name, or "fresh".
tfvk_status adaptation_set(adaptation *a, const char *key, const char *text, tfvk_error *err);
json_t *adaptation_json(const adaptation *a); // With those keys.
