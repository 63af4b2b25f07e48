#include "rope.h"

#include <math.h>

// Dynamic scaling starts only past the context.
enum { PLAIN, LINEAR, DYNAMIC, LLAMA3, YARN };

#define TURN 6.283185307179586

static double option_or(tfvk_rec *rec, const char *name, double otherwise)
{
    return tfvk_option(rec, name) > 0 ? tfvk_option(rec, name) : otherwise;
}

// These two give the share of a pair's frequency that is left unstretched.

// Dubey et al., "The Llama 3 Herd of Models" (2024): by its turns within the first context.
static double llama3_share(tfvk_rec *rec, double turns)
{
    const double low = tfvk_option(rec, "low_freq_factor"),
                 high = tfvk_option(rec, "high_freq_factor");
    if (!(low > 0 && high >= low))
        tfvk_fail(rec, "rope_type llama3 needs a low_freq_factor, and a high_freq_factor above it");
    return turns < low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
}

// Peng et al., "YaRN" (2023): by its place between the pairs that make beta_fast and beta_slow
// turns.
static double yarn_share(tfvk_rec *rec, uint32_t pair, uint32_t width, double context, double base)
{
    const double per_log = width / (2 * log(base));
    const double first = fmax(
                     floor(per_log * log(context / TURN / option_or(rec, "beta_fast", 32))), 0),
                 last = fmin(ceil(per_log * log(context / TURN / option_or(rec, "beta_slow", 1))),
                             width - 1);
    return 1 - fmin(fmax((pair - first) / (last == first ? 1e-3 : last - first), 0), 1);
}

static double yarn_gain(tfvk_rec *rec, double factor)
{
    const double growth = 0.1 * log(fmax(factor, 1)), above = tfvk_option(rec, "mscale"),
                 below = tfvk_option(rec, "mscale_all_dim");
    return option_or(rec, "attention_factor",
                     above > 0 && below > 0 ? (1 + above * growth) / (1 + below * growth)
                                            : 1 + growth);
}

void set_rope(tfvk_rec *rec, const tfvk_settings *s, double scalings[MAX_ROPE_PAIRS],
              tfvk_attention_desc *heads)
{
    const uint32_t type = (uint32_t)tfvk_option(rec, "rope_type");
    const uint32_t width = heads->rope_share > 0 ? (uint32_t)(heads->rope_share * s->d_head + 1e-6)
                                                 : s->d_head,
                   pairs = width / 2;
    const double base = heads->rope_base = tfvk_option(rec, "rope_theta"),
                 context = option_or(rec, "rope_context", s->context),
                 factor = option_or(rec, "rope_factor", type == YARN ? s->context / context : 0);
    if (type == PLAIN && factor > 1)
        tfvk_fail(rec, "a rope_factor needs a rope_type");
    if (type == DYNAMIC && tfvk_shape_of(rec, heads->q).dims[1] > s->context)
        tfvk_fail(rec, "its rope_type is dynamic, so a row can have at most %u tokens", s->context);
    if (type == PLAIN || type == DYNAMIC)
        return;
    if (factor == 0 || pairs > MAX_ROPE_PAIRS) {
        tfvk_fail(rec, "stretching positions needs a rope_factor, and a d_head of at most %d",
                  2 * MAX_ROPE_PAIRS);
        return;
    }
    for (uint32_t i = 0; i < pairs; i++) {
        const double turns = context * pow(base, -(double)i / pairs) / TURN;
        const double share = type == LLAMA3 ? llama3_share(rec, turns)
                             : type == YARN ? yarn_share(rec, i, width, context, base)
                                            : 0;
        scalings[i] = 1 / (share + (1 - share) / factor);
    }
    heads->rope_pairs = pairs;
    heads->rope_pair_scalings = scalings;
    if (type == YARN) {
        if (width < s->d_head && yarn_gain(rec, factor) != 1)
            tfvk_fail(rec, "rope_type yarn, in rope_parameters or rope_scaling, needs a "
                           "partial_rotary_factor or an attention_factor of 1");
        const double gain = yarn_gain(rec, factor), usual = s->attn_scale ? 1 / sqrt(s->d_head) : 1;
        heads->scale = gain * gain * (heads->scale > 0 ? heads->scale : usual);
    }
}
