#include "checkpoint/origins.h"

#include "base/numbers.h"
#include "blocks/modules.h"

#include <math.h>

stored_tensor stored_like(const char *name, tfvk_shape shape)
{
    stored_tensor t = {.name = name, .rank = shape.rank, .count = shape_elements(shape)};
    for (uint32_t i = 0; i < shape.rank; i++)
        t.dims[i] = shape.dims[i];
    return t;
}

// ---- What a rule asks for ----------------------------------------------------------------------

static tfvk_shape without_first(tfvk_shape shape)
{
    memmove(shape.dims, shape.dims + 1, --shape.rank * sizeof *shape.dims);
    return shape;
}

static tfvk_shape their_shape(tfvk_shape ours, uint32_t flags)
{
    return flags & TFVK_TRANSPOSED ? TFVK_SHAPE(ours.dims[1], ours.dims[0])
           : flags & TFVK_FILTER   ? TFVK_SHAPE(ours.dims[1], 1, ours.dims[0])
                                   : ours;
}

size_t their_index(const stored_tensor *theirs, uint32_t flags, size_t ours)
{
    const size_t width = theirs->count / theirs->dims[0], col = ours / theirs->dims[0];
    return flags & REORDERED
               ? ours % theirs->dims[0] * width + (flags & TFVK_FILTER ? width - 1 - col : col)
               : ours;
}

tfvk_status origin_by_rule(const blueprint *b, const parameter *p, const tfvk_module *rule,
                           arena *memory, origin *out, tfvk_error *err)
{
    const char *rest =
        after_module(rule, p->name, p->layer) ? after_module(rule, p->name, p->layer) : "-";
    const bool is_bias = !strcmp(rest, ".bias") || (!*rest && text_ends_with(p->name, ".bias"));
    *out = (origin){.flags = rule->flags & (is_bias ? TFVK_COPY : UINT32_MAX)};
    if (*rest && !is_bias && strcmp(rest, ".weight") != 0)
        return TFVK_OK;

    const bool by_expert = strchr(*rule->theirs, '*') && p->shape.rank > 1;
    const tfvk_shape whole = by_expert ? without_first(p->shape) : p->shape;
    const module_pieces parts =
        pieces_by_rule(&b->block, &b->settings, rule, p->layer, whole.dims[0]);
    const uint64_t count = parts.count;
    size_t first = 0;
    if (!count || (out->flags & REORDERED && whole.rank != 2))
        return FAIL_INPUT(err, "the plugin's rule for %s does not fit its shape, %s", p->name,
                          shape_text(p->shape).text);
    for (uint64_t i = 0; i < count * (by_expert ? p->shape.dims[0] : 1); i++) {
        tfvk_shape own = whole;
        own.dims[0] = parts.rows[i % count];
        const label stem = numbered(parts.stems[i % count].text, '*', (uint32_t)(i / count));
        const char *name = arena_format(memory, "%s%s", stem.text,
                                        is_bias                  ? ".bias"
                                        : out->flags & TFVK_BARE ? ""
                                                                 : ".weight");
        const piece next = {.wanted = stored_like(name, their_shape(own, out->flags)),
                            .first = first};
        if (!name || !LIST_PUSH(memory, out->pieces, next))
            return FAIL_MEMORY(err);
        first += shape_elements(own);
    }
    return TFVK_OK;
}

// ---- Finding it in a file ----------------------------------------------------------------------

typedef struct search {
    const safetensors *file;
    const tfvk_family *family;
    const blueprint *blueprint;
    bool has_new_head;
    bool *used; // By tensor.
    arena *memory;
} search;

// Older files call a norm's weight gamma and its bias beta, and a bare tensor has no such ending.
static const stored_tensor *find_theirs(const search *s, const char *name)
{
    const char *prefix = s->family->prefix, *dot = strrchr(name, '.'), *ending = dot ? dot : "";
    const bool is_bias = !strcmp(ending, ".bias");
    const char *const endings[] = {ending, is_bias ? ".beta" : ".gamma", is_bias ? "_bias" : ""};
    const path stem = path_format("%.*s", (int)(strlen(name) - strlen(ending)), name);
    const char *bare =
        stem.text + (strncmp(stem.text, prefix, strlen(prefix)) ? 0 : strlen(prefix));
    const path nested = path_format("%slanguage_model.%s", prefix, bare);
    const char *const stems[] = {stem.text, bare, nested.text};
    const stored_tensor *found = NULL;
    ARRAY_EACH (each, stems, COUNT_OF(stems))
        for (size_t i = 0; i < COUNT_OF(endings) && !found; i++)
            found = safetensors_find(s->file, path_format("%s%s", *each, endings[i]).text);
    return found;
}

