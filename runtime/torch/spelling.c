// How each of a block's calls is written in PyTorch. prelude.py has the functions.
#include "blocks/call.h"
#include "blocks/host.h"
#include "blocks/settings.h"
#include "compiler/graph/elementwise.h"
#include "torch/transcript.h"

#include <math.h>
#include <string.h>

enum { MAX_TWIN_BYTES = 1 << 20 };

#define ARGUMENT(x) reference_to(rec, AS_ARGUMENT, x)
#define RECEIVER(x) reference_to(rec, AS_RECEIVER, x)
#define WRITE(form, result, ...) write_down(rec, form, result, spell(rec, __VA_ARGS__))

static tfvk_tensor write_down(tfvk_rec *rec, statement_form form, tfvk_tensor result,
                              const char *text)
{
    const recorder *r = recorder_of(rec);
    const lineage own = result.id < r->lineages.count ? r->lineages.items[result.id] : (lineage){0};
    return add_statement(rec, (statement){form, text, own.derived ? NULL : own.name}, result);
}

static bool has_failed(tfvk_rec *rec)
{
    return graph_failed(recorder_of(rec)->graph);
}

static const char *number(tfvk_rec *rec, double value)
{
    if (isfinite(value))
        return spell(rec, "%s", text_number(value).text);
    return isnan(value) ? "math.nan" : value > 0 ? "math.inf" : "-math.inf";
}

static const char *sizes(tfvk_rec *rec, tfvk_shape shape)
{
    const char *text = "";
    for (uint32_t i = 0; i < MIN(shape.rank, TFVK_MAX_RANK); i++)
        text = spell(rec, "%s%s%u", text, i ? ", " : "", shape.dims[i]);
    return text;
}

static const char *arguments(tfvk_rec *rec, const tfvk_tensor *all, uint32_t count)
{
    const char *text = "";
    for (uint32_t i = 0; !has_failed(rec) && i < count; i++)
        text = spell(rec, "%s%s%s", text, i ? ", " : "", ARGUMENT(all[i]));
    return text;
}

static const char *and_tensor(tfvk_rec *rec, const char *text, const char *key, tfvk_tensor x)
{
    return x.id ? spell(rec, "%s, %s=%s", text, key, ARGUMENT(x)) : text;
}

static const char *and_number(tfvk_rec *rec, const char *text, const char *key, double value)
{
    return value != 0 ? spell(rec, "%s, %s=%s", text, key, number(rec, value)) : text;
}

static const char *setting_choice(tfvk_rec *rec, const char *name, uint32_t index)
{
    return quoted(rec, choice_name(setting_named(name)->choices, index).text);
}

// ---- Parameters --------------------------------------------------------------------------------

static const char *weights(tfvk_rec *rec)
{
    const transcript *t = transcript_of(rec);
    return strcmp(t->recorder.prefix, t->functions.items[t->functions.count - 1].prefix)
               ? spell(rec, "Weights(run, %s)", quoted(rec, t->recorder.prefix))
               : "p";
}

static tfvk_tensor spell_param(tfvk_rec *rec, const tfvk_param_desc *desc)
{
    const tfvk_tensor y = host_param(rec, desc);
    return y.id ? WRITE(CALL, y, "%s[%s]", weights(rec), quoted(rec, desc->name)) : y;
}

static tfvk_tensor spell_dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels,
                               double std)
{
    return WRITE(CALL, host_dense(rec, name, x, channels, std), "%s.dense(%s, %s)", weights(rec),
                 quoted(rec, name), ARGUMENT(x));
}

static tfvk_tensor spell_norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return WRITE(CALL, host_norm(rec, name, x), "%s.norm(%s, %s)", weights(rec), quoted(rec, name),
                 ARGUMENT(x));
}

static tfvk_tensor spell_normalize(tfvk_rec *rec, tfvk_tensor x, const tfvk_norm_desc *d)
{
    const tfvk_tensor y = host_normalize(rec, x, d);
    if (!y.id)
        return y;
    const char *heads = and_number(rec, "", "heads", d->heads > 1 ? d->heads : 0);
    return WRITE(CALL, y, "%s.norm(%s, %s, %s%s)", weights(rec), quoted(rec, d->name), ARGUMENT(x),
                 setting_choice(rec, "norm", d->kind), and_number(rec, heads, "eps", d->eps));
}

