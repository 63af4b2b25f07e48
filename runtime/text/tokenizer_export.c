#include "text/tokenizer_export.h"

#include "text/sources.h"
#include "text/subwords.h"

static json_t *spelling_json(const tokenizer *t, uint32_t id)
{
    return json_bytes(tokenizer_spelling(t, id));
}

// A post-processor that is being made, and the list of its pieces that is being added to.
typedef struct pieces_made {
    const tokenizer *tokenizer;
    json_t *pieces, *tokens;
} pieces_made;

static void add_token(const pieces_made *made, uint32_t id, int type)
{
    json_t *name = spelling_json(made->tokenizer, id);
    json_array_append_new(made->pieces,
                          json_pack("{s:{s:O, s:i}}", "SpecialToken", "id", name, "type_id", type));
    json_object_set_new(made->tokens, json_string_value(name),
                        json_pack("{s:O, s:[i], s:[O]}", "id", name, "ids", id, "tokens", name));
    json_decref(name);
}

static json_t *template_json(const tokenizer *t, id_list first, uint32_t last, bool has_types)
{
    pieces_made made = {.tokenizer = t, .pieces = json_array(), .tokens = json_object()};
    json_t *single = NULL;
    LIST_EACH (id, first)
        add_token(&made, *id, 0);
    for (int second = 0; second < 2; second++) {
        const int type = second && has_types;
        single = second ? json_copy(made.pieces) : NULL;
        json_array_append_new(made.pieces, json_pack("{s:{s:s, s:i}}", "Sequence", "id",
                                                     second ? "B" : "A", "type_id", type));
        if (last != NO_TOKEN)
            add_token(&made, last, type);
    }
    return json_pack("{s:s, s:o, s:o, s:o}", "type", "TemplateProcessing", "single", single, "pair",
                     made.pieces, "special_tokens", made.tokens);
}

// NULL to keep the tokenizer's own. BERT's is a classifier's already.
static json_t *post_processor(const tokenizer *t, exported_use use)
{
    row_marks marks = tokenizer_row_marks(t);
    if (use.frame == BETWEEN_MARKS)
        return marks.end == NO_TOKEN || strstr(tokenizer_class(t), "Bert")
                   ? NULL
                   : template_json(t, (id_list){.items = &marks.start, .count = 1}, marks.end,
                                   use.has_types);
    if (use.frame != OPENED && use.frame != THEN_SEPARATOR)
        return NULL;
    return template_json(t, t->kind == BY_BPE ? t->subwords->opening : (id_list){0},
                         use.frame == OPENED ? NO_TOKEN : tokenizer_role(t, ROLE_SEPARATOR), false);
}

static void name_token(json_t *config, const char *key, const tokenizer *t, uint32_t id)
{
    if (id != NO_TOKEN && !token_content(json_object_get(config, key)).size)
        json_object_set_new(config, key, spelling_json(t, id));
}

static json_t *exported_config(const tokenizer *t, exported_use use, bool is_reframed)
{
    static const char *const keys[] = {[ROLE_END] = "eos_token",
                                       [ROLE_UNKNOWN] = "unk_token",
                                       [ROLE_SEPARATOR] = "sep_token",
                                       [ROLE_MASK] = "mask_token",
                                       [ROLE_START] = "cls_token"};
    const bool has_own = t->subwords && t->subwords->config;
    json_t *config = has_own ? json_deep_copy(t->subwords->config) : json_object();
    for (token_role role = 0; !has_own && role < COUNT_OF(keys); role++)
        name_token(config, keys[role], t, tokenizer_role(t, role));
    // With this class, transformers follows tokenizer.json, and not its own idea of the model's
    // type.
    if (is_reframed || !json_object_get(config, "tokenizer_class"))
        json_object_set_new(config, "tokenizer_class", json_string("PreTrainedTokenizerFast"));
    json_object_del(config, PAIRS_KEY);
    if (is_reframed) {
        json_object_del(config, "add_bos_token");
        json_object_del(config, "add_eos_token");
    }
    if (is_reframed || !has_own) {
        name_token(config, "pad_token", t, tokenizer_row_marks(t).end);
        json_object_set_new(config, "model_max_length", json_count(use.context));
    }
    if (is_reframed && use.has_types)
        json_object_set_new(
            config, "model_input_names",
            json_pack("[s, s, s]", "input_ids", "token_type_ids", "attention_mask"));
    if (use.frame == THEN_SEPARATOR)
        json_object_set_new(config, PAIRS_KEY, json_true());
    // To tfvk's own, the names of special tokens are text like any other.
    if (!t->subwords && use.frame != WITH_TYPED_MASKS)
        json_object_set_new(config, "split_special_tokens", json_true());
    return config;
}

static tfvk_status read_source(const tokenizer *t, json_t **out, tfvk_error *err)
{
    if (t->subwords)
        return json_parse_with_zeros(bytes_of(t->subwords->source), out, err);
    return (*out = plain_source(t)) ? TFVK_OK : FAIL_MEMORY(err);
}

tfvk_status tokenizer_export(const tokenizer *t, exported_use use, const char *folder,
                             tfvk_error *err)
{
    json_t *source;
    TRY(read_source(t, &source, err));
    json_t *processor = post_processor(t, use),
           *config = exported_config(t, use, processor != NULL);
    if (processor)
        json_object_set_new(source, "post_processor", processor);
    tfvk_status status =
        json_write_file(path_format("%s/tokenizer.json", folder).text, source, err);
    if (status == TFVK_OK)
        status = json_write_file(path_format("%s/tokenizer_config.json", folder).text, config, err);
    json_decref(source);
    json_decref(config);
    return status;
}
