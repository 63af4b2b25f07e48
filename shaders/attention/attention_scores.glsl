// Attention's options. Each is a constant or a macro, so one that is not used leaves no code.
//
//   WINDOW, SINK_TOKENS   a query sees the keys under WINDOW away, and the first SINK_TOKENS too
//   CAPPED                score = cap * tanh(score / cap)
//   ALIBI                 score -= the head's slope * distance
//   BIASED                score += bias [heads, DISTANCES]
//   KEY_BIASED            score += key_bias [keys, heads], in fp32
//   SEGMENTED             a query sees only the keys with its own number in segments [keys]
//   CHOOSES               and those in the blocks of BLOCK tokens that chosen [queries, BLOCKS] marks
//   POOL                  a key stands for this many tokens, and is seen once its last one is
//   SINKS                 sinks [heads] is one more score in each row, which has no value
#include "activations.glsl"

#if defined(BIASED) || defined(KEY_BIASED)
const bool ADJUSTED = true;
#else
const bool ADJUSTED = CAPPED || ALIBI;
#endif

int distance_of(uint query, uint key) { return int(position + query) - int(key); }
bool is_allowed(uint query, uint key) { return key < visible_keys && (key * POOL + POOL - 1 <= position + query || !causal); }
bool is_near(uint query, uint key) { return WINDOW == 0 || abs(distance_of(query, key)) < WINDOW; }

bool is_wanted(uint query, uint key)
{
    bool wanted = true;
#ifdef SEGMENTED
    wanted = segments(key_row_of(key), 0) == segments(key_row_of(position + query), 0);
#endif
#ifdef CHOOSES
    wanted = wanted && chosen(row_of(query), kv_head * BLOCKS + min(key / BLOCK, BLOCKS - 1)) != 0;
#endif
    return wanted;
}

bool sees(uint query, uint key) { return is_allowed(query, key) && (is_near(query, key) || key < SINK_TOKENS) && is_wanted(query, key); }

// The corners of a tile say nothing of such a mask, so each score is tested alone.
#if defined(SEGMENTED) || defined(CHOOSES)
const bool IRREGULAR = true;
#else
const bool IRREGULAR = POOL > 1;
#endif

// A geometric series down to 2^-8. Heads past a power of 2 take slopes between those of the others.
float alibi_slope()
{
    const uint whole = 1 << findMSB(launch.heads);
    return exp2(-8.0 / whole * (head < whole ? head + 1.0 : head - whole + 0.5));
}

#ifdef BIASED
uint bias_entry(uint query, uint key) { return clamp(distance_of(query, key) + launch.bias_ahead, 0, int(DISTANCES) - 1); }
#endif

// Gives the score, and its slope against the scaled product.
vec2 score_of(uint query, uint key, float product)
{
    vec2 score = vec2(product * launch.scale, 1);
    if (CAPPED) {
        const float share = tanh_of(vec4(score.x / launch.cap)).x;
        score = vec2(launch.cap * share, 1 - share * share);
    }
    if (ALIBI)
        score.x -= alibi_slope() * abs(distance_of(query, key));
#ifdef BIASED
    score.x += bias(head, bias_entry(query, key));
#endif
#ifdef KEY_BIASED
    score.x += key_bias(key_row_of(key), head);
#endif
    return score;
}

#ifdef BIAS_GRADIENT
// An inner entry has one key for each query. The first and the last have many, so each thread sums its own.
vec2 bias_edges = vec2(0);

// The gradient, as a term of each of those two.
vec2 edge_terms(uint query, uint key, float gradient)
{
    return mix(vec2(0), vec2(gradient), equal(uvec2(bias_entry(query, key)), uvec2(0, DISTANCES - 1)));
}

void store_inner_gradient(uint query, uint key, float gradient)
{
    const uint entry = bias_entry(query, key);
    if (entry > 0 && entry < DISTANCES - 1 && query < launch.tokens && split == 0)
        dbias(row_of(query), head * DISTANCES + entry, gradient);
}

void note_score_gradient(uint query, uint key, float gradient)
{
    bias_edges += edge_terms(query, key, gradient);
    store_inner_gradient(query, key, gradient);
}
#else
void note_score_gradient(uint query, uint key, float gradient) {}
#endif
