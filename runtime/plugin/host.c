// The table of calls that a plugin is given. Each checks what the plugin passed, and hands on.
#include "plugin/host.h"

#include "base/numbers.h"
#include "base/random.h"
#include "ops/ops.h"

#include <math.h>

#define GRAPH (recorder_of(rec)->graph)
#define SETTINGS (recorder_of(rec)->settings)

bool host_accepts(tfvk_rec *rec, tfvk_status status, const tfvk_error *fault)
{
    if (status != TFVK_OK)
        graph_fail(GRAPH, "%s", fault->message);
    return status == TFVK_OK;
}

static void trace(tfvk_rec *rec, const void *argument, size_t size)
{
    recorder_of(rec)->trace = 31 * recorder_of(rec)->trace + hash_bytes(argument, size);
}

tensor *tensor_of(tfvk_rec *rec, tfvk_tensor handle, const char *call)
{
    trace(rec, call, strlen(call));
    trace(rec, &handle, sizeof handle);
    if (graph_failed(GRAPH) || handle.id == 0 || handle.id > GRAPH->tensors.count)
        return graph_fail(GRAPH, "%s: the tensor is null, or not one of this recording", call);
    tensor *t = GRAPH->tensors.items[handle.id - 1];
    recorder_of(rec)->read_encoded |= t == recorder_of(rec)->encoded;
    return t;
}

static void fail(tfvk_rec *rec, const char *format, va_list arguments)
{
    tfvk_error cause;
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    GRAPH->scope.layer = 0; // A block refuses settings, which are not one layer's.
    graph_fail(GRAPH, "%s", cause.message);
}

static void note(tfvk_rec *rec, const char *format, va_list arguments)
{
    vsnprintf(recorder_of(rec)->note, sizeof recorder_of(rec)->note, format, arguments);
}

static double option(tfvk_rec *rec, const char *name, double whole)
{
    const block_spec *block = recorder_of(rec)->block;
    const int index = name ? block_option_index(block, name) : -1;
    if (index < 0) {
        graph_fail(GRAPH, "it reads option '%s', which it does not declare", name ? name : "");
        return 0;
    }
    const option_value value = block->values[index];
    return value.percent ? value.number * whole / 100 : value.number;
}

static uint64_t count(tfvk_rec *rec, const tfvk_settings *given, size_t size)
{
    const recorder *r = recorder_of(rec);
    if (!r->count || !given)
        graph_fail(GRAPH, "tfvk_count works only in `reshape`, and needs settings");
    if (graph_failed(GRAPH) || !r->count || !given)
        return 0;
    for (size_t at = sizeof *given; at < size; at++)
        if (((const uint8_t *)given)[at])
            graph_fail(GRAPH,
                       "its tfvk_settings set a field that this tfvk does not have; update tfvk");
    if (graph_failed(GRAPH))
        return 0;
    // Settings that are newer than the plugin stay as they are.
    tfvk_settings settings = *r->settings;
    memcpy(&settings, given, MIN(size, sizeof settings));
    uint64_t total = 0;
    r->count(r->block, &settings, &total, &GRAPH->error);
    return total;
}

static tfvk_shape shape_of(tfvk_rec *rec, tfvk_tensor x)
{
    const tensor *t = tensor_of(rec, x, "tfvk_shape_of");
    return t ? t->shape : (tfvk_shape){0};
}

static tfvk_tensor param(tfvk_rec *rec, const tfvk_param_desc *given)
{
    tfvk_param_desc desc;
    tfvk_error fault;
    host_accepts(rec, READ_SIZED(tfvk_param_desc, init, &desc, given, &fault), &fault);
    host_accepts(rec, check_flags("tfvk_param_desc", desc.flags, TFVK_PARAM_NO_DECAY, &fault),
                 &fault);
    return handle_of(graph_failed(GRAPH) ? NULL : record_parameter(recorder_of(rec), &desc));
}

static tfvk_tensor linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight, tfvk_tensor bias)
{
    return handle_of(op_linear(GRAPH, tensor_of(rec, x, "tfvk_linear"),
                               tensor_of(rec, weight, "tfvk_linear"),
                               bias.id ? tensor_of(rec, bias, "tfvk_linear") : NULL));
}

static tfvk_tensor dense(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels,
                         double std)
{
    return handle_of(
        name ? record_dense(recorder_of(rec), name, tensor_of(rec, x, name), channels, std)
             : graph_fail(GRAPH, "tfvk_dense needs a name"));
}

static tfvk_tensor norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return handle_of(name ? record_norm(recorder_of(rec), name, tensor_of(rec, x, name))
                          : graph_fail(GRAPH, "tfvk_norm needs a name"));
}

