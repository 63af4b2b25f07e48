#include "torch/modeling.h"

#include "base/native.h"
#include "blocks/settings.h"
#include "compiler/codegen/templates.h"
#include "torch/listing.h"

#include <ctype.h>
#include <string.h>

#define BETWEEN_DEFINITIONS "\n\n\n"

// What every torch.nn.Module has already.
#define MODULES_OWN                                                                                \
    "_*|T_destination|add_module|apply|bfloat16|buffers|call_super_init|children|compile|cpu|"     \
    "cuda|double|dump_patches|eval|extra_repr|float|forward|get_*|half|ipu|load_state_dict|"       \
    "modules|mtia|named_*|parameters|register_*|requires_grad_|set_*|share_memory|state_dict|to|"  \
    "to_empty|train|training|type|xpu|zero_grad"

static const char *const heads[] = {[TFVK_TASK_CAUSAL] = "CausalLM",
                                    [TFVK_TASK_MASKED] = "MaskedLM",
                                    [TFVK_TASK_SEQ2SEQ] = "Seq2SeqLM",
                                    [TFVK_TASK_CLASSIFY] = "SequenceClassification"};

label modeling_module(const blueprint *b)
{
    label name = text_format("modeling_%s", b->block.plugin->block.name);
    for (char *dash; (dash = strchr(name.text, '-'));)
        *dash = '_';
    return name;
}

// ---- The code ----------------------------------------------------------------------------------

// Layers that make the same calls share a function.
static void write_layers(transcript *t, const char *prelude, FILE *out)
{
    tfvk_rec *rec = &t->recorder.rec;
    name_list bodies = {0}, names = {0};
    const char *steps = "";
    LIST_EACH (f, t->functions) {
        const char *body = list_statements(t, f, prelude);
        size_t known = 0, of_its_kind = 1;
        for (; known < bodies.count && strcmp(bodies.items[known], body) != 0; known++)
            of_its_kind += !strncmp(names.items[known], f->kind, strlen(f->kind));
        const char *name = known < names.count ? names.items[known]
                           : of_its_kind > 1   ? spell(rec, "%s_%zu", f->kind, of_its_kind)
                                               : f->kind;
        if (known == bodies.count) {
            GRAPH_PUSH(&t->graph, bodies, body);
            GRAPH_PUSH(&t->graph, names, name);
            fprintf(out, "\n\ndef %s(run: \"Run\", p: \"Weights\", x: Tensor) -> Tensor:\n%s", name,
                    body);
        }
        steps = spell(rec, "%s    (\"%s:%s\", %s),\n", steps,
                      strcmp(f->kind, "logits") ? "layer" : "logits", f->prefix, name);
    }
    fprintf(out,
            "\n\n# Where each function runs, and how the names of its parameters start.\nSTEPS = "
            "[\n%s]\n",
            steps);
}

static void write_twins(const transcript *t, FILE *out)
{
    LIST_EACH (twin, t->twins) {
        fprintf(out, "\n\ndef twin_%td(run: \"Run\", *inputs: Tensor) -> Tensor:\n",
                twin - t->twins.items + 1);
        for (const char *line = *twin; *line; line += *line == '\n') {
            const int length = (int)strcspn(line, "\n");
            fprintf(out, "%s%.*s\n", length ? "    " : "", length, line);
            line += length;
        }
        fputs("\n    return forward(*inputs)\n", out);
    }
}

typedef struct definition {
    const char *name, *text;
    bool is_needed;
} definition;

typedef LIST(definition) definitions;

// NOLINTNEXTLINE(misc-no-recursion): once for each definition
static void mark_needed(const definitions *all, const char *code)
{
    LIST_EACH (each, *all) {
        if (each->is_needed ||
            !(strstr(code, text_format("=%s", each->name).text) ||
              (*each->name < 'a' ? has_word(code, each->name)
                                 : has_word(code, each->name) &&
                                       strstr(code, text_format("%s(", each->name).text))))
            continue;
        each->is_needed = true;
        mark_needed(all, each->text);
    }
}

static void write_definitions(transcript *t, const char *prelude, const char *code, FILE *out)
{
    tfvk_rec *rec = &t->recorder.rec;
    definitions all = {0};
    for (const char *at = strstr(prelude, BETWEEN_DEFINITIONS), *next; at; at = next) {
        at += strlen(BETWEEN_DEFINITIONS);
        next = strstr(at, BETWEEN_DEFINITIONS);
        const char *name = at + strcspn(at, " ") + 1;
        GRAPH_PUSH(
            &t->graph, all,
            (definition){.name = spell(rec, "%.*s", (int)strcspn(name, "(:"), name),
                         .text = spell(rec, "%.*s", (int)(next ? next - at + 1 : INT32_MAX), at)});
    }
    mark_needed(&all, code);
    mark_needed(&all, spell(rec, "TfvkFor%s", heads[t->recorder.settings->task]));
    LIST_EACH (each, all)
        if (each->is_needed)
            fprintf(out, "\n\n%s", each->text);
}