// ---- Attention and the recurrence --------------------------------------------------------------

static const char *rope_of(tfvk_rec *rec, const tfvk_attention_desc *d, uint32_t d_head)
{
    if (!uses_rope(recorder_of(rec), d))
        return "";
    const rotary how = rotary_of(
        &(call){.recorder = recorder_of(rec), .graph = recorder_of(rec)->graph}, d, d_head);
    const char *scalings = "";
    for (uint32_t i = 0; how.scalings && i < d->rope_pairs; i++)
        scalings = spell(rec, "%s%s%s", scalings, i ? ", " : "", number(rec, how.scalings[i]));
    return spell(rec, ", rope=dict(turned=%u, base=%s%s)", how.turned, number(rec, how.base),
                 d->rope_pairs ? spell(rec, ", scalings=[%s]", scalings)
                               : and_number(rec, "", "scalings", d->rope_scaling));
}

static const char *options_of(tfvk_rec *rec, const tfvk_attention_desc *d)
{
    const char *text = "";
#define AND_NUMBER(field) text = and_number(rec, text, #field, d->field)
#define AND_TENSOR(field) text = and_tensor(rec, text, #field, d->field)
    AND_NUMBER(window), AND_NUMBER(sink_tokens), AND_TENSOR(sinks), AND_NUMBER(soft_cap),
        AND_NUMBER(alibi);
    AND_TENSOR(bias), AND_NUMBER(bias_ahead), AND_TENSOR(key_bias), AND_TENSOR(segments);
    AND_NUMBER(pool), AND_NUMBER(block), AND_TENSOR(chosen);
    return *text ? spell(rec, ", rule=with_options%s", text) : "";
}

static tfvk_tensor write_attention(tfvk_rec *rec, const tfvk_attention_desc *given, tfvk_tensor y,
                                   bool has_values)
{
    transcript *t = transcript_of(rec);
    tfvk_attention_desc d;
    if (!y.id || READ_SIZED(tfvk_attention_desc, cross, &d, given, &(tfvk_error){0}) != TFVK_OK)
        return y;
    take_usual_options(&t->recorder, &d);
    if (d.pool)
        GRAPH_PUSH(&t->graph, t->pools, d.pool);
    const tfvk_settings *s = t->recorder.settings;
    const uint32_t channels = host_shape_of(rec, d.q).dims[2],
                   heads = d.heads ? d.heads : channels / s->d_head;
    const char *scale = d.scale > 0     ? number(rec, d.scale)
                        : s->attn_scale ? spell(rec, "%u**-0.5", channels / heads)
                                        : "1";
    return WRITE(CALL, y, "attention(run, %s, %s, %s, heads=%u, scale=%s%s%s%s)", ARGUMENT(d.q),
                 ARGUMENT(d.k), has_values ? ARGUMENT(d.v) : "None", heads, scale,
                 rope_of(rec, &d, channels / heads), d.cross ? ", cross=True" : "",
                 options_of(rec, &d));
}

static tfvk_tensor spell_attention(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    const grafting *graft = &recorder_of(rec)->graft;
    const bool is_replaced = graft->in_base && graft->attend;
    const tfvk_tensor y = host_attention(rec, given);
    return is_replaced ? y : write_attention(rec, given, y, true);
}

static tfvk_tensor spell_block_weights(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    return write_attention(rec, given, host_block_weights(rec, given), false);
}

static tfvk_tensor spell_recurrence(tfvk_rec *rec, const tfvk_recurrence_desc *d)
{
    const tfvk_tensor y = host_recurrence(rec, d);
    if (!y.id)
        return y;
    const uint32_t heads = d->heads ? d->heads : recorder_of(rec)->settings->heads;
    const char *text = "";
    AND_TENSOR(log_decay), AND_TENSOR(beta), AND_TENSOR(time_step), AND_NUMBER(unit_keys);
    return WRITE(CALL, y, "recurrence(%s, %s, %s, heads=%u, key_heads=%u, scale=%s%s)",
                 ARGUMENT(d->q), ARGUMENT(d->k), ARGUMENT(d->v), heads,
                 d->key_heads ? d->key_heads : heads, number(rec, d->scale != 0 ? d->scale : 1),
                 text);
}

