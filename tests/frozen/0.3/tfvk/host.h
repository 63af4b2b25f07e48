// Written by tools/generate from calls.h. Do not edit it.
#ifndef TFVK_HOST_H
#define TFVK_HOST_H

// The runtime's side of the calls. It only grows.
struct tfvk_host {
    void (*refuse)(tfvk_rec *rec, const char *format, va_list values);
    void (*note)(tfvk_rec *rec, const char *format, va_list values);
    double (*option)(tfvk_rec *rec, const char *name, double whole);
    uint64_t (*count)(tfvk_rec *rec, const tfvk_settings *settings, size_t size);
    tfvk_shape (*shape_of)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*param)(tfvk_rec *rec, const tfvk_param_desc *desc);
    tfvk_tensor (*linear)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight, tfvk_tensor bias);
    tfvk_tensor (*dense)(tfvk_rec *rec, const char *name, tfvk_tensor x, uint32_t channels,
                         double std);
    tfvk_tensor (*norm)(tfvk_rec *rec, const char *name, tfvk_tensor x);
    tfvk_tensor (*attention)(tfvk_rec *rec, const tfvk_attention_desc *desc);
    tfvk_tensor (*activate)(tfvk_rec *rec, tfvk_tensor x, uint32_t activation);
    tfvk_tensor (*add)(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);
    tfvk_tensor (*mul)(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);
    tfvk_tensor (*scale)(tfvk_rec *rec, tfvk_tensor x, double factor);
    tfvk_tensor (*dropout)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*reshape)(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape);
    tfvk_tensor (*slice)(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t count);
    tfvk_tensor (*concat)(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t count);
    tfvk_tensor (*apply)(tfvk_rec *rec, const tfvk_operation *operation, const tfvk_tensor *inputs,
                         uint32_t count);
    void (*dispatch)(tfvk_rec *rec, const tfvk_dispatch_desc *desc, tfvk_tensor *outputs);
    tfvk_tensor (*history)(tfvk_rec *rec, tfvk_tensor x);
    void (*blame)(tfvk_rec *rec, const char *file, int line);
    tfvk_tensor (*map)(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b,
                       tfvk_tensor c);
    tfvk_tensor (*constants)(tfvk_rec *rec, tfvk_shape shape, const double *values);
    tfvk_tensor (*broadcast)(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape);
    tfvk_tensor (*channel_sum)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*channel_mean)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*softmax)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*top_k)(tfvk_rec *rec, tfvk_tensor x, uint32_t k, tfvk_tensor *indices);
    tfvk_tensor (*gather)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor indices);
    tfvk_tensor (*scatter)(tfvk_rec *rec, tfvk_tensor values, tfvk_tensor indices,
                           uint32_t channels);
    tfvk_tensor (*normalize)(tfvk_rec *rec, tfvk_tensor x, const tfvk_norm_desc *desc);
    tfvk_tensor (*head_linear)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight);
    tfvk_tensor (*positions)(tfvk_rec *rec);
    tfvk_tensor (*token_ids)(tfvk_rec *rec);
    tfvk_tensor (*lookup)(tfvk_rec *rec, tfvk_tensor table, tfvk_tensor ids);
    tfvk_tensor (*shift)(tfvk_rec *rec, tfvk_tensor x, int32_t by);
    tfvk_tensor (*convolve)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor filter);
    tfvk_tensor (*scan)(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);
    tfvk_tensor (*token_mean)(tfvk_rec *rec, tfvk_tensor x);
    void (*share)(tfvk_rec *rec, uint32_t layer);
    tfvk_tensor (*keep)(tfvk_rec *rec, const char *name, tfvk_tensor x);
    tfvk_tensor (*recall)(tfvk_rec *rec, const char *name, uint32_t layer);
    tfvk_tensor (*add_loss)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*route)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor chosen, tfvk_tensor gates,
                         uint32_t experts);
    tfvk_tensor (*combine)(tfvk_rec *rec, tfvk_tensor rows);
    tfvk_tensor (*head_scale)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor gains);
    tfvk_tensor (*running_mean)(tfvk_rec *rec, tfvk_tensor x);
    tfvk_tensor (*transpose)(tfvk_rec *rec, tfvk_tensor x, int32_t first, int32_t second);
    tfvk_tensor (*sum)(tfvk_rec *rec, tfvk_tensor x, int32_t axis);
    tfvk_tensor (*matmul)(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b);
    tfvk_tensor (*recurrence)(tfvk_rec *rec, const tfvk_recurrence_desc *desc);
    tfvk_tensor (*block_weights)(tfvk_rec *rec, const tfvk_attention_desc *desc);
    tfvk_tensor (*documents)(tfvk_rec *rec);
    tfvk_tensor (*embedding_table)(tfvk_rec *rec);
    tfvk_tensor (*head_weight)(tfvk_rec *rec);
    tfvk_tensor (*targets)(tfvk_rec *rec, uint32_t ahead);
    tfvk_tensor (*cross_entropy)(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                                 tfvk_tensor targets);
    tfvk_tensor (*step)(tfvk_rec *rec);
    tfvk_tensor (*state)(tfvk_rec *rec, tfvk_shape shape);
    tfvk_tensor (*set_state)(tfvk_rec *rec, tfvk_tensor next);
    uint32_t (*wanted_part)(tfvk_rec *rec, uint32_t *layout);
    tfvk_tensor (*base_part)(tfvk_rec *rec, const tfvk_layer *layer, uint32_t part, tfvk_tensor x,
                             tfvk_attend attend, tfvk_part activate);
};

