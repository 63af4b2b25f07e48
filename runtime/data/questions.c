#include "data/questions.h"

#include "io/encoding.h"

#include <ctype.h>
#include <string.h>

bool is_question(const json_t *record)
{
    return (json_object_get(record, "question") && json_object_get(record, "choices")) ||
           json_at_path(record, "question.choices") || json_object_get(record, "endings") ||
           json_object_get(record, "sol1");
}

static tfvk_status require_texts(const json_t *record, const char *keys, tfvk_error *err)
{
    for (uint32_t i = 0; *choice_name(keys, i).text; i++)
        if (!json_is_string(json_at_path(record, choice_name(keys, i).text)))
            return FAIL_INPUT(err, "its '%s' is missing, or not a text", choice_name(keys, i).text);
    return TFVK_OK;
}

// In place, so the new text is no longer than the old.
static void replace(char *text, const char *old, const char *new)
{
    for (char *at = text; (at = strstr(at, old)); at += strlen(new)) {
        memmove(at + strlen(new), at + strlen(old), strlen(at + strlen(old)) + 1);
        for (size_t i = 0; new[i]; i++)
            at[i] = new[i];
    }
}

// WikiHow's texts have marks such as [header]. Takes over the text.
static json_t *without_marks(json_t *given)
{
    const bytes trimmed = bytes_trimmed(json_as_bytes(given));
    arena memory = {0};
    char *text = arena_format(&memory, "%.*s", BYTES_PRINTED(trimmed));
    json_t *plain = NULL;
    if (text && json_is_string(given)) {
        replace(text, " [title]", ". ");
        for (char *open = text; (open = strchr(open, '['));) {
            const char *close = open + strcspn(open, "]\n");
            if (*close == ']')
                memmove(open, close + 1, strlen(close + 1) + 1);
            else
                open++;
        }
        replace(text, "  ", " ");
        plain = json_text(text);
    }
    arena_free(&memory);
    json_decref(given);
    return plain ? plain : json_null();
}

static tfvk_status word_hellaswag(const json_t *record, json_t *out, tfvk_error *err)
{
    TRY(require_texts(record, "activity_label|ctx_a|ctx_b", err));
    char *start = strdup(json_text_at(record, "ctx_b"));
    if (!start)
        return FAIL_MEMORY(err);
    for (char *c = start; *c; c++)
        *c = (char)(c == start ? toupper((unsigned char)*c) : tolower((unsigned char)*c));
    json_object_set_new(
        out, "question",
        without_marks(json_sprintf("%s: %s %s", json_text_at(record, "activity_label"),
                                   json_text_at(record, "ctx_a"), start)));
    free(start);
    JSON_EACH (ending, json_object_get(record, "endings"))
        json_array_append_new(json_object_get(out, "choices"), without_marks(json_incref(ending)));
    json_object_set(out, "answer", json_object_get(record, "label"));
    return TFVK_OK;
}

static tfvk_status ask(const json_t *record, const char *key, json_t *out, tfvk_error *err)
{
    TRY(require_texts(record, key, err));
    json_object_set_new(
        out, "question",
        json_sprintf("Question: %s\nAnswer:", json_string_value(json_at_path(record, key))));
    return TFVK_OK;
}

static tfvk_status word_piqa(const json_t *record, json_t *out, tfvk_error *err)
{
    TRY(require_texts(record, "sol1|sol2", err));
    json_object_set_new(
        out, "choices",
        json_pack("[O, O]", json_object_get(record, "sol1"), json_object_get(record, "sol2")));
    json_object_set(out, "answer", json_object_get(record, "label"));
    return ask(record, "goal", out, err);
}

// Its authors list the choices, and Hugging Face's copy lists their texts and their labels.
static tfvk_status word_arc(const json_t *record, json_t *out, tfvk_error *err)
{
    const json_t *listed = json_at_path(record, "question.choices");
    JSON_EACH (each, listed ? listed : json_at_path(record, "choices.text")) {
        const json_t *name =
            listed ? json_object_get(each, "label")
                   : json_array_get(json_at_path(record, "choices.label"), each_index);
        json_array_append_new(json_object_get(out, "choices"),
                              listed ? json_pack("O?", json_object_get(each, "text"))
                                     : json_incref(each));
        if (name && json_equal(name, json_object_get(record, "answerKey")))
            json_object_set_new(out, "answer", json_count(each_index));
    }
    return json_object_get(out, "answer")
               ? ask(record, listed ? "question.stem" : "question", out, err)
               : FAIL_INPUT(err, "its answerKey is the label of no choice");
}

static tfvk_status word_plainly(const json_t *record, json_t *out, tfvk_error *err)
{
    TRY(require_texts(record, "question", err));
    json_object_set(out, "question", json_object_get(record, "question"));
    json_object_set(out, "answer", json_object_get(record, "answer"));
    json_array_extend(json_object_get(out, "choices"), json_object_get(record, "choices"));
    return TFVK_OK;
}

tfvk_status word_question(const json_t *record, const char *given_label, json_t **out,
                          tfvk_error *err)
{
    *out = json_pack("{s:[]}", "choices");
    TRY((json_object_get(record, "endings") ? word_hellaswag
         : json_object_get(record, "sol1")  ? word_piqa
         : json_at_path(record, "question.choices") || json_at_path(record, "choices.text")
             ? word_arc
             : word_plainly)(record, *out, err));
    const json_t *choices = json_object_get(*out, "choices"),
                 *answer = json_object_get(*out, "answer");
    if (json_array_size(choices) < 2 || json_array_size(choices) > MAX_CHOICES)
        return FAIL_INPUT(err, "a question has a list of 2 to %d choices", MAX_CHOICES);
    JSON_EACH (each, choices)
        if (!json_string_length(each))
            return FAIL_INPUT(err, "its choice %zu is empty, or not a text", each_index);
    if (!answer && !*given_label)
        return FAIL_INPUT(err,
                          "it has no answer; the answers of a published test are often withheld");
    int64_t index;
    const label typed = answer ? json_brief(answer) : text_format("%s", given_label);
    TRY_IN(
        parse_integer(json_is_real(answer) ? text_number(json_real_value(answer)).text : typed.text,
                      0, (int64_t)json_array_size(choices) - 1, &index, err),
        err, "its answer is the index of a choice, from 0");
    json_object_set_new(*out, "answer", json_integer(index));
    return TFVK_OK;
}
