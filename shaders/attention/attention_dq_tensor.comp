// attention_dq.comp on VK_NV_cooperative_matrix2. See include/attention_tensor.glsl.
#define BACKWARD
const bool OWNS_KEYS = false;
#include "attention_tensor.glsl"

#ifdef BIAS_GRADIENT
// A driver may call these more than once for an element, so the edges are summed in matrices.
Scores first_edge, last_edge;

float add_to_first(const in uint r, const in uint c, const in float sum, const in float value)
{
    store_inner_gradient(query_at(r, c), key_at(r, c), value);
    return sum + edge_terms(query_at(r, c), key_at(r, c), value).x;
}

float add_to_last(const in uint r, const in uint c, const in float sum, const in float value)
{
    return sum + edge_terms(query_at(r, c), key_at(r, c), value).y;
}

float store_edges(const in uint r, const in uint c, const in float first, const in float last)
{
    if (c == 0 && split == 0)
        dbias_edges(sequence * div_up(launch.tokens, OWN_TILE) * OWN_TILE + own_first + r, head, vec4(first, last, 0, 0));
    return first;
}
#endif

void main()
{
    if (!locate(false))
        return;
    Left(OWN_TILE, KEY_WIDTH) queries;
    Left(OWN_TILE, VALUE_WIDTH) own_dy;
    load_own(queries, q, Q, KEY_WIDTH);
    load_own(own_dy, dy, DY, VALUE_WIDTH);
    stage_stats(own_first);
    Sums(OWN_TILE, KEY_SHARE) sums = Sums(OWN_TILE, KEY_SHARE)(0);
#ifdef BIAS_GRADIENT
    first_edge = last_edge = Scores(0);
#endif

    clear_gradient_sums();
    EACH_TILE_OF_KEYS {
        Scores products, d;
        dot_rows(products, queries, k, K, KEY_WIDTH);
        dot_rows(d, own_dy, v, V, VALUE_WIDTH);
        d = gradients_of(weights_of(products), d);
#ifdef BIAS_GRADIENT
        coopMatPerElementNV(first_edge, first_edge, add_to_first, d);
        coopMatPerElementNV(last_edge, last_edge, add_to_last, d);
#endif
        accumulate(sums, through_cap(d, products), k, K, KEY_SHARE);
    }

    store_gradient_sums();
    sums = sums * launch.scale;
    store_own(sums, dq, Q, KEY_SHARE);
#ifdef BIAS_GRADIENT
    coopMatReduceNV(first_edge, first_edge, gl_CooperativeMatrixReduceRowNV, added);
    coopMatReduceNV(last_edge, last_edge, gl_CooperativeMatrixReduceRowNV, added);
    coopMatPerElementNV(first_edge, first_edge, store_edges, last_edge);
#endif
}
