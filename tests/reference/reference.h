// The operations in plain float64, on row-major arrays, sharing no code with the runtime.
#pragma once

#include "tfvk/plugin.h"

// out[i, j] = sum over k of A[i, k] B[j, k], where a transposed operand is stored as [k, i].
void ref_matmul(const double *a, bool a_transposed, const double *b, bool b_transposed, size_t rows,
                size_t cols, size_t depth, double *out);

double ref_activation(uint32_t activation, double x); // For a gated one, what its gate gets.

// Where element `index` of a result reads an operand that is broadcast to it.
size_t ref_broadcast_index(size_t index, tfvk_shape result, tfvk_shape operand);

// `bias` may be NULL.
void ref_norm(const double *x, const double *weight, const double *bias, size_t rows, size_t cols,
              bool centred, double eps, double *out);

void ref_rope(const double *x, size_t rows, size_t length, size_t cols, size_t d_head, double *out);
double ref_sinusoid(size_t position, size_t channel, size_t channels);
double ref_cross_entropy(const double *logits, size_t vocab, size_t target);

// 0 for an element that is dropped, and otherwise 1 / (1 - rate).
double ref_dropout_factor(double rate, uint32_t seed, uint32_t salt, size_t row, size_t col);

typedef struct ref_attention_spec {
    size_t batch, length, heads, kv_heads, d_head;
    double scale, dropout;
    uint32_t seed, salt;
    bool causal;
    const uint32_t *lengths;
    size_t d_value; // 0 for d_head.
    size_t window, sink_tokens, distances, bias_ahead;
    double cap;
    const double *slopes, *bias, *sinks, *key_bias, *segments; // Each may be NULL.
    size_t block;
    const double *chosen; // With a block: [tokens, kv_heads, blocks], not 0 for those it sees.
    size_t pool;          // Each key and value is the mean of that many.
} ref_attention_spec;

void ref_attention(const ref_attention_spec *s, const double *q, const double *k, const double *v,
                   double *out);

typedef struct ref_adamw {
    double rate, beta1, beta2, epsilon, weight_decay, clip;
    size_t count, decayed, steps; // The first `decayed` weights decay.
    double *weight, *mean, *square;
} ref_adamw;

// Returns the gradient's norm before clipping.
double ref_adamw_step(ref_adamw *o, const double *gradient);
