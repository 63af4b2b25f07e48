#include "text/added.h"

#include "text/unicode.h"

#define EDGE(node, byte) ((bytes){(const uint8_t *)(uint32_t[]){node, byte}, 2 * sizeof(uint32_t)})

tfvk_status added_tokens_insert(added_tokens *set, bytes text, added_token token, tfvk_error *err)
{
    arena *memory = &set->edges.memory;
    uint32_t node = NO_TOKEN;
    ARRAY_EACH (byte, text.data, text.size) {
        TRY(vocabulary_learn(&set->edges, EDGE(node, *byte), &node, err));
        if (node == set->ending.count && !LIST_PUSH(memory, set->ending, 0))
            return FAIL_MEMORY(err);
    }
    if (node == NO_TOKEN)
        return TFVK_OK;
    set->starts[*text.data] = true;
    set->ending.items[node] = (uint32_t)set->tokens.count + 1;
    return LIST_PUSH(memory, set->tokens, token) ? TFVK_OK : FAIL_MEMORY(err);
}

void added_tokens_free(added_tokens *set)
{
    vocabulary_free(&set->edges);
}

// The longest that the text starts with, or NULL.
static const added_token *longest_at(const added_tokens *set, bytes text, size_t *size)
{
    const added_token *found = NULL;
    uint32_t node = NO_TOKEN;
    for (size_t i = 0; i < text.size; i++) {
        if ((node = vocabulary_find(&set->edges, EDGE(node, text.data[i]))) == NO_TOKEN)
            break;
        if (set->ending.items[node]) {
            found = &set->tokens.items[set->ending.items[node] - 1];
            *size = i + 1;
        }
    }
    return found;
}

static bool touches_a_word(bytes before, bytes after)
{
    return (before.size && is_word_character(take_last_character(&before))) ||
           (after.size && is_word_character(take_character(&after)));
}

static bytes without_spaces(bytes text, int32_t (*take)(bytes *))
{
    for (bytes less = text; less.size && is_white_space(take(&less));)
        text = less;
    return text;
}

tfvk_status split_at_added_tokens(const added_tokens *set, bytes text, place where,
                                  stage_runner *rest, id_list *ids, tfvk_error *err)
{
    size_t done = 0;
    for (size_t at = 0, size = 1; set->tokens.count && at < text.size; at += size) {
        size = 1;
        const added_token *token =
            set->starts[text.data[at]] ? longest_at(set, bytes_after(text, at), &size) : NULL;
        const bytes before = bytes_first(text, at), after = bytes_after(text, at + size);
        if (!token || token->id == NO_TOKEN ||
            (token->single_word && touches_a_word(before, after)))
            continue;
        const bytes plain = bytes_after(before, MIN(done, at));
        TRY(stages_run(rest, token->lstrip ? without_spaces(plain, take_last_character) : plain,
                       done ? FURTHER_ON : where, err));
        TRY(ids_push(ids, token->id, err));
        done = text.size - (token->rstrip ? without_spaces(after, take_character) : after).size;
    }
    return stages_run(rest, bytes_after(text, done), done ? FURTHER_ON : where, err);
}
