#include "blocks/settings.h"

#include <string.h>

#define FIELD(field, type)                                                                         \
    .name = #field, .kind = SETTING_##type, .offset = offsetof(tfvk_settings, field)

const setting all_settings[SETTING_COUNT] = {
    {FIELD(vocab, SIZE), .min = 1, .max = 1 << 22, .help = "tokens in the vocabulary"},
    {FIELD(context, SIZE), .min = 1, .max = 1 << 20, .help = "tokens in a sequence"},
    {FIELD(d_model, SIZE), .min = 1, .max = 1 << 16, .help = "channels between layers"},
    {FIELD(layers, SIZE), .min = 1, .max = 1 << 10, .help = "layers"},
    {FIELD(heads, SIZE), .min = 1, .max = 1 << 10, .help = "attention heads"},
    {FIELD(d_head, SIZE), .min = 1, .max = 1 << 16, .help = "channels in a head (d_model / heads)"},
    {FIELD(d_ff, SIZE), .min = 1, .max = 1 << 22,
     .help = "channels in the FFN (the preset's, or 4 * a given d_model)"},
    {FIELD(norm, CHOICE), .choices = "layer|rms", .help = "(layer)"},
    {FIELD(norm_eps, NUMBER), .min = 1e-30, .max = 1, .help = "added to the variance (1e-5)"},
    {FIELD(activation, CHOICE), .choices = "relu|gelu|gelu-tanh|swiglu|geglu|geglu-tanh",
     .help = "(gelu-tanh)"},
    {FIELD(bias, SWITCH), .help = "in linear layers and LayerNorm (true)"},
    {FIELD(attn_scale, SWITCH), .help = "divide scores by sqrt(d_head) (true)"},
    {FIELD(tie_embeddings, SWITCH), .help = "the head shares the token embedding (true)"},
    {FIELD(final_norm, SWITCH), .help = "a norm before the head (true)"},
    {FIELD(positions, CHOICE), .choices = "learned|none|sinusoidal|rope", .help = "(learned)"},
    {FIELD(dropout, NUMBER), .min = 0, .max = 0.99, .help = "the share dropped in training (0)"},
    {FIELD(task, CHOICE), .choices = "causal|masked|seq2seq|classify",
     .help = "a decoder, an encoder, both, or an encoder that labels its row (causal)"},
    {FIELD(classes, SIZE), .min = 0, .max = MAX_CLASSES,
     .help = "of a classifier, or 1 to predict a number (the data's, or 2)"},
    {FIELD(token_types, SIZE), .min = 0, .max = 1 << 10,
     .help = "kinds of segment, each with an embedding (0)"},
    {FIELD(embed_norm, SWITCH), .help = "a norm after the embeddings (false)"},
    {FIELD(head_transform, SWITCH),
     .help = "a linear layer, activation and norm before the head (false)"},
    {FIELD(head_bias, SWITCH), .help = "a bias in the head (false)"},
    {FIELD(init_std, NUMBER), .min = 1e-6, .max = 10, .choices = "auto",
     .help = "the deviation of the initial weights; auto is sqrt(0.4 / d_model) (0.02)"},
};

const setting *setting_named(const char *name)
{
    for (const setting *s = all_settings; s < all_settings + SETTING_COUNT; s++)
        if (names_match(s->name, name))
            return s;
    return NULL;
}

static double value_of(const setting *which, const tfvk_settings *values)
{
    const void *field = (const char *)values + which->offset;
    if (which->kind == SETTING_NUMBER)
        return *(const double *)field;
    return which->kind == SETTING_SWITCH ? *(const bool *)field : *(const uint32_t *)field;
}

label setting_text(const setting *which, const tfvk_settings *values)
{
    const double value = value_of(which, values);
    if (which->choices && (which->kind == SETTING_CHOICE || value == AUTOMATIC))
        return choice_name(which->choices, value == AUTOMATIC ? 0 : (uint32_t)value);
    return which->kind == SETTING_SWITCH ? text_format(value != 0 ? "true" : "false")
                                         : text_number(value);
}

