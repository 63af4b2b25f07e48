#include "model/checkpoint.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

// Where a parameter's values lie in a file.
typedef struct origin {
    const stored_tensor *pieces[MAX_PIECES];
    uint32_t count;
    bool transposed;
    path wanted; // The name that was looked for last.
} origin;

stored_tensor stored_like(const char *name, tfvk_shape shape)
{
    stored_tensor t = {.name = name, .rank = shape.rank};
    for (uint32_t i = 0; i < shape.rank; i++)
        t.dims[i] = shape.dims[i];
    return t;
}

static label numbered(const char *pattern, uint32_t layer)
{
    const int before = (int)strcspn(pattern, "#");
    return pattern[before]
               ? text_format("%.*s%u%s", before, pattern, layer - 1, pattern + before + 1)
               : text_format("%s", pattern);
}

// Older files call a norm's weight gamma, and its bias beta.
static const stored_tensor *find_theirs(const safetensors *file, const importer *from,
                                        const char *module, bool is_bias, path *wanted)
{
    const stored_tensor *found = NULL;
    for (int form = 3; form >= 0 && !found; form--) {
        *wanted = path_format("%s%s.%s", form & 1 ? from->prefix : "", module,
                              form & 2  ? (is_bias ? "beta" : "gamma")
                              : is_bias ? "bias"
                                        : "weight");
        found = safetensors_find(file, wanted->text);
    }
    return found;
}

static origin find_origin(const safetensors *file, const importer *from, const parameter *p)
{
    origin o = {.pieces = {from ? NULL : safetensors_find(file, p->name)},
                .count = 1,
                .wanted = path_format("%s", p->name)};
    for (const renaming *r = from ? from->renamings : NULL; r && r->ours && !o.pieces[o.count - 1];
         r++) {
        const label module = numbered(r->ours, p->layer);
        const char *rest = strncmp(p->name, module.text, strlen(module.text))
                               ? "-"
                               : p->name + strlen(module.text);
        const bool is_bias = !strcmp(rest, ".bias");
        if (*rest && !is_bias && strcmp(rest, ".weight") != 0)
            continue;
        o.transposed = r->transposed && !is_bias;
        o.count = 0;
        do
            o.pieces[o.count] = find_theirs(file, from, numbered(r->theirs[o.count], p->layer).text,
                                            is_bias, &o.wanted);
        while (o.pieces[o.count++] && o.count < MAX_PIECES && r->theirs[o.count]);
    }
    return o;
}

static tfvk_status check_origin(const origin *o, const parameter *p, tfvk_error *err)
{
    if (!o->pieces[o->count - 1])
        return FAIL_INPUT(err, "tensor %s is missing, and config.json calls for it",
                          o->wanted.text);
    tfvk_shape shape = o->transposed ? TFVK_SHAPE(p->shape.dims[1], p->shape.dims[0]) : p->shape;
    shape.dims[0] /= o->count;
    const stored_tensor wanted = stored_like(p->name, shape);
    for (uint32_t i = 0; i < o->count; i++)
        if (o->pieces[i]->rank != wanted.rank ||
            memcmp(o->pieces[i]->dims, wanted.dims, sizeof wanted.dims) != 0)
            return FAIL_INPUT(err, "tensor %s is %s, and config.json calls for %s",
                              o->pieces[i]->name, stored_shape_text(o->pieces[i]).text,
                              shape_text(shape).text);
    return TFVK_OK;
}

static bool has_parameter(const blueprint *b, const char *name)
{
    LIST_EACH (p, b->parameters)
        if (strcmp(p->name, name) == 0)
            return true;
    return false;
}

// Hugging Face's files also hold masks, copies of tied tensors, and other heads.
static tfvk_status check_tensors(const safetensors *file, const importer *from, const blueprint *b,
                                 tfvk_error *err)
{
    LIST_EACH (p, b->parameters) {
        const origin o = find_origin(file, from, p);
        TRY(check_origin(&o, p, err));
    }
    if (!from && file->tensors.count > b->parameters.count)
        LIST_EACH (t, file->tensors)
            if (!has_parameter(b, t->name))
                return FAIL_INPUT(err, "tensor %s is no part of the model in config.json", t->name);
    return TFVK_OK;
}

static tfvk_status supply_plugin(const char *block, catalog *c, const plugin **out, tfvk_error *err)
{
    block_spec spec;
    if (strchr(block, '='))
        return FAIL_INPUT(
            err,
            "with a checkpoint, the block only supplies the plugin: config.json fixes its options");
    TRY(block_spec_parse(c, block, &spec, &(settings_draft){0}, err));
    *out = spec.plugin;
    return TFVK_OK;
}

static tfvk_status read_config(catalog *c, checkpoint *out, tfvk_error *err)
{
    const path file = path_format("%s/config.json", out->folder.text);
    if (!path_exists(file.text) && is_folder(path_format("%s/last", out->folder.text).text))
        return FAIL_INPUT(err, "%s is a whole run; give its best or its last folder",
                          out->folder.text);
    json_t *config;
    TRY(json_read_within(file.text, MIB, &config, err));
    const tfvk_status status = config_parse(config, c, &out->blueprint, &out->importer, err);
    json_decref(config);
    TRY_IN(status, err, "%s", file.text);
    return TFVK_OK;
}

