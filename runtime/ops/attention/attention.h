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
    uint32_t block; // Of the chosen blocks.
    uint32_t pool;  // Each key stands for this many tokens.
} score_rule;

// Optional inputs. Those that a node has are its last, in this order. Only the forward kernel and
// the statistics read the sinks.
typedef enum attention_extra {
    DISTANCE_BIAS, // [heads, distances]
    KEY_BIAS,      // [batch, keys, heads]
    SEGMENTS,      // [batch, keys, 1]
    CHOSEN_BLOCKS, // [batch, length, kv_heads * blocks], not 0 for those that a query sees.
    SINKS,         // [heads]
    EXTRA_COUNT
} attention_extra;

typedef struct attention {
    uint32_t batch, length, heads, kv_heads, d_head, d_value;
    uint32_t keys; // Their length, which differs in cross-attention and in decoding.
    float scale;
    uint32_t salt; // Dropout's; 0 for none.
    bool unmasked;
    bool keys_wrap; // They lie in a ring.
    score_rule rule;
    bool has[EXTRA_COUNT];
} attention;

// Its place among the inputs of a node that has `fixed` others.
static inline uint32_t extra_index(const attention *a, attention_extra which, uint32_t fixed)
{
    for (attention_extra before = 0; before < which; before++)
        fixed += a->has[before];
    return fixed;
}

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
    tensor *extras[EXTRA_COUNT];
} attention_options;

// On [batch, length, heads * d_head], under the step's mask. k and v may have fewer heads, and
// those of v another width.
tensor *op_attention(graph *g, tensor *q, tensor *k, tensor *v, attention_options options);

// The mean of each block of `block` tokens of x [batch, length, channels]. The last may be junk.
tensor *op_pool(graph *g, tensor *x, uint32_t block);

// [batch, length, heads, blocks]: each query's softmax over the pooled keys that it sees. No
// gradient passes through it.
tensor *op_block_weights(graph *g, tensor *q, tensor *pooled, attention_options options);
