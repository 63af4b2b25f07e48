// What changes from step to step: step_header in runtime/compiler/graph/step.h, then each row's length.
layout(binding = STEP_BINDING) readonly buffer Step {
    uint causal;
    uint seed;
    uint drop_below;
    float keep_scale;
    float loss_weight;
    uint position;
    uint first_row, first_token;
    uint number, separator;
    uint reserved[6];
    uint lengths[];
} step;

// Wellons's lowbias32.
uint scramble(uint x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

// Dropout is a function of these alone, so the backward pass draws it again and no mask is stored.
uint dropout_row(uint salt, uint row) { return scramble(scramble(step.seed + salt) ^ row); }

float dropout_factor(uint row_key, uint col)
{
    return scramble(row_key + col * 0x9e3779b9u) < step.drop_below ? 0.0 : step.keep_scale;
}

// An epilogue IN_TILES takes one element at a time, so there `quad` is its column.
vec4 dropout_factors(uint salt, uint row, uint quad)
{
    const uint key = dropout_row(salt, step.first_token + launch.first_row + row);
#ifdef IN_TILES
    return vec4(dropout_factor(key, launch.first_col + quad));
#else
    const uint col = launch.first_col + 4 * quad;
    return vec4(dropout_factor(key, col), dropout_factor(key, col + 1),
                dropout_factor(key, col + 2), dropout_factor(key, col + 3));
#endif
}
