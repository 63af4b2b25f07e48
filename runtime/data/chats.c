// Chats: `messages`, ShareGPT's `conversations`, and Alpaca's instructions. A chat is kept as a
// pair whose source is its first token.
#include "data/data_file.h"

#define CHAT_FIELDS "messages|conversations|conversation"
// In a file of ids, this marks the first token of each chat.
#define STARTS_CHAT (UINT32_C(1) << 30)

static bool is_chat_field(const char *key, const json_t *value)
{
    return is_choice(text_lowered(key).text, CHAT_FIELDS) && json_is_array(value);
}

bool choose_chat_field(data_file *f, json_t *record)
{
    const column_choice *choice = &f->options->columns;
    const char *key, *found = choice->list && json_is_array(json_object_get(record, choice->list))
                                  ? choice->list
                                  : NULL;
    json_t *value;
    json_object_foreach (record, key, value)
        found = !found && !choice->list && is_chat_field(key, value) ? key : found;
    if (!found || choice->wants_label || choice->rules != AS_TODAY)
        return false;
    f->columns = (columns){.count = 1, .names = {text_format("%s", found)}};
    return f->has_chats = true;
}

void take_instructions_as_chats(data_file *f, const tokenizer *t)
{
    f->has_chats |= f->options->may_make_chats && has_chat_template(t) && f->columns.count > 1 &&
                    !f->columns.texts &&
                    !strcmp(text_lowered(f->columns.names[SOURCE].text).text, "instruction");
}

static tfvk_status add_row(corpus *c, size_t first, uint32_t line, tfvk_error *err)
{
    const pair p = {.first = first,
                    .source_length = 1,
                    .target_length = (uint32_t)(c->ids.count - first - 1),
                    .case_index = NO_TOKEN,
                    .line = line,
                    .answer_every = 1};
    for (size_t i = first + 1; i < c->ids.count; i++)
        if (!(c->ids.items[i] & UNASKED))
            return LIST_PUSH(&c->memory, c->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
    return FAIL_INPUT(err, "it has no turn of the assistant's to learn from");
}

// Takes over the chat.
static tfvk_status add_chat(const data_file *f, json_t *chat, uint32_t line, tokenizer *t,
                            corpus *into, tfvk_error *err)
{
    const size_t first = into->ids.count;
    const chat_format format = {
        .tokenizer = t, .renderer = f->options->renderer, .date = f->options->date};
    const tfvk_status status =
        chat ? chat_encode(&format, chat, &into->ids, err) : FAIL_MEMORY(err);
    json_decref(chat);
    TRY(status);
    return add_row(into, first, line, err);
}

static void put_system_first(json_t *messages, json_t *record)
{
    json_t *system = json_object_get(record, "system");
    if (json_string_length(system) &&
        strcmp(json_text_at(json_array_get(messages, 0), "role"), "system") != 0)
        json_array_insert_new(messages, 0,
                              json_pack("{s:s, s:O}", "role", "system", "content", system));
}

tfvk_status add_instruction(const data_file *f, bytes request, bytes reply, json_t *record,
                            uint32_t line, tokenizer *t, corpus *into, tfvk_error *err)
{
    json_t *messages = json_array(), *history = json_copy(json_object_get(record, "history"));
    history = json_is_array(history) ? history : json_array();
    json_array_append_new(history, json_pack("[o, o]", json_bytes(request), json_bytes(reply)));
    JSON_EACH (turn, history)
        for (size_t i = 0; i < 2; i++)
            json_array_append_new(messages,
                                  json_pack("{s:s, s:O?}", "role", i ? "assistant" : "user",
                                            "content", json_array_get(turn, i)));
    json_decref(history);
    put_system_first(messages, record);
    return add_chat(f, json_pack("{s:o}", "messages", messages), line, t, into, err);
}

// ShareGPT has other words for a message's fields, and for the roles.
static tfvk_status standardize(json_t *message, size_t number, tfvk_error *err)
{
    if (!json_object_get(message, "role") && json_object_get(message, "from")) {
        json_object_set(message, "role", json_object_get(message, "from"));
        json_object_set(message, "content", json_object_get(message, "value"));
    }
    const label role = text_lowered(json_text_at(message, "role"));
    const json_t *content = json_object_get(message, "content");
    if (!*role.text || !(json_is_string(content) || json_is_array(content) ||
                         json_object_get(message, "tool_calls")))
        return FAIL_INPUT(
            err, "message %zu needs a role and a content, or ShareGPT's from and value", number);
    const char *usual = is_choice(role.text, "human|user")                        ? "user"
                        : is_choice(role.text, "gpt|assistant|chatgpt|bot|model") ? "assistant"
                                                                                  : role.text;
    if (!is_choice(usual, "user|assistant|system|developer|tool|ipython|function"))
        return FAIL_INPUT(err, "message %zu has the role '%s'; use system, user, assistant or tool",
                          number, role.text);
    json_object_set_new(message, "role", json_text(usual));
    return TFVK_OK;
}

tfvk_status add_messages(const data_file *f, json_t *record, uint32_t line, tokenizer *t,
                         corpus *into, tfvk_error *err)
{
    json_t *messages = json_object_get(record, f->columns.names->text),
           *tools = json_object_get(record, "tools");
    if (!json_array_size(messages))
        return FAIL_INPUT(err, "its '%s' is not a list of messages", f->columns.names->text);
    JSON_EACH (message, messages)
        TRY(standardize(message, message_index + 1, err));
    put_system_first(messages, record);
    if (json_string_length(tools) &&
        json_object_set_new(record, "tools", json_loads(json_string_value(tools), 0, NULL)) != 0)
        return FAIL_INPUT(err, "its 'tools' is a text, and not JSON");
    json_object_set(record, "messages", messages);
    return add_chat(f, json_incref(record), line, t, into, err);
}

// ---- In a file of ids --------------------------------------------------------------------------

void mark_chats_for_file(corpus *c)
{
    LIST_EACH (p, c->pairs)
        c->ids.items[p->first] |= STARTS_CHAT;
}

tfvk_status read_chat_ids(data_file *f, corpus *into, tfvk_error *err)
{
    const uint64_t most = f->options->most_tokens;
    for (size_t i = 0, first = into->ids.count, line = 1; i < f->ids.count && !f->was_cut; i++) {
        TRY(ids_push(&into->ids, token_file_id(&f->ids, i) & ~STARTS_CHAT, err));
        if (i + 1 < f->ids.count && !(token_file_id(&f->ids, i + 1) & STARTS_CHAT))
            continue;
        TRY_IN(add_row(into, first, (uint32_t)line, err), err, "chat %zu", line);
        first = into->ids.count;
        line++;
        f->was_cut = most && first >= most;
    }
    return TFVK_OK;
}
