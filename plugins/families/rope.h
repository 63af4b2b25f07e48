// Rotary positions, and the ways of stretching them over a longer context.
#pragma once

#include <tfvk/family.h>

enum { MAX_ROPE_PAIRS = 512 };

// From the options below. `scalings` is room that `heads` may then point to.
void set_rope(tfvk_rec *rec, const tfvk_settings *s, double scalings[MAX_ROPE_PAIRS],
              tfvk_attention_desc *heads);

#define NUMBER_OPTION(key, ...)                                                                    \
    TFVK_OPTION(.name = (key), .type = TFVK_OPTION_NUMBER, .max = 1e15, __VA_ARGS__)

#define ROPE_OPTIONS(theta)                                                                        \
    NUMBER_OPTION("rope_theta", .min = 1, .default_value = (theta),                                \
                  .help = "the base of the rotary frequencies"),                                   \
        TFVK_OPTION(.name = "rope_type", .type = TFVK_OPTION_CHOICE,                               \
                    .choices = "default|linear|dynamic|llama3|yarn",                               \
                    .help = "how positions are stretched"),                                        \
        NUMBER_OPTION("rope_factor", .help = "by how much"),                                       \
        TFVK_OPTION(.name = "rope_context", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 1 << 30, \
                    .help = "llama3, yarn: the context before that"),                              \
        NUMBER_OPTION("low_freq_factor",                                                           \
                      .help = "llama3: fewer turns in that context are stretched fully"),          \
        NUMBER_OPTION("high_freq_factor", .help = "llama3: more turns are not stretched"),         \
        NUMBER_OPTION("beta_slow", .help = "yarn: like low_freq_factor (1)"),                      \
        NUMBER_OPTION("beta_fast", .help = "yarn: like high_freq_factor (32)"),                    \
        NUMBER_OPTION("attention_factor",                                                          \
                      .help = "yarn: multiplies queries and keys (by the factor)"),                \
        NUMBER_OPTION("mscale", .help = "yarn: with mscale_all_dim, gives the attention_factor"),  \
        NUMBER_OPTION("mscale_all_dim", .help = "yarn: the same for its divisor")

#define ORIGINAL_CONTEXT "original_max_position_embeddings"

// transformers 4 has these in rope_scaling, and 5 in `object`.
#define ROPE_KEY(object, member, option)                                                           \
    TFVK_KEY(.theirs = "rope_scaling." member "|" object "." member, .ours = (option))

// `other_context` has any further names of the original context, each after a bar.
#define ANGLE_KEYS(object, other_context)                                                          \
    TFVK_KEY(.theirs = "rope_theta|rope_scaling.rope_theta|" object ".rope_theta",                 \
             .ours = "rope_theta"),                                                                \
        TFVK_KEY(.theirs = "rope_scaling.rope_type|rope_scaling.type|" object ".rope_type|" object \
                           ".type",                                                                \
                 .ours = "rope_type", .usual = "default"),                                         \
        ROPE_KEY(object, "factor", "rope_factor"),                                                 \
        TFVK_KEY(.theirs = "rope_scaling." ORIGINAL_CONTEXT "|" object                             \
                           "." ORIGINAL_CONTEXT other_context,                                     \
                 .ours = "rope_context"),                                                          \
        ROPE_KEY(object, "low_freq_factor", "low_freq_factor"),                                    \
        ROPE_KEY(object, "high_freq_factor", "high_freq_factor"),                                  \
        ROPE_KEY(object, "beta_slow", "beta_slow"), ROPE_KEY(object, "beta_fast", "beta_fast"),    \
        ROPE_KEY(object, "attention_factor", "attention_factor"),                                  \
        ROPE_KEY(object, "mscale", "mscale"),                                                      \
        ROPE_KEY(object, "mscale_all_dim", "mscale_all_dim"),                                      \
        TFVK_KEY(.theirs = "rope_scaling.truncate|" object ".truncate", .values = "true"),         \
        TFVK_KEY(.theirs = "rope_interleaved", .values = "false")
#define SHARE_KEY(object, ...)                                                                     \
    TFVK_KEY(.theirs = "partial_rotary_factor|" object ".partial_rotary_factor", __VA_ARGS__)
#define ROPE_KEYS(object, other_context)                                                           \
    ANGLE_KEYS(object, other_context), SHARE_KEY(object, .values = "1")