static inline void tfvk_refuse_(tfvk_rec *rec, const char *format, va_list values)
{
    rec->host->refuse(rec, format, values);
}

static inline void tfvk_note_(tfvk_rec *rec, const char *format, va_list values)
{
    rec->host->note(rec, format, values);
}

static inline double tfvk_option_(tfvk_rec *rec, const char *name, double whole)
{
    return rec->host->option(rec, name, whole);
}

static inline uint64_t tfvk_count_(tfvk_rec *rec, const tfvk_settings *settings, size_t size)
{
    return rec->host->count(rec, settings, size);
}

static inline tfvk_shape tfvk_shape_of(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->shape_of(rec, x);
}

static inline tfvk_tensor tfvk_param(tfvk_rec *rec, const tfvk_param_desc *desc)
{
    return rec->host->param(rec, desc);
}

static inline tfvk_tensor tfvk_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                                      tfvk_tensor bias)
{
    return rec->host->linear(rec, x, weight, bias);
}

static inline tfvk_tensor tfvk_dense(tfvk_rec *rec, const char *name, tfvk_tensor x,
                                     uint32_t channels, double std)
{
    return rec->host->dense(rec, name, x, channels, std);
}

static inline tfvk_tensor tfvk_norm(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return rec->host->norm(rec, name, x);
}

static inline tfvk_tensor tfvk_attention(tfvk_rec *rec, const tfvk_attention_desc *desc)
{
    return rec->host->attention(rec, desc);
}

static inline tfvk_tensor tfvk_activate(tfvk_rec *rec, tfvk_tensor x, uint32_t activation)
{
    return rec->host->activate(rec, x, activation);
}

static inline tfvk_tensor tfvk_add(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->add(rec, a, b);
}

static inline tfvk_tensor tfvk_mul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->mul(rec, a, b);
}

static inline tfvk_tensor tfvk_scale(tfvk_rec *rec, tfvk_tensor x, double factor)
{
    return rec->host->scale(rec, x, factor);
}

static inline tfvk_tensor tfvk_dropout(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->dropout(rec, x);
}

static inline tfvk_tensor tfvk_reshape(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    return rec->host->reshape(rec, x, shape);
}

static inline tfvk_tensor tfvk_slice(tfvk_rec *rec, tfvk_tensor x, uint32_t first, uint32_t count)
{
    return rec->host->slice(rec, x, first, count);
}

static inline tfvk_tensor tfvk_concat(tfvk_rec *rec, const tfvk_tensor *parts, uint32_t count)
{
    return rec->host->concat(rec, parts, count);
}

static inline tfvk_tensor tfvk_apply(tfvk_rec *rec, const tfvk_operation *operation,
                                     const tfvk_tensor *inputs, uint32_t count)
{
    return rec->host->apply(rec, operation, inputs, count);
}

static inline void tfvk_dispatch(tfvk_rec *rec, const tfvk_dispatch_desc *desc,
                                 tfvk_tensor *outputs)
{
    rec->host->dispatch(rec, desc, outputs);
}

static inline tfvk_tensor tfvk_history(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->history(rec, x);
}

static inline void tfvk_blame_(tfvk_rec *rec, const char *file, int line)
{
    rec->host->blame(rec, file, line);
}

