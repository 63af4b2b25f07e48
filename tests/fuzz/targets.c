#include "fuzz/targets.h"

#include "base/folder.h"
#include "checkpoint/checkpoint.h"
#include "compiler/codegen/spirv.h"
#include "data/data_file.h"
#include "data/quiz.h"
#include "data/tasks/published.h"
#include "io/encoding.h"
#include "report/report.h"
#include "support/test.h"
#include "text/sources.h"

#include <stdlib.h>

static catalog *shipped_blocks(void)
{
    static catalog blocks;
    tfvk_error ignored;
    if (!blocks.plugins.count)
        catalog_scan_usual_places(&blocks, &ignored);
    return &blocks;
}

static tfvk_status parse_safetensors(bytes content, tfvk_error *err)
{
    safetensors set;
    const tfvk_status status = safetensors_parse(content, &set, err);
    for (size_t i = 0; status == TFVK_OK && i < set.tensors.count; i++) {
        void *values = calloc(set.tensors.items[i].count + 1, sizeof(float));
        stored_floats(&set.tensors.items[i], values, err);
        stored_ids(&set.tensors.items[i], (id_range){0, 1000}, values, err);
        free(values);
    }
    safetensors_close(&set);
    return status;
}

static tfvk_status parse_config(bytes content, tfvk_error *err)
{
    json_t *config;
    TRY(json_parse_object(content, &config, err));
    blueprint b;
    const tfvk_family *from;
    const tfvk_status status = config_parse(config, shipped_blocks(), NULL, &b, &from, err);
    blueprint_free(&b);
    json_decref(config);
    return status;
}

static tfvk_status use_tokenizer(json_t *source, bytes text, tfvk_error *err)
{
    tokenizer t;
    id_list ids = {0};
    tfvk_status status = tokenizer_parse(source, json_object_get(source, "config"), &t, err);
    if (status == TFVK_OK)
        status = tokenizer_encode(&t, text, &ids, err);
    growing_text decoded = {0};
    for (size_t i = 0; status == TFVK_OK && i < ids.count; i++) {
        if (ids.items[i] >= tokenizer_size(&t))
            abort();
        status = tokenizer_decode(&t, ids.items[i], &decoded, err);
    }
    buffer_free(&decoded.bytes);
    ids_free(&ids);
    tokenizer_free(&t);
    json_decref(source);
    return status;
}

// A line of JSON, then a text. If the line is not JSON, the text is also a vocab.txt.
static tfvk_status parse_tokenizer(bytes content, tfvk_error *err)
{
    json_t *source, *from_list;
    if (json_parse_with_zeros(take_until(&content, '\n'), &source, err) != TFVK_OK) {
        TRY(check_utf8((text_part){.text = content}, err));
        TRY(wordpiece_source(content, NULL, &source, err));
    } else if (!json_object_get(source, "model") && !json_object_get(source, "format")) {
        const tfvk_status status =
            bpe_source(source, take_until(&content, '|'), NULL, &from_list, err);
        json_decref(source);
        TRY(status);
        source = from_list;
    }
    return use_tokenizer(source, content, err);
}

static tfvk_status read_data(const char *name, const reading_options *options, tokenizer *t,
                             tfvk_error *err)
{
    data_file f;
    corpus all = {.name = "data"}, rest = {0};
    tfvk_status status = data_file_open(name, options, &f, err);
    if (status == TFVK_OK)
        take_instructions_as_chats(&f, t);
    if (status == TFVK_OK && (status = data_file_read(&f, t, &all, err)) == TFVK_OK &&
        (status = corpus_hold_out(&all, SIZE_MAX, AS_TODAY, &rest, err)) == TFVK_OK) {
        *err = data_file_description(&f);
        status = corpus_survey(&rest, MAX_TOKENS, &(uint32_t){0}, err);
    }
    data_file_close(&f);
    corpus_free(&rest);
    corpus_free(&all);
    return status;
}

