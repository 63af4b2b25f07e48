#include "commands/commands.h"
#include "generate/conversation.h"
#include "job/saved_model.h"

static json_t *generated_json(const device_job *job, const char *prompt, const generated *made)
{
    json_t *ids = json_array(),
           *result = workload_json(job->models->list.items, &job->device->target);
    for (size_t i = 0; i < made->ids.count; i++)
        json_array_append_new(ids, json_count(made->ids.items[i]));
    const bytes text = buffer_bytes(&made->text.bytes);
    json_object_update_new(result,
                           json_pack("{s:i, s:o, s:o, s:o, s:o}", "batch", 1, "prompt",
                                     json_text(prompt), "text", json_bytes(text), "ids", ids,
                                     "tokens_per_second", json_number(made->tokens_per_second)));
    return result;
}

static tfvk_status parse_sampling(const request *req, asked_sampling *how, tfvk_error *err)
{
    uint64_t top_k = 0;
    TRY(option_integer(req, "top-k", 0, INT32_MAX, &top_k, err));
    *how = (asked_sampling){.temperature = MODELS_OWN,
                            .top_k = option_text(req, "top-k") ? (double)top_k : MODELS_OWN,
                            .top_p = MODELS_OWN,
                            .repetition_penalty = MODELS_OWN};
    TRY(option_number(req, "temperature", 0, MAX_TEMPERATURE, &how->temperature, err));
    TRY(option_number(req, "top-p", 0, 1, &how->top_p, err));
    return option_number(req, "repetition-penalty", MIN_PENALTY, MAX_PENALTY,
                         &how->repetition_penalty, err);
}

enum { MAX_SAID = 1 << 16, USUAL_REPLY_TOKENS = 512 };

static tfvk_status take_turn(const request *req, device_job *job, model *m, json_t *chat,
                             const char *said, tfvk_error *err)
{
    generated reply;
    const tfvk_status status = converse(m, req->renderer, *(const generate_options *)job->context,
                                        chat, bytes_of(said), &reply, err);
    if (status == TFVK_OK)
        json_array_append_new(job->results, generated_json(job, said, &reply));
    generated_free(&reply);
    return status;
}

// The user's turns are the prompt, or else the lines of standard input.
static tfvk_status take_turns(const request *req, device_job *job, model *m, json_t *chat,
                              tfvk_error *err)
{
    if (option_text(req, "system"))
        add_message(chat, "system", bytes_of(option_text(req, "system")));
    if (option_text(req, "prompt"))
        return take_turn(req, job, m, chat, option_text(req, "prompt"), err);
    char *line = ARENA_NEW(&job->memory, char, MAX_SAID + 2);
    tell_note(req->listener, "type a line for each of your turns, and end the input to stop");
    while (line && fgets(line, MAX_SAID + 2, stdin)) {
        if (strcspn(line, "\n") > MAX_SAID)
            return FAIL_INPUT(err, "a line is longer than %s", text_bytes(MAX_SAID).text);
        line[strcspn(line, "\r\n")] = '\0';
        if (!*line)
            continue;
        TRY(take_turn(req, job, m, chat, line, err));
        tell_event(req->listener, TFVK_EVENT_OUTPUT, bytes_of("\n"));
    }
    return line ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status speak(const request *req, device_job *job, model *m, tfvk_error *err)
{
    const generate_options *options = job->context;
    generated made = {0};
    json_t *chat = option_text(req, "chat") ? json_pack("{s:[]}", "messages") : NULL;
    const tfvk_status status =
        chat ? take_turns(req, job, m, chat, err) : generate(m, options, &made, err);
    if (status == TFVK_OK && !chat)
        json_array_append_new(job->results, generated_json(job, options->prompt, &made));
    generated_free(&made);
    json_decref(chat);
    return status;
}

static tfvk_status generate_on(const request *req, device_job *job, tfvk_error *err)
{
    generate_options *options = job->context;
    const model_spec *s = job->models->list.items;
    options->length = s->blueprint->settings.context;
    asked_sampling asked;
    TRY(parse_sampling(req, &asked, err));
    TRY(generation_sampling(s->saved->generation, asked, req->listener, &options->sampling, err));
    model m;
    // The prompt adds to this, once the model's tokenizer has read it.
    const batch_shape least = {.rows = 1,
                               .length = (uint32_t)MIN(options->max_tokens, options->length),
                               .source_length = s->blueprint->settings.task == TFVK_TASK_SEQ2SEQ};
    tfvk_status status = saved_model_create(req, job, &least, &m, err);
    if (status == TFVK_OK)
        status = speak(req, job, &m, err);
    model_destroy(&m);
    return status;
}

static tfvk_status continue_prompt(request *req, tfvk_error *err)
{
    const char *prompt = option_text(req, "prompt");
    generate_options o = {
        .prompt = prompt ? prompt : "",
        .pairs = option_text(req, "pairs") != NULL,
        .echo = true,
        .max_tokens = option_text(req, "chat") ? USUAL_REPLY_TOKENS : USUAL_MAX_TOKENS,

        .listener = req->listener,
    };
    TRY(require_model(req, err));
    TRY(refuse_together(req, "chat", "pairs", err));
    if (option_text(req, "system") && !option_text(req, "chat"))
        return FAIL_INPUT(err, "--system needs --chat");
    TRY(option_integer(req, "max-tokens", 1, INT32_MAX, &o.max_tokens, err));
    TRY(parse_sampling(req, &(asked_sampling){0}, err));
    TRY(option_integer(req, "seed", 0, INT64_MAX, &o.seed, err));
    return on_one_device(req, &(device_task){.work = generate_on, .context = &o}, err);
}

static const option text_options[] = {
    {"prompt", "TEXT", "what to continue; for a model of pairs, the source"},
    {"chat", NULL, "reply to the prompt, or else hold a conversation on standard input"},
    {"system", "TEXT", "the chat's system message"},
    {"max-tokens", "N", "(100; in each reply of a chat, 512)"},
    {"temperature", "X", "0 is greedy (the model's, or 1)"},
    {"top-k", "N", "draw from the N likeliest (the model's; for Hugging Face's, 50; or all)"},
    {"top-p", "X", "draw from the fewest that hold this much probability (the model's, or 1)"},
    {"repetition-penalty", "X",
     "above 1, tokens that have occurred get less likely (the model's, or 1)"},
    {"seed", "N", "(0)"},
    {"pairs", NULL, "the prompt is a source, so print only its target"},
    {0},
};

const command generate_command = {
    .name = "generate",
    .summary = "Continues a prompt, a token at a time",
    .example = "tfvk generate --model run/best --prompt 'ROMEO:' --temperature 0.8",
    .groups = {{"Text", text_options}, {"Model", checkpoint_options}, {"Device", device_options}},
    .run = continue_prompt,
};
