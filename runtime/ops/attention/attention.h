// Fused attention.
#pragma once

#include "compiler/codegen/sample_rules.h"

// What changes the scores, or hides them. Zero is plain attention. tfvk_attention_desc explains
// them.
typedef struct score_rule {
    uint32_t window, sink_tokens;
    float cap;
    bool alibi;
    uint32_t bias_ahead;
} score_rule;

typedef struct attention {
    uint32_t batch, length, heads, kv_heads, d_head, d_value;
    uint32_t keys; // Their length, which differs in cross-attention and in decoding.
    float scale;
    uint32_t salt; // Dropout's; 0 for none.
    bool unmasked;
    bool keys_wrap; // They lie in a ring.
    score_rule rule;
    bool has_bias, has_sinks; // Those that it has, and needs, are each node's last inputs.
} attention;

extern const sample_rules attention_sample, attention_backward_sample;

void lower_attention(lowering *l, const node *n);
void lower_attention_stats(lowering *l, const node *n);
void lower_attention_queries(lowering *l, const node *n);
void lower_attention_keys(lowering *l, const node *n);

typedef struct attention_options {
    uint32_t d_head;
    double scale;
    bool dropout;
    bool other_length; // k and v need not be as long as q.
    bool unmasked;     // The step will not be causal. This only counts the work.
    bool keys_wrap;    // k and v are KV caches that wrap.
    score_rule rule;
    tensor *bias;  // [heads, distances], or NULL.
    tensor *sinks; // [heads], or NULL.
} attention_options;

// On [batch, length, heads * d_head], under the step's mask. k and v may have fewer heads, and
// those of v another width.
tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options);
