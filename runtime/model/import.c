#include "model/import.h"

#include "base/numbers.h"

// Their key, our setting, and their default.
typedef const char *const translation[3];

static tfvk_status translate(const json_t *config, const translation *keys, size_t count,
                             settings_draft *draft, tfvk_error *err)
{
    ARRAY_EACH (key, keys, count) {
        const json_t *value = json_object_get(config, (*key)[0]);
        const label text =
            value && !json_is_null(value) ? json_brief(value) : text_format("%s", (*key)[2]);
        if (*text.text)
            TRY_IN(settings_parse(draft, setting_named((*key)[1]), text.text, err), err, "%s",
                   (*key)[0]);
    }
    return TFVK_OK;
}

static tfvk_status read_activation(const json_t *config, const char *key, uint32_t otherwise,
                                   settings_draft *draft, tfvk_error *err)
{
    static const uint32_t ours[] = {TFVK_RELU, TFVK_GELU, TFVK_GELU_TANH, TFVK_GELU_TANH,
                                    TFVK_GELU_TANH};
    uint32_t index;
    draft->values.activation = otherwise;
    if (!json_object_get(config, key))
        return TFVK_OK;
    TRY_IN(parse_choice(json_text_at(config, key), "relu|gelu|gelu_new|gelu_fast|gelu_pytorch_tanh",
                        &index, err),
           err, "%s", key);
    draft->values.activation = ours[index];
    return TFVK_OK;
}

static tfvk_status refuse_if_set(const json_t *config, const char *key, tfvk_error *err)
{
    const json_t *value = json_object_get(config, key);
    return json_is_true(value) || json_object_size(value)
               ? FAIL_INPUT(err, "it sets %s, which tfvk does not support", key)
               : TFVK_OK;
}

static tfvk_status read_gpt2(const json_t *config, settings_draft *draft, tfvk_error *err)
{
    static const translation keys[] = {
        {"vocab_size", "vocab", "50257"},
        {"n_positions", "context", "1024"},
        {"n_embd", "d_model", "768"},
        {"n_layer", "layers", "12"},
        {"n_head", "heads", "12"},
        {"n_inner", "d_ff", ""},
        {"layer_norm_epsilon", "norm_eps", "1e-5"},
        {"scale_attn_weights", "attn_scale", "true"},
        {"tie_word_embeddings", "tie_embeddings", "true"},
    };
    TRY(refuse_if_set(config, "scale_attn_by_inverse_layer_idx", err));
    TRY(read_activation(config, "activation_function", TFVK_GELU_TANH, draft, err));
    return translate(config, keys, COUNT_OF(keys), draft, err);
}

static tfvk_status read_bert(const json_t *config, settings_draft *draft, tfvk_error *err)
{
    static const translation keys[] = {
        {"vocab_size", "vocab", "30522"},
        {"max_position_embeddings", "context", "512"},
        {"hidden_size", "d_model", "768"},
        {"num_hidden_layers", "layers", "12"},
        {"num_attention_heads", "heads", "12"},
        {"intermediate_size", "d_ff", "3072"},
        {"layer_norm_eps", "norm_eps", "1e-12"},
        {"type_vocab_size", "token_types", "2"},
        {"tie_word_embeddings", "tie_embeddings", "true"},
    };
    const char *positions = json_text_at(config, "position_embedding_type");
    if (*positions && strcmp(positions, "absolute") != 0)
        return FAIL_INPUT(err, "its position_embedding_type is %s, and tfvk supports only absolute",
                          positions);
    TRY(refuse_if_set(config, "is_decoder", err));
    TRY(read_activation(config, "hidden_act", TFVK_GELU, draft, err));
    tfvk_settings *s = &draft->values;
    s->task = TFVK_TASK_MASKED;
    s->embed_norm = s->head_transform = s->head_bias = true;
    s->final_norm = false;
    return translate(config, keys, COUNT_OF(keys), draft, err);
}

static const renaming gpt2_names[] = {
    {"embed.tokens", {"wte"}},
    {"embed.positions", {"wpe"}},
    {"layers.#.norm1", {"h.#.ln_1"}},
    {"layers.#.attn.qkv", {"h.#.attn.c_attn"}, true},
    {"layers.#.attn.out", {"h.#.attn.c_proj"}, true},
    {"layers.#.norm2", {"h.#.ln_2"}},
    {"layers.#.ffn.up", {"h.#.mlp.c_fc"}, true},
    {"layers.#.ffn.down", {"h.#.mlp.c_proj"}, true},
    {"final_norm", {"ln_f"}},
    {"head", {"lm_head"}},
    {0},
};

static const renaming bert_names[] = {
    {"embed.tokens", {"embeddings.word_embeddings"}},
    {"embed.positions", {"embeddings.position_embeddings"}},
    {"embed.types", {"embeddings.token_type_embeddings"}},
    {"embed.norm", {"embeddings.LayerNorm"}},
    {"layers.#.attn.qkv",
     {"encoder.layer.#.attention.self.query", "encoder.layer.#.attention.self.key",
      "encoder.layer.#.attention.self.value"}},
    {"layers.#.attn.out", {"encoder.layer.#.attention.output.dense"}},
    {"layers.#.norm1", {"encoder.layer.#.attention.output.LayerNorm"}},
    {"layers.#.ffn.up", {"encoder.layer.#.intermediate.dense"}},
    {"layers.#.ffn.down", {"encoder.layer.#.output.dense"}},
    {"layers.#.norm2", {"encoder.layer.#.output.LayerNorm"}},
    {"head.transform", {"cls.predictions.transform.dense"}},
    {"head.norm", {"cls.predictions.transform.LayerNorm"}},
    {"head", {"cls.predictions.decoder"}},
    {"head", {"cls.predictions"}},
    {0},
};

static const importer importers[] = {
    {"gpt2", "GPT2LMHeadModel|GPT2Model|GPT2DoubleHeadsModel", "standard", "transformer.",
     read_gpt2, gpt2_names},
    {"bert", "BertForMaskedLM|BertForPreTraining", "standard:layout=post", "bert.", read_bert,
     bert_names},
};

tfvk_status importer_for(const json_t *config, const importer **out, tfvk_error *err)
{
    const char *type = json_text_at(config, "model_type");
    const char *architecture =
        json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    for (*out = importers; *out < importers + COUNT_OF(importers); ++*out) {
        if (strcmp(type, (*out)->model_type) != 0)
            continue;
        uint32_t index;
        if (architecture)
            TRY_IN(parse_choice(architecture, (*out)->architectures, &index, err), err,
                   "its architecture is not supported");
        TRY(refuse_if_set(config, "add_cross_attention", err));
        return refuse_if_set(config, "pruned_heads", err);
    }
    return FAIL_INPUT(err, "its model_type is '%s', and tfvk reads gpt2 and bert", type);
}
