#include "generate/generation.h"

#include "text/vocabulary.h"

enum { THEIR_TOP_K = 50 }; // Where a model of transformers' names none.

#define FOLLOWED_KEYS "eos_token_id|do_sample|temperature|top_k|top_p|repetition_penalty"

// Keys that change what transformers generates, with the values at which they change nothing.
static const char *const unfollowed[][2] = {
    {"num_beams", "1"},
    {"no_repeat_ngram_size", "0"},
    {"min_length", "0"},
    {"min_new_tokens", "0"},
    {"min_p", "0"},
    {"typical_p", "1"},
    {"epsilon_cutoff", "0"},
    {"eta_cutoff", "0"},
    {"penalty_alpha", "0"},
    {"bad_words_ids", "[]"},
    {"suppress_tokens", "[]"},
    {"begin_suppress_tokens", "[]"},
    {"sequence_bias", "[]"},
    {"stop_strings", "[]"},
    {"forced_bos_token_id", ""},
    {"forced_eos_token_id", ""},
    {"exponential_decay_length_penalty", ""},
};

bool is_generation_key(const char *name)
{
    ARRAY_EACH (key, unfollowed, COUNT_OF(unfollowed))
        if (!strcmp(name, (*key)[0]))
            return true;
    return is_choice(name,
                     FOLLOWED_KEYS "|bos_token_id|pad_token_id|max_length|length_penalty|"
                                   "early_stopping|num_return_sequences|cache_implementation");
}

tfvk_status generation_read(const char *folder, json_t *config, json_t **out, tfvk_error *err)
{
    const char *key;
    json_t *value;
    TRY(json_read_if_there(path_format("%s/" GENERATION_FILE, folder).text, out, err));
    if (!*out && json_object_get(config, "model_type"))
        *out = json_object();
    json_object_foreach (config, key, value)
        if (is_generation_key(key) && !json_is_null(value) && !json_object_get(*out, key))
            json_object_set(*out, key, value);
    return TFVK_OK;
}

bool generation_has_ends(const json_t *generation)
{
    const json_t *ends = json_object_get(generation, "eos_token_id");
    return json_is_integer(ends) || json_array_size(ends);
}

bool generation_ends_at(const json_t *generation, uint32_t id)
{
    const json_t *ends = json_object_get(generation, "eos_token_id");
    JSON_EACH (end, ends)
        if (json_is_integer(end) && json_integer_value(end) == id)
            return true;
    return json_is_integer(ends) && json_integer_value(ends) == id;
}

uint32_t generation_start(const json_t *generation)
{
    const double id = json_number_at(generation, "bos_token_id");
    return id >= 0 && id < MAX_TOKENS ? (uint32_t)id : NO_TOKEN;
}

static tfvk_status read_number(const json_t *generation, const char *key, double min, double max,
                               double *out, tfvk_error *err)
{
    const json_t *value = json_object_get(generation, key);
    if (value && !json_is_null(value))
        TRY_IN(parse_number(json_brief(value).text, min, max, out, err), err,
               GENERATION_FILE ": %s", key);
    return TFVK_OK;
}

static double either(double asked, double own)
{
    return asked < 0 ? own : asked;
}

tfvk_status generation_sampling(json_t *generation, asked_sampling asked, listener *warnings,
                                sampling *out, tfvk_error *err)
{
    ARRAY_EACH (key, unfollowed, COUNT_OF(unfollowed)) {
        const json_t *value = json_object_get(generation, (*key)[0]);
        if (value && !json_is_null(value) && strcmp(json_brief(value).text, (*key)[1]) != 0)
            tell_warning(warnings, "the model asks to generate with %s %s, which tfvk does not do",
                         (*key)[0], json_brief(value).text);
    }
    asked_sampling own = {.temperature = 1,
                          .top_k = generation ? THEIR_TOP_K : 0,
                          .top_p = 1,
                          .repetition_penalty = 1};
    TRY(read_number(generation, "repetition_penalty", MIN_PENALTY, MAX_PENALTY,
                    &own.repetition_penalty, err));
    const bool asks_to_sample = asked.temperature > 0 || asked.top_k >= 0 || asked.top_p >= 0;
    if (asks_to_sample || json_switch_at(generation, "do_sample", true)) {
        TRY(read_number(generation, "temperature", 0, MAX_TEMPERATURE, &own.temperature, err));
        TRY(read_number(generation, "top_k", 0, INT32_MAX, &own.top_k, err));
        TRY(read_number(generation, "top_p", 0, 1, &own.top_p, err));
    } else {
        own.temperature = 0;
    }
    *out =
        (sampling){.temperature = either(asked.temperature, own.temperature),
                   .top_k = (uint64_t)either(asked.top_k, own.top_k),
                   .top_p = either(asked.top_p, own.top_p),
                   .repetition_penalty = either(asked.repetition_penalty, own.repetition_penalty)};
    return TFVK_OK;
}
