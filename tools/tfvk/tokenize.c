#include "commands.h"
#include "io/encoding.h"
#include "output.h"
#include "text/tokenizer.h"

// Subword tokenizers see the text as it is, as their own libraries do. The others see it as
// training does.
static tfvk_status encode_file(const char *name, tokenizer *t, id_list *ids, tfvk_error *err)
{
    text_file file;
    tfvk_status status =
        text_file_open(strcmp(name, "-") ? name : "/dev/stdin", t->kind < BY_BPE, &file, err);
    if (status == TFVK_OK && (status = tokenizer_encode(t, file.text, ids, err)) != TFVK_OK)
        error_prefix(err, "%s", name);
    text_file_close(&file);
    return status;
}

static json_t *ids_result(const char *file, const tokenizer *t, const id_list *ids)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ids->count; i++)
        json_array_append_new(list, json_count(ids->items[i]));
    return json_pack("{s:o, s:i, s:o}", "file", json_text(file), "vocab", tokenizer_size(t), "ids",
                     list);
}

static tfvk_status tokenize(const arguments *args, tfvk_error *err)
{
    const char *name = argument_text(args, "tokenizer");
    tokenizer t;
    id_list ids = {0};
    json_t *results = json_array();
    tfvk_status status = tokenizer_open(name ? name : "byte", &t, err);
    for (size_t i = 0; i < args->operands.count && status == TFVK_OK; i++, ids.count = 0) {
        if ((status = encode_file(args->operands.items[i], &t, &ids, err)) != TFVK_OK)
            break;
        if (wants_json(args))
            json_array_append_new(results, ids_result(args->operands.items[i], &t, &ids));
        for (size_t at = 0; !wants_json(args) && at < ids.count; at++)
            printf("%u%c", ids.items[at], at + 1 < ids.count ? ' ' : '\n');
    }
    ids_free(&ids);
    tokenizer_free(&t);
    return finish_results(args, status, results, err);
}

static const flag tokenize_flags[] = {
    {"tokenizer", "NAME|PATH",
     "byte, char, word, a tokenizer.json, a vocab.json or a model's folder (byte)"},
    {0},
};

const command tokenize_command = {
    "tokenize",
    "Prints each file's token ids on a line; - is standard input",
    "tfvk tokenize --tokenizer gpt2/tokenizer.json input.txt",
    {{"Tokens", tokenize_flags}},
    tokenize,
    .operands = "FILE...",
};
