#include "fuzz/targets.h"

#include "io/encoding.h"
#include "model/checkpoint.h"
#include "report/report.h"
#include "spirv/interface.h"
#include "text/corpus.h"
#include "text/subwords.h"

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
    const importer *from;
    const tfvk_status status = config_parse(config, shipped_blocks(), &b, &from, err);
    blueprint_free(&b);
    json_decref(config);
    return status;
}

static tfvk_status use_tokenizer(json_t *source, bytes text, tfvk_error *err)
{
    tokenizer t;
    id_list ids = {0};
    tfvk_status status = tokenizer_parse(source, &t, err);
    if (status == TFVK_OK)
        status = tokenizer_encode(&t, text, &ids, err);
    for (size_t i = 0; status == TFVK_OK && i < ids.count; i++)
        if (ids.items[i] >= tokenizer_size(&t))
            abort();
    ids_free(&ids);
    tokenizer_free(&t);
    json_decref(source);
    return status;
}

// A line of JSON, then a text. If the line is not JSON, the text is also a vocab.txt.
static tfvk_status parse_tokenizer(bytes content, tfvk_error *err)
{
    json_t *source, *from_list;
    if (json_parse_object(take_until(&content, '\n'), &source, err) != TFVK_OK) {
        TRY(wordpiece_source(content, NULL, &source, err));
    } else if (!json_object_get(source, "model") && !json_object_get(source, "format")) {
        const tfvk_status status = bpe_source(source, take_until(&content, '|'), &from_list, err);
        json_decref(source);
        TRY(status);
        source = from_list;
    }
    return use_tokenizer(source, content, err);
}

static tfvk_status parse_pairs(bytes content, tfvk_error *err)
{
    tokenizer t;
    corpus all = {.name = "pairs"}, rest = {0};
    tfvk_status status = tokenizer_open(content.size % 2 ? "word" : "char", &t, err);
    if (status == TFVK_OK && (status = decode_text(&all.memory, &content, err)) == TFVK_OK &&
        (status = normalize_lines(&all.memory, &content, err)) == TFVK_OK &&
        (status = corpus_parse_pairs(content, &t, &all, err)) == TFVK_OK)
        status = corpus_hold_out(&all, &rest, err);
    corpus_free(&rest);
    corpus_free(&all);
    tokenizer_free(&t);
    return status;
}

static tfvk_status parse_block(bytes content, tfvk_error *err)
{
    const path text = path_format("%.*s", (int)content.size, (const char *)content.data);
    if (strchr(text.text, '/') || strstr(text.text, ".so"))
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
    FILE *nowhere = fopen("/dev/null", "we");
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
    {"block", parse_block},
    {"results", parse_results},
    {"spirv", parse_spirv},
    {0},
};