static inline tfvk_tensor tfvk_map_(tfvk_rec *rec, const char *name, tfvk_tensor a, tfvk_tensor b,
                                    tfvk_tensor c)
{
    return rec->host->map(rec, name, a, b, c);
}

static inline tfvk_tensor tfvk_constants(tfvk_rec *rec, tfvk_shape shape, const double *values)
{
    return rec->host->constants(rec, shape, values);
}

static inline tfvk_tensor tfvk_broadcast(tfvk_rec *rec, tfvk_tensor x, tfvk_shape shape)
{
    return rec->host->broadcast(rec, x, shape);
}

static inline tfvk_tensor tfvk_channel_sum(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->channel_sum(rec, x);
}

static inline tfvk_tensor tfvk_channel_mean(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->channel_mean(rec, x);
}

static inline tfvk_tensor tfvk_softmax(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->softmax(rec, x);
}

static inline tfvk_tensor tfvk_top_k(tfvk_rec *rec, tfvk_tensor x, uint32_t k, tfvk_tensor *indices)
{
    return rec->host->top_k(rec, x, k, indices);
}

static inline tfvk_tensor tfvk_gather(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor indices)
{
    return rec->host->gather(rec, x, indices);
}

static inline tfvk_tensor tfvk_scatter(tfvk_rec *rec, tfvk_tensor values, tfvk_tensor indices,
                                       uint32_t channels)
{
    return rec->host->scatter(rec, values, indices, channels);
}

static inline tfvk_tensor tfvk_normalize(tfvk_rec *rec, tfvk_tensor x, const tfvk_norm_desc *desc)
{
    return rec->host->normalize(rec, x, desc);
}

static inline tfvk_tensor tfvk_head_linear(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight)
{
    return rec->host->head_linear(rec, x, weight);
}

static inline tfvk_tensor tfvk_positions(tfvk_rec *rec)
{
    return rec->host->positions(rec);
}

static inline tfvk_tensor tfvk_token_ids(tfvk_rec *rec)
{
    return rec->host->token_ids(rec);
}

static inline tfvk_tensor tfvk_lookup(tfvk_rec *rec, tfvk_tensor table, tfvk_tensor ids)
{
    return rec->host->lookup(rec, table, ids);
}

static inline tfvk_tensor tfvk_shift(tfvk_rec *rec, tfvk_tensor x, int32_t by)
{
    return rec->host->shift(rec, x, by);
}

static inline tfvk_tensor tfvk_convolve(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor filter)
{
    return rec->host->convolve(rec, x, filter);
}

static inline tfvk_tensor tfvk_scan(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->scan(rec, a, b);
}

static inline tfvk_tensor tfvk_token_mean(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->token_mean(rec, x);
}

static inline void tfvk_share(tfvk_rec *rec, uint32_t layer)
{
    rec->host->share(rec, layer);
}

static inline tfvk_tensor tfvk_keep(tfvk_rec *rec, const char *name, tfvk_tensor x)
{
    return rec->host->keep(rec, name, x);
}

static inline tfvk_tensor tfvk_recall(tfvk_rec *rec, const char *name, uint32_t layer)
{
    return rec->host->recall(rec, name, layer);
}

static inline tfvk_tensor tfvk_add_loss(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->add_loss(rec, x);
}

static inline tfvk_tensor tfvk_route(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor chosen,
                                     tfvk_tensor gates, uint32_t experts)
{
    return rec->host->route(rec, x, chosen, gates, experts);
}

static inline tfvk_tensor tfvk_combine(tfvk_rec *rec, tfvk_tensor rows)
{
    return rec->host->combine(rec, rows);
}

static inline tfvk_tensor tfvk_head_scale(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor gains)
{
    return rec->host->head_scale(rec, x, gains);
}

static inline tfvk_tensor tfvk_running_mean(tfvk_rec *rec, tfvk_tensor x)
{
    return rec->host->running_mean(rec, x);
}

static inline tfvk_tensor tfvk_transpose(tfvk_rec *rec, tfvk_tensor x, int32_t first,
                                         int32_t second)
{
    return rec->host->transpose(rec, x, first, second);
}

static inline tfvk_tensor tfvk_sum(tfvk_rec *rec, tfvk_tensor x, int32_t axis)
{
    return rec->host->sum(rec, x, axis);
}

static inline tfvk_tensor tfvk_matmul(tfvk_rec *rec, tfvk_tensor a, tfvk_tensor b)
{
    return rec->host->matmul(rec, a, b);
}