// file_write would wait for the disk.
static path write_quickly(const char *name, bytes content)
{
    const path file = scratch_file(name);
    FILE *stream = open_to_write(file.text, false);
    if (!stream || fwrite(content.data, 1, content.size, stream) != content.size || fclose(stream))
        abort();
    return file;
}

static tfvk_status parse_data(bytes content, reading_options options, tfvk_error *err)
{
    tokenizer t;
    tfvk_status status = tokenizer_open(content.size % 2 ? "word" : "char", &t, err);
    if (status == TFVK_OK)
        status = read_data(write_quickly("data", content).text, &options, &t, err);
    tokenizer_free(&t);
    return status;
}

static tfvk_status parse_labelled(bytes content, tfvk_error *err)
{
    const bool is_json = content.size && content.data[0] == '{';
    return parse_data(content,
                      (reading_options){.format = is_json ? DATA_JSONL : DATA_TSV,
                                        .columns = {.wants_label = true,
                                                    .may_lack_label = content.size % 3 == 0}},
                      err);
}

static tfvk_status free_tables(pair_tables *tables, tfvk_status status)
{
    for (split which = 0; which < SPLIT_COUNT; which++)
        buffer_free(&tables->of[which]);
    return status;
}

static tfvk_status parse_text_to_sql(bytes content, tfvk_error *err)
{
    pair_tables tables = {0};
    return free_tables(&tables, read_text_to_sql(write_quickly("task.json", content).text,
                                                 content.size % 2, &tables, err));
}

static tfvk_status parse_grammar(bytes content, tfvk_error *err)
{
    static const char *const held_out[] = {"task.dev", "task.test", "task.gen"};
    ARRAY_EACH (name, held_out, COUNT_OF(held_out))
        write_quickly(*name, bytes_of("the owl saw the owl . decl\tthe owl saw the owl .\n"));
    pair_tables tables = {0};
    return free_tables(&tables,
                       draw_passivization(write_quickly("task.gr", content).text, 4, &tables, err));
}

static tfvk_status parse_pairs(bytes content, tfvk_error *err)
{
    return parse_data(content, (reading_options){.format = DATA_TSV}, err);
}

static tfvk_status parse_csv(bytes content, tfvk_error *err)
{
    return parse_data(content, (reading_options){.format = DATA_CSV}, err);
}

static tfvk_status parse_jsonl(bytes content, tfvk_error *err)
{
    return parse_data(content, (reading_options){.format = DATA_JSONL}, err);
}

static tfvk_status parse_ids(bytes content, tfvk_error *err)
{
    return parse_data(content, (reading_options){.format = DATA_IDS}, err);
}

static tfvk_status parse_questions(bytes content, tfvk_error *err)
{
    const path file = write_quickly("questions.jsonl", content);
    tokenizer t;
    quiz q = {0};
    tfvk_status status = tokenizer_open("byte", &t, err);
    if (status == TFVK_OK)
        status = holds_questions(file.text)
                     ? quiz_open(file.text, &t, &(tfvk_settings){.vocab = 256}, 32, &q, err)
                     : FAIL_INPUT(err, "it holds no questions");
    dataset_free(&q.rows);
    tokenizer_free(&t);
    return status;
}

// Stands in for a template: each message's role and content. A content may have the marks of a
// turn.
static tfvk_status render_plainly(void *context, const char *request, const char **text,
                                  size_t *size, tfvk_error *err)
{
    buffer *out = context;
    json_t *asked = json_loads(request, JSON_ALLOW_NUL, NULL);
    out->size = 0;
    JSON_EACH (message, json_at_path(asked, "variables.messages")) {
        buffer_append(out, bytes_of(json_text_at(message, "role")), err);
        buffer_append(out, bytes_of(json_text_at(message, "content")), err);
    }
    if (json_switch_at(json_object_get(asked, "variables"), "add_generation_prompt", false))
        buffer_append(out, bytes_of("assistant"), err);
    ARRAY_EACH (byte, out->data, out->size)
        *byte = *byte == '<' ? 0xfe : *byte == '>' ? 0xff : *byte;
    json_decref(asked);
    *text = (const char *)buffer_bytes(out).data;
    *size = out->size;
    return TFVK_OK;
}