json_t *setting_json(const setting *which, const tfvk_settings *values)
{
    const double value = value_of(which, values);
    if (which->kind == SETTING_CHOICE || value == AUTOMATIC)
        return json_text(setting_text(which, values).text);
    if (which->kind == SETTING_SWITCH)
        return json_boolean(value != 0);
    return which->kind == SETTING_SIZE ? json_count((uint64_t)value) : json_number(value);
}

settings_draft settings_defaults(void)
{
    return (settings_draft){.values = {
                                .struct_size = sizeof(tfvk_settings),
                                .norm = TFVK_NORM_LAYER,
                                .norm_eps = 1e-5,
                                .init_std = USUAL_INIT_STD,
                                .activation = TFVK_GELU_TANH,
                                .bias = true,
                                .attn_scale = true,
                                .tie_embeddings = true,
                                .final_norm = true,
                                .positions = TFVK_POSITIONS_LEARNED,
                                .task = TFVK_TASK_CAUSAL,
                            }};
}

tfvk_status settings_preset(const char *name, settings_draft *out, tfvk_error *err)
{
    // In the order of PRESET_NAMES.
    static const struct preset {
        uint32_t vocab, context, d_model, layers, heads, d_ff, batch;
        enum {
            LIKE_GPT2,
            LIKE_CRAMMED_BERT,
            LIKE_TRANSFORMER,
            LIKE_DEPTH_STUDY,
            FOR_PROBES,
            LIKE_HE_HOFMANN
        } style;
    } presets[] = {
        {61, 19, 32, 2, 4, 128, 3, LIKE_GPT2},
        {256, 64, 128, 4, 4, 512, 8, LIKE_GPT2},
        {256, 128, 256, 4, 4, 1024, 8, LIKE_GPT2},
        {4096, 512, 768, 4, 12, 3072, 8, LIKE_GPT2},
        {50257, 1024, 768, 12, 12, 3072, 8, LIKE_GPT2},
        {32768, 128, 768, 16, 12, 1536, 64, LIKE_CRAMMED_BERT},
        {37000, 256, 512, 6, 8, 2048, 16, LIKE_TRANSFORMER},
        {32128, 512, 512, 2, 8, 2048, 16, LIKE_DEPTH_STUDY},
        {32128, 512, 768, 12, 12, 2048, 8, LIKE_DEPTH_STUDY},
        {32128, 512, 1024, 24, 16, 2816, 4, LIKE_DEPTH_STUDY},
        {32128, 1024, 512, 2, 8, 2048, 16, LIKE_DEPTH_STUDY},
        {32128, 1024, 768, 12, 12, 2048, 8, LIKE_DEPTH_STUDY},
        {32128, 1024, 1024, 24, 16, 2816, 4, LIKE_DEPTH_STUDY},
        {256, 32, 64, 2, 2, 128, 96, FOR_PROBES},
        {50257, 128, 768, 18, 12, 3072, 128, LIKE_HE_HOFMANN},
    };
    uint32_t index;
    TRY(parse_choice(name, PRESET_NAMES, &index, err));
    const struct preset *p = &presets[index];
    *out = settings_defaults();
    out->batch = p->batch;
    tfvk_settings *s = &out->values;
    s->vocab = p->vocab;
    s->context = p->context;
    s->d_model = p->d_model;
    s->layers = p->layers;
    s->heads = p->heads;
    s->d_ff = p->d_ff;
    if (p->style == LIKE_TRANSFORMER) {
        s->task = TFVK_TASK_SEQ2SEQ;
        s->activation = TFVK_RELU;
        s->positions = TFVK_POSITIONS_SINUSOIDAL;
    } else if (p->style == FOR_PROBES) {
        s->positions = TFVK_POSITIONS_ROPE; // A learned position beyond training's is noise.
        s->init_std = 0.05;
    } else if (p->style == LIKE_HE_HOFMANN) {
        s->norm = TFVK_NORM_RMS;
        s->activation = TFVK_RELU;
        s->bias = false;
        out->block_keys = "shrink_outputs=false";
    } else if (p->style != LIKE_GPT2) {
        s->activation = TFVK_GEGLU;
        s->bias = false;
    }
    if (p->style == LIKE_CRAMMED_BERT)
        s->task = TFVK_TASK_MASKED;
    if (p->style == LIKE_DEPTH_STUDY) {
        s->tie_embeddings = false;
        s->positions = TFVK_POSITIONS_ROPE;
        s->norm = TFVK_NORM_RMS;
    }
    return TFVK_OK;
}