// NULL if all are there.
static const piece *first_missing(const origin *o)
{
    LIST_EACH (each, o->pieces)
        if (!each->found)
            return each;
    return NULL;
}

static bool is_found(const origin *o)
{
    return o->pieces.count && !first_missing(o);
}

// By the first rule that fits the file, or else by the first for this parameter.
static tfvk_status find_origin(const search *s, const parameter *p, origin *out, tfvk_error *err)
{
    *out = (origin){0};
    if (!s->family) {
        const piece own = {.wanted = stored_like(p->name, p->shape),
                           .found = safetensors_find(s->file, p->name)};
        return LIST_PUSH(s->memory, out->pieces, own) ? TFVK_OK : FAIL_MEMORY(err);
    }
    for (const tfvk_module *rule = s->family->modules; rule->ours && !is_found(out); rule++) {
        origin o;
        TRY(origin_by_rule(s->blueprint, p, rule, s->memory, &o, err));
        LIST_EACH (each, o.pieces)
            each->found = find_theirs(s, each->wanted.name);
        if (!out->pieces.count || is_found(&o))
            *out = o;
    }
    return TFVK_OK;
}

static tfvk_status use_origin(const search *s, const origin *o, const char *name, tfvk_error *err)
{
    if (!o->pieces.count)
        return FAIL_INPUT(err, "its plugin does not say which tensor holds %s", name);
    if (first_missing(o))
        return FAIL_INPUT(err, "tensor %s is missing, and config.json calls for it",
                          first_missing(o)->wanted.name);
    LIST_EACH (each, o->pieces) {
        const stored_tensor *found = each->found, *wanted = &each->wanted;
        if (found->rank != wanted->rank ||
            memcmp(found->dims, wanted->dims, sizeof wanted->dims) != 0)
            return FAIL_INPUT(err, "tensor %s is %s, and config.json calls for %s", found->name,
                              stored_shape_text(found).text, stored_shape_text(wanted).text);
        s->used[found - s->file->tensors.items] = true;
    }
    return TFVK_OK;
}

static tfvk_status check_unused(const search *s, listener *warnings, tfvk_error *err)
{
    const tfvk_family *f = s->family;
    tfvk_error left_out = {0};
    LIST_EACH (t, s->file->tensors) {
        if (s->used[t - s->file->tensors.items] || (f && text_matches(t->name, f->derived_tensors)))
            continue;
        if (!text_matches(t->name, f                 ? f->other_heads
                                   : s->has_new_head ? "head.*|classifier.*"
                                                     : ""))
            return FAIL_INPUT(err, "tensor %s is no part of the model in config.json", t->name);
        error_append(&left_out, "%s%s", *left_out.message ? ", " : "", t->name);
    }
    if (*left_out.message && !s->has_new_head)
        tell_warning(warnings, "tensors of another head are left out: %s", left_out.message);
    return TFVK_OK;
}

// ---- A tied head that is stored all the same ---------------------------------------------------

static tfvk_status have_same_values(const origin *a, const origin *b, tfvk_shape shape,
                                    arena *memory, bool *same, tfvk_error *err)
{
    const size_t count = shape_elements(shape), run = (size_t)shape_cols(shape) * 16;
    float *values = ARENA_NEW(memory, float, 2 * run);
    if (!values)
        return FAIL_MEMORY(err);
    *same = true;
    for (size_t first = 0; *same && first < count; first += run) {
        const size_t size = MIN(run, count - first);
        TRY(origin_read(a, first, size, values, err));
        TRY(origin_read(b, first, size, values + run, err));
        for (size_t i = 0; i < size; i++)
            *same &= values[i] == values[run + i];
    }
    return TFVK_OK;
}