static tfvk_status parse_chats(bytes content, tfvk_error *err)
{
    json_t *source =
        json_loads("{\"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": 0, \"s\": 1, \"as\": 2}, "
                   "\"merges\": [\"a s\"]}, \"config\": {\"chat_template\": \"\"}}",
                   0, NULL);
    tokenizer t;
    buffer rendered = {0};
    const reading_options options = {.format = DATA_JSONL,
                                     .renderer = {.render = render_plainly, .context = &rendered},
                                     .may_make_chats = true};
    tfvk_status status = tokenizer_parse(source, json_object_get(source, "config"), &t, err);
    if (status == TFVK_OK)
        status = read_data(write_quickly("data", content).text, &options, &t, err);
    buffer_free(&rendered);
    tokenizer_free(&t);
    json_decref(source);
    return status;
}

// A line with peft's config, and then its tensors.
static tfvk_status parse_adapter(bytes content, tfvk_error *err)
{
    TRY(folder_create(scratch_file("adapter").text, err));
    write_quickly("adapter/adapter_config.json", take_until(&content, '\n'));
    write_quickly("adapter/adapter_model.safetensors", content);
    const path folder = scratch_file("adapter"), base = built_file("tests/parity/families/qwen3");
    checkpoint saved;
    tfvk_status status =
        checkpoint_open_config((checkpoint_source){.folder = folder.text, .base = base.text},
                               shipped_blocks(), NULL, &saved, err);
    if (status == TFVK_OK)
        status = checkpoint_open_tensors(&saved, NULL, err);
    checkpoint_close(&saved);
    return status;
}

static tfvk_status parse_block(bytes content, tfvk_error *err)
{
    const path text = path_format("%.*s", (int)content.size, (const char *)content.data);
    if (strpbrk(text.text, PATH_SEPARATORS) || strstr(text.text, LIBRARY_SUFFIX))
        return FAIL_INPUT(err, "a fuzzer must load no code");
    settings_draft draft;
    block_spec spec;
    tfvk_settings settings;
    blueprint b;
    TRY(settings_preset("check", &draft, err));
    TRY(block_spec_parse(shipped_blocks(), text.text, &spec, &draft, err));
    TRY(settings_finish(&draft, &settings, err));
    const tfvk_status status = blueprint_make(&spec, &settings, true, &b, err);
    blueprint_free(&b);
    return status;
}

static tfvk_status parse_results(bytes content, tfvk_error *err)
{
    findings all = {0};
    const tfvk_status status = findings_parse(&all, content, err);
    FILE *nowhere = open_to_write(NULL_DEVICE, false);
    for (page_format format = AS_TEXT; nowhere && status == TFVK_OK && format <= AS_SVG; format++)
        report_write(&all, format, nowhere, err);
    if (nowhere)
        fclose(nowhere);
    findings_free(&all);
    return status;
}

static tfvk_status parse_spirv(bytes content, tfvk_error *err)
{
    uint32_t *words = malloc(content.size ? content.size : 1);
    spirv_interface found;
    const tfvk_status status =
        words ? spirv_read(memcpy(words, content.data, content.size), content.size, &found, err)
              : FAIL_MEMORY(err);
    free(words);
    return status;
}

const fuzz_target fuzz_targets[] = {
    {"safetensors", parse_safetensors},
    {"config", parse_config},
    {"tokenizer", parse_tokenizer},
    {"pairs", parse_pairs},
    {"csv", parse_csv},
    {"jsonl", parse_jsonl},
    {"ids", parse_ids},
    {"labelled", parse_labelled},
    {"text-to-sql", parse_text_to_sql},
    {"grammar", parse_grammar},
    {"questions", parse_questions},
    {"chats", parse_chats},
    {"adapter", parse_adapter},
    {"block", parse_block},
    {"results", parse_results},
    {"spirv", parse_spirv},
    {0},
};
