#include "text/chat.h"

#include "base/numbers.h"
#include "text/sources.h"

#include <stdlib.h>
#include <time.h>

enum { OPENS_TURN = 0xfe, CLOSES_TURN = 0xff, MAX_MESSAGES = 4096 };
#define PLACEHOLDER "tfvk0placeholder0"

label today(void)
{
    label date = {""};
    strftime(date.text, sizeof date.text, "%Y-%m-%d", localtime(&(time_t){time(NULL)}));
    return date;
}

// Of several, the one for tools if it is wanted, or else the default.
static json_t *template_of(const tokenizer *t, bool with_tools)
{
    json_t *given = json_object_get(tokenizer_config(t), "chat_template"),
           *chosen = json_is_string(given) ? given : NULL;
    JSON_EACH (named, given)
        if (!strcmp(json_text_at(named, "name"), "default")
                ? !chosen
                : with_tools && !strcmp(json_text_at(named, "name"), "tool_use"))
            chosen = json_object_get(named, "template");
    return chosen;
}

bool has_chat_template(const tokenizer *t)
{
    return template_of(t, false) != NULL;
}

static json_t *variables_of(const chat_format *format, json_t *chat, json_t *messages,
                            bool opens_turn)
{
    json_t *variables =
               json_pack("{s:O?, s:n}", "tools", json_object_get(chat, "tools"), "documents"),
           *value;
    const char *key;
    json_object_foreach (tokenizer_config(format->tokenizer), key, value)
        if (text_ends_with(key, "_token") && token_content(value).size)
            json_object_set_new(variables, key, json_bytes(token_content(value)));
    json_object_update(variables, json_object_get(chat, "chat_template_kwargs"));
    json_object_update_new(variables, json_pack("{s:o, s:b}", "messages", messages,
                                                "add_generation_prompt", opens_turn));
    return variables;
}

// Takes over `messages`, which stand in for the chat's own.
static tfvk_status render(const chat_format *format, json_t *chat, json_t *messages,
                          bool opens_turn, buffer *out, tfvk_error *err)
{
    json_t *template =
        template_of(format->tokenizer, json_array_size(json_object_get(chat, "tools")) > 0);
    json_t *request =
        json_pack("{s:O?, s:o, s:s}", "template", template, "variables",
                  variables_of(format, chat, messages, opens_turn), "date", format->date.text);
    char *asked = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    const char *text = NULL;
    size_t size = out->size = 0;
    *err = (tfvk_error){0};
    if (!template)
        error_set(err, TFVK_ERR_INPUT,
                  "chats are laid out by a chat template, and this tokenizer has none; give a chat "
                  "model, or its --tokenizer");
    else if (!format->renderer.render)
        error_set(err, TFVK_ERR_INPUT,
                  "a chat template needs Jinja2, and so the tfvk that pip installs. Use that one, "
                  "or give this one the .bin that its `tfvk tokenize --out` writes");
    else
        err->status =
            asked ? format->renderer.render(format->renderer.context, asked, &text, &size, err)
                  : FAIL_MEMORY(err);
    free(asked);
    TRY(err->status);
    return buffer_append(out, (bytes){(const uint8_t *)text, size}, err);
}

// ---- The assistant's turns ---------------------------------------------------------------------

typedef struct span {
    size_t start, end; // In bytes.
} span;

typedef struct encoding_chat {
    const chat_format *format;
    json_t *chat, *messages;
    buffer text, other;
    LIST(span) turns;
    id_list start_ids;
    arena memory;
} encoding_chat;

// Takes the marks of {% generation %} out, and notes their places if `e` is given.
static bool take_marks(buffer *text, encoding_chat *e)
{
    size_t kept = 0, start = 0;
    bool noted = true;
    ARRAY_EACH (byte, text->data, text->size) {
        start = *byte == OPENS_TURN ? kept : start;
        if (*byte == CLOSES_TURN && e)
            noted &= LIST_PUSH(&e->memory, e->turns, (span){start, kept});
        if (*byte < OPENS_TURN)
            text->data[kept++] = *byte;
    }
    text->size = kept;
    return noted;
}

tfvk_status chat_prompt(const chat_format *format, json_t *chat, buffer *text, tfvk_error *err)
{
    TRY(render(format, chat, json_incref(json_object_get(chat, "messages")), true, text, err));
    take_marks(text, NULL);
    return TFVK_OK;
}

// The first messages. The one at `replaced`, if it is among them, says only the placeholder.
static json_t *first_messages(const encoding_chat *e, size_t count, size_t replaced)
{
    json_t *some = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(some, i == replaced ? json_pack("{s:s, s:s}", "role", "assistant",
                                                              "content", PLACEHOLDER)
                                                  : json_incref(json_array_get(e->messages, i)));
    return some;
}