// ---- Elementwise -------------------------------------------------------------------------------

static tfvk_tensor spell_map(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b,
                             tfvk_tensor c)
{
    const tfvk_tensor y = host_map(rec, name, a, b, c), operands[] = {a, b, c};
    if (!y.id)
        return y;
    const char *pattern = elementwise_named(name)->torch, *text = "";
    const statement_form form = *pattern == '$' ? OPERATOR : CALL;
    for (const char *term; (term = strchr(pattern, '$')); pattern = term + 2) {
        const bool is_capital = term[1] < 'a';
        text = spell(rec, "%s%.*s%s", text, (int)(term - pattern), pattern,
                     reference_to(rec, is_capital ? AS_ARGUMENT : AS_OPERAND,
                                  operands[term[1] - (is_capital ? 'A' : 'a')]));
    }
    return WRITE(form, y, "%s%s", text, pattern);
}

static tfvk_tensor spell_add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return spell_map(rec, "add", a, b, handle_of(NULL));
}

static tfvk_tensor spell_mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return spell_map(rec, "mul", a, b, handle_of(NULL));
}

static tfvk_tensor spell_constants(tfvk_rec *rec, tfvk_shape shape, const double *values)
{
    const tfvk_tensor y = host_constants(rec, shape, values);
    const size_t count = y.id ? shape_elements(shape) : 0;
    size_t counting = 0, same = 0, used = 0;
    for (size_t i = 0; i < count; i++) {
        counting += values[i] == (double)i;
        same += values[i] == *values;
    }
    char *list = graph_alloc(recorder_of(rec)->graph, count + 1, sizeof(label));
    for (size_t i = 0; list && i < (counting == count ? 0 : same == count ? 1 : count); i++)
        used += (size_t)sprintf(list + used, "%s%s", i ? ", " : "", number(rec, values[i]));
    if (has_failed(rec))
        return handle_of(NULL);
    const char *flat = counting == count ? spell(rec, "run.arange(%zu)", count)
                       : same == count && count > 1
                           ? spell(rec, "run.constant([%s] * %zu)", list, count)
                           : spell(rec, "run.constant([%s])", list);
    return shape.rank == 1 ? WRITE(CALL, y, "%s", flat)
                           : WRITE(CALL, y, "%s.reshape(%s)", flat, sizes(rec, shape));
}

static tfvk_tensor spell_scale(tfvk_rec *rec, tfvk_tensor x, double factor)
{
    return spell_mul(rec, x, spell_constants(rec, TFVK_SHAPE(1), &factor));
}

static tfvk_tensor spell_activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation)
{
    const grafting *graft = &recorder_of(rec)->graft;
    const bool is_replaced = graft->in_base && graft->activate;
    const tfvk_tensor y = host_activate(rec, x, activation);
    return is_replaced ? y
                       : WRITE(CALL, y, "activate(%s, %s)", ARGUMENT(x),
                               setting_choice(rec, "activation", activation));
}

static tfvk_tensor spell_dropout(tfvk_rec *rec, tfvk_tensor x)
{
    return recorder_of(rec)->settings->dropout > 0 ? WRITE(CALL, x, "run.dropout(%s)", ARGUMENT(x))
                                                   : x;
}

// ---- The calls that are one pattern ------------------------------------------------------------