// The embedding is the first parameter. Its origin may turn out to be the head's.
static tfvk_status settle_head(const search *s, blueprint *b, listener *warnings, origin *embedding,
                               tfvk_error *err)
{
    const parameter as_head = {.name = "head.weight", .shape = b->parameters.items->shape};
    origin head = {0};
    TRY(find_origin(s, b->parameters.items, embedding, err));
    if (s->family && b->settings.tie_embeddings)
        TRY(find_origin(s, &as_head, &head, err));
    if (!is_found(&head))
        return TFVK_OK;
    *embedding = is_found(embedding) ? *embedding : head;
    bool same;
    TRY(use_origin(s, &head, as_head.name, err));
    TRY(use_origin(s, embedding, b->parameters.items->name, err));
    TRY(have_same_values(embedding, &head, as_head.shape, s->memory, &same, err));
    if (same)
        return TFVK_OK;
    tell_warning(warnings,
                 "config.json ties the head to the embedding, but %s has other values, so "
                 "they stay apart",
                 head.pieces.items->found->name);
    tfvk_settings untied = b->settings;
    untied.tie_embeddings = false;
    return blueprint_remake(b, untied, err);
}

tfvk_status origins_find(const safetensors *file, const tfvk_family *f, blueprint *b,
                         bool has_new_head, listener *warnings, arena *memory, origin **out,
                         tfvk_error *err)
{
    const search s = {.file = file,
                      .family = f,
                      .blueprint = b,
                      .has_new_head = has_new_head,
                      .memory = memory,
                      .used = ARENA_NEW(memory, bool, file->tensors.count)};
    origin *all = *out = ARENA_NEW(memory, origin, b->parameters.count + 1);
    if (!s.used || !all)
        return FAIL_MEMORY(err);
    TRY(settle_head(&s, b, warnings, all, err));
    for (size_t i = 0; i < b->parameters.count; i++) {
        const parameter *p = &b->parameters.items[i];
        TRY(i ? find_origin(&s, p, &all[i], err) : TFVK_OK);
        if (has_new_head &&
            text_matches(p->name,
                         is_found(&all[i]) ? "classifier.weight|classifier.bias" : "classifier.*"))
            all[i] = (origin){0};
        else
            TRY(use_origin(&s, &all[i], p->name, err));
    }
    return check_unused(&s, warnings, err);
}

tfvk_status origins_by_name(const safetensors *file, const blueprint *b, arena *memory,
                            origin **out, tfvk_error *err)
{
    const search s = {.file = file,
                      .blueprint = b,
                      .memory = memory,
                      .used = ARENA_NEW(memory, bool, file->tensors.count)};
    origin *all = *out = ARENA_NEW(memory, origin, b->parameters.count);
    if (!s.used || !all)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < b->parameters.count; i++) {
        const parameter *p = &b->parameters.items[i];
        if (!safetensors_find(file, p->name))
            continue;
        TRY(find_origin(&s, p, &all[i], err));
        TRY(use_origin(&s, &all[i], p->name, err));
    }
    return check_unused(&s, NULL, err);
}

// ---- Reading -----------------------------------------------------------------------------------

static tfvk_status read_piece(const stored_tensor *t, uint32_t flags, size_t first, size_t count,
                              float *values, tfvk_error *err)
{
    for (size_t i = 0, run = flags & REORDERED ? 1 : count; i < count; i += run) {
        const size_t stored = their_index(t, flags, first + i);
        TRY(stored_floats_at(t, stored, run, values + i, err));
        for (size_t j = i; j < i + run; j++) {
            if (!isfinite(values[j]))
                return FAIL_INPUT(err, "tensor %s of the checkpoint is damaged: element %zu is %g",
                                  t->name, stored + j - i, (double)values[j]);
            if (flags & TFVK_LESS_ONE)
                values[j] += 1;
        }
    }
    stored_release(t);
    return TFVK_OK;
}

tfvk_status origin_read(const origin *o, size_t first, size_t count, float *values, tfvk_error *err)
{
    memset(values, 0, count * sizeof *values);
    LIST_EACH (each, o->pieces) {
        const size_t start = MAX(first, each->first),
                     end = MIN(first + count, each->first + each->found->count);
        if (start < end)
            TRY(read_piece(each->found, o->flags, start - each->first, end - start,
                           values + (start - first), err));
    }
    return TFVK_OK;
}