// How many bytes the template writes before and after the placeholder.
static tfvk_status measure_around(encoding_chat *e, size_t count, size_t index, span *out,
                                  tfvk_error *err)
{
    TRY(render(e->format, e->chat, first_messages(e, count, index), false, &e->other, err));
    for (size_t at = 0; at < e->other.size; at++) {
        *out = (span){.start = at, .end = e->other.size - at - strlen(PLACEHOLDER)};
        if (bytes_start_with(bytes_after(buffer_bytes(&e->other), at), bytes_of(PLACEHOLDER)))
            return TFVK_OK;
    }
    return FAIL_INPUT(err, "the chat template leaves the assistant's words out");
}

// A turn is what the template adds to the prompt for it. Some templates write a turn in another way
// once others follow, and then a placeholder shows where it lies.
static tfvk_status find_turn(encoding_chat *e, size_t index, span *turn, tfvk_error *err)
{
    const bytes whole = buffer_bytes(&e->text);
    const size_t count = json_array_size(e->messages);
    span in_whole = {0}, as_last = {0};
    TRY(index ? render(e->format, e->chat, first_messages(e, index, count), true, &e->other, err)
              : TFVK_OK);
    const bool has_start = index && bytes_start_with(whole, buffer_bytes(&e->other));
    turn->start = e->other.size;
    TRY(render(e->format, e->chat, first_messages(e, index + 1, count), false, &e->other, err));
    const bool has_end = bytes_start_with(whole, buffer_bytes(&e->other));
    turn->end = e->other.size;
    TRY(has_start && has_end ? TFVK_OK : measure_around(e, count, index, &in_whole, err));
    TRY(has_end ? TFVK_OK : measure_around(e, index + 1, index, &as_last, err));
    turn->start = has_start ? turn->start : in_whole.start;
    turn->end = has_end ? turn->end : whole.size - in_whole.end + as_last.end;
    return turn->start <= turn->end && turn->end <= whole.size
               ? TFVK_OK
               : FAIL_INPUT(err, "it is not clear where the chat template puts message %zu",
                            index + 1);
}

static tfvk_status find_turns(encoding_chat *e, tfvk_error *err)
{
    TRY(render(e->format, e->chat, json_incref(e->messages), false, &e->text, err));
    if (!take_marks(&e->text, e))
        return FAIL_MEMORY(err);
    const size_t marked = e->turns.count;
    size_t replies = 0;
    JSON_EACH (message, e->messages) {
        if (strcmp(json_text_at(message, "role"), "assistant") != 0)
            continue;
        span turn;
        TRY(marked ? TFVK_OK : find_turn(e, message_index, &turn, err));
        if (!marked && !LIST_PUSH(&e->memory, e->turns, turn))
            return FAIL_MEMORY(err);
        if (replies < e->turns.count &&
            json_number_at(message, "weight") == 0) // As OpenAI's files say it.
            e->turns.items[replies] = (span){0};
        replies++;
    }
    return TFVK_OK;
}

// The tokens that lie wholly before a place in the text; or with `begun`, those that start before
// it.
static tfvk_status count_tokens(encoding_chat *e, const uint32_t *ids, size_t count, size_t place,
                                bool begun, size_t *out, tfvk_error *err)
{
    id_list *start = &e->start_ids;
    start->count = *out = 0;
    TRY(tokenizer_encode(e->format->tokenizer, bytes_first(buffer_bytes(&e->text), place), start,
                         err));
    while (*out < MIN(count, start->count) && (ids[*out] & ~UNASKED) == start->items[*out])
        ++*out;
    *out += begun && *out < MIN(count, start->count);
    return TFVK_OK;
}

static tfvk_status encode(encoding_chat *e, id_list *ids, tfvk_error *err)
{
    const size_t first = ids->count;
    if (json_array_size(e->messages) > MAX_MESSAGES)
        return FAIL_INPUT(err, "it has more than %d messages", MAX_MESSAGES);
    TRY(find_turns(e, err));
    TRY(tokenizer_encode(e->format->tokenizer, buffer_bytes(&e->text), ids, err));
    for (size_t i = first; i < ids->count; i++)
        ids->items[i] |= UNASKED;
    LIST_EACH (turn, e->turns) {
        size_t start, end;
        TRY(count_tokens(e, ids->items + first, ids->count - first, turn->start, false, &start,
                         err));
        TRY(count_tokens(e, ids->items + first, ids->count - first, turn->end, true, &end, err));
        for (size_t i = MAX(start, 1); i < end; i++)
            ids->items[first + i] &= ~UNASKED;
    }
    return TFVK_OK;
}

tfvk_status chat_encode(const chat_format *format, json_t *chat, id_list *ids, tfvk_error *err)
{
    encoding_chat e = {
        .format = format, .chat = chat, .messages = json_object_get(chat, "messages")};
    const tfvk_status status = encode(&e, ids, err);
    buffer_free(&e.text);
    buffer_free(&e.other);
    ids_free(&e.start_ids);
    arena_free(&e.memory);
    return status;
}