tfvk_status settings_parse(settings_draft *draft, const setting *which, const char *text,
                           tfvk_error *err)
{
    void *field = (char *)&draft->values + which->offset;
    draft->given |= 1U << (which - all_settings);
    if (which->kind == SETTING_CHOICE)
        return parse_choice(text, which->choices, field, err);
    if (which->kind == SETTING_SWITCH)
        return parse_switch(text, field, err);
    if (which->kind == SETTING_NUMBER && which->choices && is_choice(text, which->choices)) {
        *(double *)field = AUTOMATIC;
        return TFVK_OK;
    }
    if (which->kind == SETTING_NUMBER)
        return parse_number(text, which->min, which->max, field, err);

    int64_t size;
    TRY(parse_integer(text, (int64_t)which->min, (int64_t)which->max, &size, err));
    *(uint32_t *)field = (uint32_t)size;

    if (field == &draft->values.d_model && !settings_has_own(draft, "d_ff"))
        draft->values.d_ff = 4 * draft->values.d_model;
    return TFVK_OK;
}

bool settings_has_own(const settings_draft *draft, const char *name)
{
    return draft->given >> (setting_named(name) - all_settings) & 1;
}

void settings_classify(tfvk_settings *s, uint32_t classes)
{
    s->task = TFVK_TASK_CLASSIFY;
    s->classes = classes;
    s->tie_embeddings = false;
}

tfvk_status settings_finish(const settings_draft *draft, tfvk_settings *out, tfvk_error *err)
{
    *out = draft->values;
    if (!out->d_head && out->heads) {
        if (out->d_model % out->heads)
            return FAIL_INPUT(
                err, "%u heads do not divide d_model %u; change one of them, or give --d-head",
                out->heads, out->d_model);
        out->d_head = out->d_model / out->heads;
    }
    if (out->task == TFVK_TASK_CLASSIFY && out->tie_embeddings &&
        settings_has_own(draft, "tie_embeddings"))
        return FAIL_INPUT(err, "a classifier's head is its own, so it cannot have tie_embeddings");
    if (out->task == TFVK_TASK_CLASSIFY)
        settings_classify(out, logit_count(out));
    return settings_check(out, err);
}

tfvk_status settings_check(const tfvk_settings *values, tfvk_error *err)
{
    settings_draft copy = {0};
    for (const setting *s = all_settings; s < all_settings + SETTING_COUNT; s++) {
        if (s->kind == SETTING_SIZE && s->min > 0 && value_of(s, values) == 0)
            return FAIL_INPUT(err, "%s is missing", s->name);
        TRY_IN(settings_parse(&copy, s, setting_text(s, values).text, err), err, "%s", s->name);
    }
    if (values->classes && values->task != TFVK_TASK_CLASSIFY)
        return FAIL_INPUT(err, "classes is for task classify");
    if (values->positions == TFVK_POSITIONS_ROPE && values->d_head % 2)
        return FAIL_INPUT(err, "rope turns pairs of channels, so it needs an even d_head, not %u",
                          values->d_head);
    return TFVK_OK;
}
