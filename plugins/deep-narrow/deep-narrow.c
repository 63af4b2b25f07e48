// The standard block with depth traded for width at a fixed parameter count. Petty et al., "The
// Impact of Depth on Compositional Generalization in Transformer Language Models" (NAACL 2024).
#include <tfvk/standard.h>

#include <math.h>

enum { NARROW_FFN, NARROW_MODEL };
enum { MAX_DEPTH = 1024, MAX_D_MODEL = 1 << 16, MAX_D_FF = 1 << 22 };

typedef struct problem {
    tfvk_rec *rec;
    tfvk_settings given;
    double budget;
    bool narrow_model;
    uint32_t unit; // The solved width is a multiple of this.
} problem;

static bool heads_follow_model(const tfvk_settings *s)
{
    return s->heads * s->d_head == s->d_model;
}

static tfvk_settings shaped(const problem *p, uint32_t depth, uint32_t units)
{
    tfvk_settings s = p->given;
    s.layers = depth;
    if (!p->narrow_model) {
        s.d_ff = units * p->unit;
        return s;
    }
    s.d_model = units * p->unit;
    s.d_ff = (uint32_t)fmin(fmax(round((double)p->given.d_ff * s.d_model / p->given.d_model), 1),
                            MAX_D_FF);
    if (heads_follow_model(&p->given))
        s.d_head = s.d_model / s.heads;
    return s;
}

// How far a shape is over the budget.
static double excess(const problem *p, uint32_t depth, uint32_t units)
{
    const tfvk_settings s = shaped(p, depth, units);
    return (double)tfvk_count(p->rec, &s) - p->budget;
}

// The greatest depth, or with `depth` given the greatest width, that stays within the budget; or 0.
static uint32_t greatest_within_budget(const problem *p, uint32_t depth, uint32_t most)
{
    uint32_t low = 0;
    for (uint32_t high = most; low < high;) {
        const uint32_t middle = high - (high - low) / 2;
        if ((depth ? excess(p, depth, middle) : excess(p, middle, 1)) <= 0)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static uint32_t width_unit(const tfvk_settings *s, bool narrow_model, uint32_t multiple)
{
    uint32_t whole_heads = 1;
    if (narrow_model && heads_follow_model(s))
        whole_heads = s->positions == TFVK_POSITIONS_ROPE ? 2 * s->heads : s->heads;
    uint32_t unit = multiple;
    while (unit % whole_heads)
        unit += multiple;
    return unit;
}

static void refuse(const problem *p, uint32_t depth)
{
    const uint32_t deepest = greatest_within_budget(p, 0, depth);
    if (deepest)
        tfvk_fail(p->rec,
                  "%u layers do not fit a budget of %.0f parameters at any %s; the greatest depth "
                  "that fits is %u",
                  depth, p->budget, p->narrow_model ? "d_model" : "d_ff", deepest);
    else
        tfvk_fail(p->rec,
                  "no depth fits a budget of %.0f parameters: one narrow layer and the embeddings "
                  "take %.0f",
                  p->budget, p->budget + excess(p, 1, 1));
}

static void solve(tfvk_rec *rec, tfvk_settings *settings)
{
    problem p = {
        .rec = rec, .given = *settings, .narrow_model = tfvk_option(rec, "narrow") == NARROW_MODEL};
    p.budget = round(tfvk_option_amount(rec, "budget", (double)tfvk_count(rec, settings)));
    p.unit = width_unit(settings, p.narrow_model, (uint32_t)tfvk_option(rec, "multiple"));
    const uint32_t asked = (uint32_t)tfvk_option(rec, "depth");
    const uint32_t depth = asked ? asked : 2 * settings->layers;
    const uint32_t most = (p.narrow_model ? MAX_D_MODEL : MAX_D_FF) / p.unit;
    if (depth > MAX_DEPTH) {
        tfvk_fail(rec, "twice %u layers pass the limit of %d; give a depth", settings->layers,
                  MAX_DEPTH);
        return;
    }

    uint32_t units = greatest_within_budget(&p, depth, most);
    if (units == 0) {
        refuse(&p, depth);
        return;
    }
    if (units < most && excess(&p, depth, units + 1) < -excess(&p, depth, units))
        units++;
    *settings = shaped(&p, depth, units);
    const double difference = excess(&p, depth, units);
    tfvk_note(rec, "%u layers at %s %u are %.0f parameters (%.3f%%) %s the budget of %.0f", depth,
              p.narrow_model ? "d_model" : "d_ff", units * p.unit, fabs(difference),
              100 * fabs(difference) / p.budget, difference > 0 ? "over" : "under", p.budget);
}

static tfvk_tensor record(tfvk_rec *rec, const tfvk_layer *layer)
{
    return tfvk_standard_layer(rec, layer,
                               (tfvk_parts){.layout = (uint32_t)tfvk_option(rec, "layout")});
}

static const tfvk_option_desc options[] = {
    TFVK_OPTION(.name = "depth", .type = TFVK_OPTION_INTEGER, .min = 1, .max = MAX_DEPTH,
                .help = "the number of layers; twice `layers` if not given"),
    TFVK_OPTION(.name = "budget", .type = TFVK_OPTION_AMOUNT, .default_value = "100%",
                .help = "parameters, as a count (41M) or a share of the standard model's"),
    TFVK_OPTION(.name = "narrow", .type = TFVK_OPTION_CHOICE, .choices = "ffn|model",
                .default_value = "ffn",
                .help = "solve for d_ff, or for d_model with d_ff in proportion"),
    TFVK_OPTION(.name = "multiple", .type = TFVK_OPTION_INTEGER, .min = 1, .max = 4096,
                .default_value = "1", .help = "round the solved width to a multiple of this"),
    TFVK_OPTION(.name = "layout", .type = TFVK_OPTION_CHOICE, .choices = "pre|post|parallel",
                .default_value = "pre",
                .help = "norms before each part (GPT-2), after it (BERT), or one for both (GPT-J)"),
};

TFVK_EXPORT_BLOCK(.name = "deep-narrow",
                  .help = "the standard block, with depth traded for width at a fixed budget",
                  .options = options, .option_count = sizeof options / sizeof *options,
                  .reshape = solve, .record = record);