static tfvk_status write_code(transcript *t, char **text, tfvk_error *err)
{
    const char *prelude = template_named("prelude.py"), *imports = strstr(prelude, "import math");
    memory_file code;
    if (!open_memory_file(&code))
        return FAIL_MEMORY(err);
    fprintf(code.file,
            "\"\"\"The block %s, which tfvk has exported. It needs only PyTorch and "
            "transformers.\"\"\"\n\n%.*s",
            t->recorder.block->plugin->block.name, (int)(strstr(imports, "\nSTEPS") - imports),
            imports);
    write_layers(t, prelude, code.file);
    write_twins(t, code.file);
    char *layers;
    TRY(memory_file_finish(&code, TFVK_OK, &layers, err));
    tfvk_status status = open_memory_file(&code) ? TFVK_OK : FAIL_MEMORY(err);
    if (status == TFVK_OK) {
        fputs(layers, code.file);
        write_definitions(t, prelude, layers, code.file);
        status = graph_status(&t->graph, err);
    }
    free(layers);
    return memory_file_finish(&code, status, text, err);
}

// ---- The config --------------------------------------------------------------------------------

static bool is_plain(const char *name)
{
    while (isalnum((unsigned char)*name) || (*name && strchr("._-", *name)))
        name++;
    return !*name;
}

// A name is a path of modules in PyTorch, unless it cannot be one.
static json_t *key_of(const blueprint *b, const parameter *p)
{
    const size_t length = strlen(p->name);
    bool fits = is_plain(p->name);
    for (const char *part = p->name; part; part = strchr(part, '.') ? strchr(part, '.') + 1 : NULL)
        fits &= strcspn(part, ".") &&
                !text_matches(text_format("%.*s", (int)strcspn(part, "."), part).text, MODULES_OWN);
    LIST_EACH (other, b->parameters)
        fits &= strncmp(other->name, p->name, length) != 0 || other->name[length] != '.';
    return fits ? json_sprintf("model.%s", p->name)
                : json_sprintf("renamed.%u", (unsigned)(p - b->parameters.items));
}

static json_t *parameter_json(const blueprint *b, const parameter *p)
{
    json_t *shape = json_array(), *runs = json_array();
    ARRAY_EACH (size, p->shape.dims, p->shape.rank)
        json_array_append_new(shape, json_count(*size));
    uint32_t left = *p->shape.dims;
    for (const tfvk_init *init = p->init; left && init < p->init + TFVK_MAX_INITS; init++) {
        const uint32_t rows = init->rows ? init->rows : left;
        json_array_append_new(runs, json_pack("[i, f, f]", rows, init->mean, init->std));
        left -= rows;
    }
    return json_pack("{s:o, s:o, s:o, s:b, s:b, s:f}", "key", key_of(b, p), "shape", shape, "init",
                     runs, "frozen", p->frozen, "decays", p->decays, "lr_scale", p->lr_scale);
}

static json_t *config_of(const blueprint *b, uint32_t least_length)
{
    const tfvk_settings *s = &b->settings;
    json_t *settings = json_object(), *parameters = json_object();
    ARRAY_EACH (each, all_settings, SETTING_COUNT)
        json_object_set_new(settings, each->name, setting_json(each, s));
    LIST_EACH (p, b->parameters)
        json_object_set_new(parameters, p->name, parameter_json(b, p));
    const label module = modeling_module(b);
    return json_pack("{s:s, s:[s+], s:{s:s+, s+:s++}, s:i, s:i, s:i, s:i, s:b, s:b, s:i, s:o, s:o}",
                     "model_type", "tfvk", "architectures", "TfvkFor", heads[s->task], "auto_map",
                     "AutoConfig", module.text, ".TfvkConfig", "AutoModelFor", heads[s->task],
                     module.text, ".TfvkFor", heads[s->task], "vocab_size", s->vocab, "hidden_size",
                     s->d_model, "num_hidden_layers", s->layers, "max_position_embeddings",
                     s->context, "is_encoder_decoder", s->task == TFVK_TASK_SEQ2SEQ, "use_cache",
                     false, "least_length", least_length, "settings", settings, "parameters",
                     parameters);
}

tfvk_status write_modeling(const blueprint *b, char **text, json_t **config, tfvk_error *err)
{
    transcript t = {0};
    uint32_t least_length;
    tfvk_status status = transcribe_for_any_size(b, &t, &least_length, err);
    if (status == TFVK_OK)
        status = write_code(&t, text, err);
    graph_free(&t.graph);
    TRY(status);
    return (*config = config_of(b, least_length)) ? TFVK_OK : FAIL_MEMORY(err);
}