static inline tfvk_tensor tfvk_recurrence(tfvk_rec *rec, const tfvk_recurrence_desc *desc)
{
    return rec->host->recurrence(rec, desc);
}

static inline tfvk_tensor tfvk_block_weights(tfvk_rec *rec, const tfvk_attention_desc *desc)
{
    return rec->host->block_weights(rec, desc);
}

static inline tfvk_tensor tfvk_documents(tfvk_rec *rec)
{
    return rec->host->documents(rec);
}

static inline tfvk_tensor tfvk_embedding_table(tfvk_rec *rec)
{
    return rec->host->embedding_table(rec);
}

static inline tfvk_tensor tfvk_head_weight(tfvk_rec *rec)
{
    return rec->host->head_weight(rec);
}

static inline tfvk_tensor tfvk_targets(tfvk_rec *rec, uint32_t ahead)
{
    return rec->host->targets(rec, ahead);
}

static inline tfvk_tensor tfvk_cross_entropy(tfvk_rec *rec, tfvk_tensor x, tfvk_tensor weight,
                                             tfvk_tensor targets)
{
    return rec->host->cross_entropy(rec, x, weight, targets);
}

static inline tfvk_tensor tfvk_step(tfvk_rec *rec)
{
    return rec->host->step(rec);
}

static inline tfvk_tensor tfvk_state(tfvk_rec *rec, tfvk_shape shape)
{
    return rec->host->state(rec, shape);
}

static inline tfvk_tensor tfvk_set_state(tfvk_rec *rec, tfvk_tensor next)
{
    return rec->host->set_state(rec, next);
}

static inline uint32_t tfvk_wanted_part_(tfvk_rec *rec, uint32_t *layout)
{
    return rec->host->wanted_part(rec, layout);
}

static inline tfvk_tensor tfvk_base_part_(tfvk_rec *rec, const tfvk_layer *layer, uint32_t part,
                                          tfvk_tensor x, tfvk_attend attend, tfvk_part activate)
{
    return rec->host->base_part(rec, layer, part, x, attend, activate);
}

