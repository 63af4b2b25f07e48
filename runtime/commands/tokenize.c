#include "commands/commands.h"
#include "io/encoding.h"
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

// In pieces, since a file may have a billion.
static void tell_ids(listener *l, const id_list *ids)
{
    char line[4096];
    for (size_t at = 0, used = 0; at < ids->count; at++) {
        const bool is_last = at + 1 == ids->count;
        used += (size_t)snprintf(line + used, sizeof line - used, "%u%c", ids->items[at],
                                 is_last ? '\n' : ' ');
        if (is_last || used + sizeof "4294967295 " > sizeof line) {
            tell(l, TFVK_EVENT_OUTPUT, (bytes){(const uint8_t *)line, used});
            used = 0;
        }
    }
}

static tfvk_status tokenize_files(request *req, tokenizer *t, id_list *ids, tfvk_error *err)
{
    const char *name = option_text(req, "tokenizer");
    TRY(tokenizer_open(name ? name : "byte", t, err));
    LIST_EACH (file, req->operands) {
        TRY(tell_progress(req->listener,
                          (double)(file - req->operands.items) / (double)req->operands.count,
                          "tokenizing", err));
        ids->count = 0;
        TRY(encode_file(*file, t, ids, err));
        if (req->as_text)
            tell_ids(req->listener, ids);
        else
            json_array_append_new(req->results, ids_result(*file, t, ids));
    }
    return TFVK_OK;
}

static tfvk_status tokenize(request *req, tfvk_error *err)
{
    tokenizer t;
    id_list ids = {0};
    const tfvk_status status = tokenize_files(req, &t, &ids, err);
    ids_free(&ids);
    tokenizer_free(&t);
    return status;
}

static const option tokenize_options[] = {
    {"tokenizer", "NAME|PATH",
     "byte, char, word, a tokenizer.json, a vocab.json or a model's folder (byte)"},
    {0},
};

const command tokenize_command = {
    .name = "tokenize",
    .summary = "Gives each file's token ids; - is standard input",
    .example = "tfvk tokenize --tokenizer gpt2/tokenizer.json input.txt",
    .groups = {{"Tokens", tokenize_options}},
    .run = tokenize,
    .operands = "FILE...",
};