static tfvk_tensor attention(tfvk_rec *rec, const tfvk_attention_desc *given)
{
    recorder *r = recorder_of(rec);
    tfvk_attention_desc desc;
    tfvk_error fault;
    host_accepts(rec, READ_SIZED(tfvk_attention_desc, cross, &desc, given, &fault), &fault);
    trace(rec, &desc.cross, sizeof desc.cross);
    tensor *q = tensor_of(rec, desc.q, "tfvk_attention's q");
    tensor *k = tensor_of(rec, desc.k, "tfvk_attention's k");
    tensor *v = tensor_of(rec, desc.v, "tfvk_attention's v");
    if (desc.cross && !r->encoded)
        graph_fail(GRAPH, "cross-attention needs tfvk_layer.encoded, which only the decoder of a "
                          "seq2seq model has");
    if (r->rope_angles && !desc.cross) {
        q = op_rope(GRAPH, q, r->rope_angles);
        k = op_rope(GRAPH, k, r->rope_angles);
    }
    if (is_decoding(r)) {
        k = (desc.cross ? record_source_history : record_history)(r, k, GRAPH->precision);
        v = (desc.cross ? record_source_history : record_history)(r, v, GRAPH->precision);
    }
    const attention_options options = {
        .d_head = SETTINGS->d_head,
        .scale = SETTINGS->attn_scale ? 1 / sqrt(SETTINGS->d_head) : 1,
        .dropout = r->training && SETTINGS->dropout > 0,
        .other_length = desc.cross || is_decoding(r),
        .unmasked = desc.cross || GRAPH->scope.on_source || SETTINGS->task == TFVK_TASK_MASKED,
    };
    const bool on_source = GRAPH->scope.on_source;
    GRAPH->scope.part = desc.cross ? "cross" : "attn";
    GRAPH->scope.on_source |= desc.cross != 0;
    const tensor *result = op_attention(GRAPH, q, k, v, options);
    GRAPH->scope.on_source = on_source;
    return handle_of(result);
}

static tfvk_tensor activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation)
{
    trace(rec, &activation, sizeof activation);
    return handle_of(op_activate(GRAPH, tensor_of(rec, x, "tfvk_activate"), activation));
}

static tfvk_tensor add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return handle_of(op_add(GRAPH, tensor_of(rec, a, "tfvk_add"), tensor_of(rec, b, "tfvk_add")));
}

static tfvk_tensor mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return handle_of(op_mul(GRAPH, tensor_of(rec, a, "tfvk_mul"), tensor_of(rec, b, "tfvk_mul")));
}

static tfvk_tensor scale(tfvk_rec *rec, tfvk_tensor x, double factor)
{
    trace(rec, &factor, sizeof factor);
    return handle_of(op_scale(GRAPH, tensor_of(rec, x, "tfvk_scale"), factor));
}

static tfvk_tensor dropout(tfvk_rec *rec, tfvk_tensor x)
{
    return handle_of(record_dropout(recorder_of(rec), tensor_of(rec, x, "tfvk_dropout")));
}

static tfvk_tensor reshape(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    trace(rec, shape.dims, MIN(shape.rank, TFVK_MAX_RANK) * sizeof *shape.dims);
    return handle_of(op_reshape(GRAPH, tensor_of(rec, x, "tfvk_reshape"), shape));
}

static tfvk_tensor slice(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t channels)
{
    trace(rec, (uint32_t[]){first, channels}, 2 * sizeof first);
    return handle_of(op_slice(GRAPH, tensor_of(rec, x, "tfvk_slice"), ALONG_COLS, first, channels));
}

static tfvk_tensor concat(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t part_count)
{
    tensor_list tensors = {0};
    for (uint32_t i = 0; parts && i < part_count; i++)
        GRAPH_PUSH(GRAPH, tensors, tensor_of(rec, parts[i], "tfvk_concat"));
    return handle_of(op_concat(GRAPH, tensors.items, tensors.count, ALONG_COLS));
}

static tfvk_tensor history_of(tfvk_rec *rec, tfvk_tensor x)
{
    if (!GRAPH->scope.custom)
        graph_fail(GRAPH, "tfvk_history works only inside a custom operation");
    return handle_of(
        record_history(recorder_of(rec), tensor_of(rec, x, "tfvk_history"), PRECISION_F32));
}

const tfvk_host host_calls = {
    .refuse = fail,
    .note = note,
    .option = option,
    .count = count,
    .shape_of = shape_of,
    .param = param,
    .linear = linear,
    .dense = dense,
    .norm = norm,
    .attention = attention,
    .activate = activate,
    .add = add,
    .mul = mul,
    .scale = scale,
    .dropout = dropout,
    .reshape = reshape,
    .slice = slice,
    .concat = concat,
    .apply = host_apply,
    .dispatch = host_dispatch,
    .history = history_of,
};