// clang-format off
#define UNWRAPPED(...) __VA_ARGS__
#define SPELLED(name, parameters, given, form, ...) \
    static tfvk_tensor spell_##name(tfvk_rec *rec, UNWRAPPED parameters) \
    { \
        return WRITE(form, host_##name(rec, UNWRAPPED given), __VA_ARGS__); \
    }
#define FACT(name, text) \
    static tfvk_tensor spell_##name(tfvk_rec *rec) \
    { \
        return WRITE(CALL, host_##name(rec), text); \
    }
#define OF_ONE(name, form, text) SPELLED(name, (tfvk_tensor x), (x), form, text, RECEIVER(x))
#define OF_TWO(name, text) \
    SPELLED(name, (tfvk_tensor a, tfvk_tensor b), (a, b), CALL, text, ARGUMENT(a), ARGUMENT(b))

FACT(positions, "positions(run)")
FACT(token_ids, "run.ids[..., None].float()")
FACT(documents, "documents(run)")
FACT(embedding_table, "run.weights[\"embed.tokens\"]")
FACT(head_weight, "run.head()")
FACT(step, "run.constant([run.config.steps])")
OF_ONE(channel_sum, CALL, "%s.sum(-1, keepdim=True)")
OF_ONE(channel_mean, CALL, "%s.mean(-1, keepdim=True)")
OF_ONE(softmax, CALL, "%s.softmax(-1)")
OF_ONE(running_mean, CALL, "running_mean(run, %s)")
OF_ONE(token_mean, CALL, "token_mean(run, %s)")
OF_ONE(combine, STEP, "combine(run, %s)")
OF_ONE(history, CALL, "%s")
OF_ONE(set_state, CALL, "%s")
OF_TWO(head_linear, "head_linear(%s, %s)")
OF_TWO(head_scale, "head_scale(%s, %s)")
OF_TWO(matmul, "torch.matmul(%s, %s)")
OF_TWO(gather, "gather(%s, %s)")
OF_TWO(lookup, "lookup(%s, %s)")
OF_TWO(convolve, "convolve(%s, %s)")
SPELLED(linear, (tfvk_tensor x, tfvk_tensor weight, tfvk_tensor bias), (x, weight, bias),
        CALL, "run.linear(%s, %s%s)", ARGUMENT(x), ARGUMENT(weight), and_tensor(rec, "", "bias", bias))
SPELLED(reshape, (tfvk_tensor x, tfvk_shape shape), (x, shape),
        CALL, "%s.reshape(%s)", RECEIVER(x), sizes(rec, shape))
SPELLED(broadcast, (tfvk_tensor x, tfvk_shape shape), (x, shape),
        CALL, "%s.expand(%s)", RECEIVER(x), sizes(rec, shape))
SPELLED(state, (tfvk_shape shape), (shape),
        CALL, "run.constant(0).expand(%s)", sizes(rec, shape))
SPELLED(slice, (tfvk_tensor x, uint32_t first, uint32_t count), (x, first, count),
        CALL, "%s[..., %u:%u]", RECEIVER(x), first, first + count)
SPELLED(concat, (const tfvk_tensor *parts, uint32_t count), (parts, count),
        CALL, "torch.cat([%s], -1)", arguments(rec, parts, parts ? count : 0))
SPELLED(transpose, (tfvk_tensor x, int32_t first, int32_t second), (x, first, second),
        CALL, "%s.transpose(%d, %d)", RECEIVER(x), first, second)
SPELLED(sum, (tfvk_tensor x, int32_t along), (x, along),
        CALL, "%s.sum(%d, keepdim=True)", RECEIVER(x), along)
SPELLED(scatter, (tfvk_tensor x, tfvk_tensor indices, uint32_t channels), (x, indices, channels),
        CALL, "scatter(%s, %s, %u)", ARGUMENT(x), ARGUMENT(indices), channels)
SPELLED(shift, (tfvk_tensor x, int32_t by), (x, by),
        CALL, "shift(run, %s, %d)", ARGUMENT(x), by)
SPELLED(scan, (tfvk_tensor a, tfvk_tensor b), (a, b),
        CALL, a.id ? "scan(%s, %s)" : "torch.cumsum(%.0s%s, 1)", ARGUMENT(a), ARGUMENT(b))
SPELLED(recall, (const char *name, uint32_t layer), (name, layer),
        CALL, "run.kept[%s, %u]", quoted(rec, name), layer)
SPELLED(targets, (uint32_t ahead), (ahead),
        CALL, "targets(run, %u)", ahead)
SPELLED(cross_entropy, (tfvk_tensor x, tfvk_tensor weight, tfvk_tensor wanted), (x, weight, wanted),
        CALL, "cross_entropy(%s, %s, %s)", ARGUMENT(x), ARGUMENT(weight), ARGUMENT(wanted))
SPELLED(route, (tfvk_tensor x, tfvk_tensor chosen, tfvk_tensor gates, uint32_t experts), (x, chosen, gates, experts),
        STEP, "route(run, %s, %s, %s)", ARGUMENT(x), ARGUMENT(chosen), ARGUMENT(gates))
// clang-format on

static tfvk_tensor spell_top_k(tfvk_rec *rec, tfvk_tensor x, uint32_t k, tfvk_tensor *indices)
{
    tfvk_tensor found;
    host_top_k(rec, x, k, &found);
    found = WRITE(CALL, found, "top_indices(%s, %u)", ARGUMENT(x), k);
    if (indices)
        *indices = found;
    return spell_gather(rec, x, found);
}

static tfvk_tensor spell_keep(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    WRITE(EFFECT, handle_of(NULL), "run.kept[%s, %u] = %s", quoted(rec, name),
          recorder_of(rec)->layer_index, ARGUMENT(x));
    return host_keep(rec, name, x);
}

static tfvk_tensor spell_add_loss(tfvk_rec *rec, tfvk_tensor x)
{
    WRITE(EFFECT, handle_of(NULL), "add_loss(run, %s)", ARGUMENT(x));
    return host_add_loss(rec, x);
}

// ---- Custom operations -------------------------------------------------------------------------

static void spell_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *desc, tfvk_tensor *outputs)
{
    graph *g = recorder_of(rec)->graph;
    graph_fail(g, "operation %s has a kernel in GLSL, and no twin in PyTorch; give it a `torch`",
               g->scope.custom);
    host_dispatch(rec, desc, outputs);
}

static tfvk_tensor call_twin(tfvk_rec *rec, const tfvk_operation *custom, const tfvk_tensor *inputs,
                             uint32_t count)
{
    transcript *t = transcript_of(rec);
    if (strnlen(custom->torch, MAX_TWIN_BYTES + 1) > MAX_TWIN_BYTES ||
        !strstr(custom->torch, "def forward("))
        graph_fail(&t->graph, "the twin of operation %s must define forward, in at most 1 MiB",
                   custom->name);
    size_t index = 0;
    while (index < t->twins.count && strcmp(t->twins.items[index], custom->torch) != 0)
        index++;
    if (index == t->twins.count)
        GRAPH_PUSH(&t->graph, t->twins, spell(rec, "%s", custom->torch));
    rec->host = &host_calls;
    const tfvk_tensor y = host_apply(rec, custom, inputs, count);
    rec->host = &spelling_calls;
    return WRITE(CALL, y, "twin_%zu(run, %s)", index + 1, arguments(rec, inputs, count));
}

// The blueprint has shown that the operation is sound.
static tfvk_tensor spell_apply(tfvk_rec *rec, const tfvk_operation *given,
                               const tfvk_tensor *inputs, uint32_t count)
{
    graph *g = recorder_of(rec)->graph;
    tfvk_operation custom;
    if (has_failed(rec) || count > TFVK_MAX_OPERANDS ||
        READ_SIZED(tfvk_operation, backward, &custom, given, &g->error) != TFVK_OK)
        return handle_of(NULL);
    if (custom.torch)
        return call_twin(rec, &custom, inputs, count);
    tfvk_call use = {.struct_size = sizeof use};
    memcpy(use.inputs, inputs, count * sizeof *inputs);
    const char *outer = g->scope.custom;
    g->scope.custom = custom.name;
    custom.forward(rec, &use);
    tfvk_tensor y = use.output;
    if (custom.backward && !has_failed(rec)) {
        use.output_gradient = add_statement(rec, (statement){OPENS_FUNCTION, "", "dy"}, y);
        custom.backward(rec, &use);
        WRITE(RETURNS, handle_of(NULL), "[%s]", arguments(rec, use.input_gradients, count));
        y = WRITE(STEP, y, "OwnGradient.apply(%s.detach(), backward, %s)", RECEIVER(y),
                  arguments(rec, inputs, count));
    }
    g->scope.custom = outer;
    return y;
}

// These leave nothing to write.
#define spell_refuse host_refuse
#define spell_note host_note
#define spell_option host_option
#define spell_count host_count
#define spell_shape_of host_shape_of
#define spell_blame host_blame
#define spell_share host_share
#define spell_wanted_part host_wanted_part
#define spell_base_part host_base_part

#define SPELLING_ENTRY(name) .name = spell_##name,
const tfvk_host spelling_calls = {HOST_CALLS(SPELLING_ENTRY)};