// A call that fails reports its line of the plugin's source.
#define tfvk_param(...) TFVK_AT_LINE_(tfvk_param, __VA_ARGS__)
#define tfvk_linear(...) TFVK_AT_LINE_(tfvk_linear, __VA_ARGS__)
#define tfvk_dense(...) TFVK_AT_LINE_(tfvk_dense, __VA_ARGS__)
#define tfvk_norm(...) TFVK_AT_LINE_(tfvk_norm, __VA_ARGS__)
#define tfvk_attention(...) TFVK_AT_LINE_(tfvk_attention, __VA_ARGS__)
#define tfvk_activate(...) TFVK_AT_LINE_(tfvk_activate, __VA_ARGS__)
#define tfvk_dropout(...) TFVK_AT_LINE_(tfvk_dropout, __VA_ARGS__)
#define tfvk_normalize(...) TFVK_AT_LINE_(tfvk_normalize, __VA_ARGS__)
#define tfvk_head_linear(...) TFVK_AT_LINE_(tfvk_head_linear, __VA_ARGS__)
#define tfvk_head_scale(...) TFVK_AT_LINE_(tfvk_head_scale, __VA_ARGS__)
#define tfvk_reshape(...) TFVK_AT_LINE_(tfvk_reshape, __VA_ARGS__)
#define tfvk_slice(...) TFVK_AT_LINE_(tfvk_slice, __VA_ARGS__)
#define tfvk_concat(...) TFVK_AT_LINE_(tfvk_concat, __VA_ARGS__)
#define tfvk_broadcast(...) TFVK_AT_LINE_(tfvk_broadcast, __VA_ARGS__)
#define tfvk_transpose(...) TFVK_AT_LINE_(tfvk_transpose, __VA_ARGS__)
#define tfvk_sum(...) TFVK_AT_LINE_(tfvk_sum, __VA_ARGS__)
#define tfvk_matmul(...) TFVK_AT_LINE_(tfvk_matmul, __VA_ARGS__)
#define tfvk_add(...) TFVK_AT_LINE_(tfvk_add, __VA_ARGS__)
#define tfvk_mul(...) TFVK_AT_LINE_(tfvk_mul, __VA_ARGS__)
#define tfvk_scale(...) TFVK_AT_LINE_(tfvk_scale, __VA_ARGS__)
#define tfvk_constants(...) TFVK_AT_LINE_(tfvk_constants, __VA_ARGS__)
#define tfvk_constant(...) TFVK_AT_LINE_(tfvk_constant, __VA_ARGS__)
#define tfvk_map1(...) TFVK_AT_LINE_(tfvk_map1, __VA_ARGS__)
#define tfvk_map2(...) TFVK_AT_LINE_(tfvk_map2, __VA_ARGS__)
#define tfvk_map3(...) TFVK_AT_LINE_(tfvk_map3, __VA_ARGS__)
#define tfvk_channel_sum(...) TFVK_AT_LINE_(tfvk_channel_sum, __VA_ARGS__)
#define tfvk_channel_mean(...) TFVK_AT_LINE_(tfvk_channel_mean, __VA_ARGS__)
#define tfvk_softmax(...) TFVK_AT_LINE_(tfvk_softmax, __VA_ARGS__)
#define tfvk_top_k(...) TFVK_AT_LINE_(tfvk_top_k, __VA_ARGS__)
#define tfvk_channel_max(...) TFVK_AT_LINE_(tfvk_channel_max, __VA_ARGS__)
#define tfvk_gather(...) TFVK_AT_LINE_(tfvk_gather, __VA_ARGS__)
#define tfvk_scatter(...) TFVK_AT_LINE_(tfvk_scatter, __VA_ARGS__)
#define tfvk_positions(...) TFVK_AT_LINE_(tfvk_positions, __VA_ARGS__)
#define tfvk_token_ids(...) TFVK_AT_LINE_(tfvk_token_ids, __VA_ARGS__)
#define tfvk_lookup(...) TFVK_AT_LINE_(tfvk_lookup, __VA_ARGS__)
#define tfvk_shift(...) TFVK_AT_LINE_(tfvk_shift, __VA_ARGS__)
#define tfvk_convolve(...) TFVK_AT_LINE_(tfvk_convolve, __VA_ARGS__)
#define tfvk_scan(...) TFVK_AT_LINE_(tfvk_scan, __VA_ARGS__)
#define tfvk_running_sum(...) TFVK_AT_LINE_(tfvk_running_sum, __VA_ARGS__)
#define tfvk_running_mean(...) TFVK_AT_LINE_(tfvk_running_mean, __VA_ARGS__)
#define tfvk_recurrence(...) TFVK_AT_LINE_(tfvk_recurrence, __VA_ARGS__)
#define tfvk_block_weights(...) TFVK_AT_LINE_(tfvk_block_weights, __VA_ARGS__)
#define tfvk_documents(...) TFVK_AT_LINE_(tfvk_documents, __VA_ARGS__)
#define tfvk_token_mean(...) TFVK_AT_LINE_(tfvk_token_mean, __VA_ARGS__)
#define tfvk_keep(...) TFVK_AT_LINE_(tfvk_keep, __VA_ARGS__)
#define tfvk_recall(...) TFVK_AT_LINE_(tfvk_recall, __VA_ARGS__)
#define tfvk_add_loss(...) TFVK_AT_LINE_(tfvk_add_loss, __VA_ARGS__)
#define tfvk_embedding_table(...) TFVK_AT_LINE_(tfvk_embedding_table, __VA_ARGS__)
#define tfvk_head_weight(...) TFVK_AT_LINE_(tfvk_head_weight, __VA_ARGS__)
#define tfvk_targets(...) TFVK_AT_LINE_(tfvk_targets, __VA_ARGS__)
#define tfvk_cross_entropy(...) TFVK_AT_LINE_(tfvk_cross_entropy, __VA_ARGS__)
#define tfvk_step(...) TFVK_AT_LINE_(tfvk_step, __VA_ARGS__)
#define tfvk_route(...) TFVK_AT_LINE_(tfvk_route, __VA_ARGS__)
#define tfvk_combine(...) TFVK_AT_LINE_(tfvk_combine, __VA_ARGS__)
#define tfvk_apply(...) TFVK_AT_LINE_(tfvk_apply, __VA_ARGS__)
#define tfvk_history(...) TFVK_AT_LINE_(tfvk_history, __VA_ARGS__)
#define tfvk_state(...) TFVK_AT_LINE_(tfvk_state, __VA_ARGS__)
#define tfvk_set_state(...) TFVK_AT_LINE_(tfvk_set_state, __VA_ARGS__)
#define tfvk_dispatch(rec, ...)                                                                    \
    (tfvk_dispatch(rec, __VA_ARGS__), tfvk_blame_(rec, __FILE__, __LINE__))

#endif