tfvk_status checkpoint_open(const char *folder, const char *block, catalog *c, listener *warnings,
                            checkpoint *out, tfvk_error *err)
{
    *out = (checkpoint){.folder = folder_current(folder)};
    if (!is_folder(out->folder.text))
        return FAIL_INPUT(
            err, "%s is not a folder; a checkpoint is one with config.json and model.safetensors",
            folder);
    const plugin *given = NULL;
    if (block)
        TRY(supply_plugin(block, c, &given, err));
    TRY(read_config(c, out, err));
    const plugin *named = out->blueprint.block.plugin;
    if (given && given != named)
        return FAIL_INPUT(err, "the checkpoint is of block %s, and --block gives %s",
                          named->block.name, given->block.name);

    const path file = path_format("%s/model.safetensors", out->folder.text);
    if (out->importer && !path_exists(file.text))
        return FAIL_INPUT(
            err, "%s has no model.safetensors; tfvk reads neither pytorch_model.bin nor shards",
            folder);
    TRY(safetensors_open(file.text, &out->tensors, err));
    TRY_IN(check_tensors(&out->tensors, out->importer, &out->blueprint, err), err, "%s", file.text);
    const char *then = out->tensors.fingerprint.text;
    if (*then && strcmp(then, fingerprint_text(&out->blueprint).text) != 0)
        tell_warning(warnings,
                     "block %s has changed since %s was saved: it now records other operations or "
                     "kernels, so it computes another function of these weights",
                     named->block.name, folder);
    return TFVK_OK;
}

// `values` has room for the parameter twice.
static tfvk_status gather(const origin *o, tfvk_shape shape, float *values, tfvk_error *err)
{
    const size_t count = shape_elements(shape);
    float *stored = o->transposed ? values + count : values;
    for (uint32_t i = 0; i < o->count; i++)
        TRY(stored_floats(o->pieces[i], stored + i * (count / o->count), err));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(stored[i]))
            return FAIL_INPUT(err, "tensor %s of the checkpoint is damaged: element %zu is %g",
                              o->pieces[i / o->pieces[0]->count]->name, i % o->pieces[0]->count,
                              (double)stored[i]);
    for (size_t row = 0; o->transposed && row < shape.dims[0]; row++)
        for (size_t col = 0; col < shape.dims[1]; col++)
            values[row * shape.dims[1] + col] = stored[col * shape.dims[0] + row];
    return TFVK_OK;
}

static tfvk_status load_tensors(const safetensors *file, const importer *from, const model *m,
                                const gpu_span *buffers, tfvk_error *err)
{
    for (size_t i = 0; i < m->blueprint->parameters.count; i++) {
        const parameter *p = &m->blueprint->parameters.items[i];
        const origin o = find_origin(file, from, p);
        TRY(check_origin(&o, p, err));
        float *values = calloc(shape_elements(p->shape), (1 + o.transposed) * sizeof *values);
        tfvk_status status = values ? gather(&o, p->shape, values, err) : FAIL_MEMORY(err);
        if (status == TFVK_OK)
            status = model_write(m, i, buffers, values, err);
        free(values);
        TRY(status);
    }
    return TFVK_OK;
}

tfvk_status checkpoint_load(const checkpoint *saved, const model *m, tfvk_error *err)
{
    return load_tensors(&saved->tensors, saved->importer, m, m->weights, err);
}

tfvk_status parameters_read(const model *m, const gpu_span *buffers, const char *file,
                            tfvk_error *err)
{
    safetensors set;
    tfvk_status status = safetensors_open(file, &set, err);
    if (status == TFVK_OK && (status = load_tensors(&set, NULL, m, buffers, err)) != TFVK_OK)
        error_prefix(err, "%s", file);
    safetensors_close(&set);
    return status;
}

void checkpoint_close(checkpoint *saved)
{
    blueprint_free(&saved->blueprint);
    safetensors_close(&saved->tensors);
}

tfvk_status choose_tokenizer(const checkpoint *saved, const char *given, const char **out,
                             tfvk_error *err)
{
    const bool has_own = saved && folder_has_tokenizer(saved->folder.text);
    uint32_t kind;
    const bool is_plain =
        given && parse_choice(given, PLAIN_TOKENIZER_NAMES, &kind, err) == TFVK_OK;
    *out = has_own && (!given || is_plain) ? saved->folder.text : given ? given : "byte";
    if (saved && saved->importer && !has_own && !given)
        return FAIL_INPUT(
            err, "%s has no tokenizer; download its tokenizer.json too, or give --tokenizer",
            saved->folder.text);
    if (!has_own || !is_plain)
        return TFVK_OK;

    // Learning it afresh would number the tokens differently.
    tokenizer own;
    const tfvk_status status = tokenizer_open(*out, &own, err);
    const bool differs = own.kind != kind;
    tokenizer_free(&own);
    TRY(status);
    return differs ? FAIL_INPUT(err, "--tokenizer %s is not the model's own; leave it out", given)
                   : TFVK_OK;
}
