// Makes a call that fails report its line of the plugin's source. plugin.h includes this.
#ifndef TFVK_LINES_H
#define TFVK_LINES_H

static inline tfvk_tensor tfvk_at_line_(tfvk_rec *rec, const char *file, int line,
                                        tfvk_tensor result)
{
    if (!result.id)
        rec->host->blame(rec, file, line);
    return result;
}

#define TFVK_FIRST_(first, ...) first
#define TFVK_CALL_(function, ...)                                                                  \
    tfvk_at_line_(TFVK_FIRST_(__VA_ARGS__, 0), __FILE__, __LINE__, (function)(__VA_ARGS__))

#define tfvk_param(...) TFVK_CALL_(tfvk_param, __VA_ARGS__)
#define tfvk_linear(...) TFVK_CALL_(tfvk_linear, __VA_ARGS__)
#define tfvk_dense(...) TFVK_CALL_(tfvk_dense, __VA_ARGS__)
#define tfvk_norm(...) TFVK_CALL_(tfvk_norm, __VA_ARGS__)
#define tfvk_attention(...) TFVK_CALL_(tfvk_attention, __VA_ARGS__)
#define tfvk_activate(...) TFVK_CALL_(tfvk_activate, __VA_ARGS__)
#define tfvk_dropout(...) TFVK_CALL_(tfvk_dropout, __VA_ARGS__)
#define tfvk_normalize(...) TFVK_CALL_(tfvk_normalize, __VA_ARGS__)
#define tfvk_head_linear(...) TFVK_CALL_(tfvk_head_linear, __VA_ARGS__)
#define tfvk_head_scale(...) TFVK_CALL_(tfvk_head_scale, __VA_ARGS__)
#define tfvk_reshape(...) TFVK_CALL_(tfvk_reshape, __VA_ARGS__)
#define tfvk_slice(...) TFVK_CALL_(tfvk_slice, __VA_ARGS__)
#define tfvk_concat(...) TFVK_CALL_(tfvk_concat, __VA_ARGS__)
#define tfvk_broadcast(...) TFVK_CALL_(tfvk_broadcast, __VA_ARGS__)
#define tfvk_add(...) TFVK_CALL_(tfvk_add, __VA_ARGS__)
#define tfvk_mul(...) TFVK_CALL_(tfvk_mul, __VA_ARGS__)
#define tfvk_scale(...) TFVK_CALL_(tfvk_scale, __VA_ARGS__)
#define tfvk_constants(...) TFVK_CALL_(tfvk_constants, __VA_ARGS__)
#define tfvk_constant(...) TFVK_CALL_(tfvk_constant, __VA_ARGS__)
#define tfvk_map1(...) TFVK_CALL_(tfvk_map1, __VA_ARGS__)
#define tfvk_map2(...) TFVK_CALL_(tfvk_map2, __VA_ARGS__)
#define tfvk_map3(...) TFVK_CALL_(tfvk_map3, __VA_ARGS__)
#define tfvk_channel_sum(...) TFVK_CALL_(tfvk_channel_sum, __VA_ARGS__)
#define tfvk_channel_mean(...) TFVK_CALL_(tfvk_channel_mean, __VA_ARGS__)
#define tfvk_channel_max(...) TFVK_CALL_(tfvk_channel_max, __VA_ARGS__)
#define tfvk_softmax(...) TFVK_CALL_(tfvk_softmax, __VA_ARGS__)
#define tfvk_top_k(...) TFVK_CALL_(tfvk_top_k, __VA_ARGS__)
#define tfvk_gather(...) TFVK_CALL_(tfvk_gather, __VA_ARGS__)
#define tfvk_scatter(...) TFVK_CALL_(tfvk_scatter, __VA_ARGS__)
#define tfvk_positions(...) TFVK_CALL_(tfvk_positions, __VA_ARGS__)
#define tfvk_token_ids(...) TFVK_CALL_(tfvk_token_ids, __VA_ARGS__)
#define tfvk_lookup(...) TFVK_CALL_(tfvk_lookup, __VA_ARGS__)
#define tfvk_shift(...) TFVK_CALL_(tfvk_shift, __VA_ARGS__)
#define tfvk_convolve(...) TFVK_CALL_(tfvk_convolve, __VA_ARGS__)
#define tfvk_scan(...) TFVK_CALL_(tfvk_scan, __VA_ARGS__)
#define tfvk_running_sum(...) TFVK_CALL_(tfvk_running_sum, __VA_ARGS__)
#define tfvk_running_mean(...) TFVK_CALL_(tfvk_running_mean, __VA_ARGS__)
#define tfvk_token_mean(...) TFVK_CALL_(tfvk_token_mean, __VA_ARGS__)
#define tfvk_keep(...) TFVK_CALL_(tfvk_keep, __VA_ARGS__)
#define tfvk_recall(...) TFVK_CALL_(tfvk_recall, __VA_ARGS__)
#define tfvk_add_loss(...) TFVK_CALL_(tfvk_add_loss, __VA_ARGS__)
#define tfvk_route(...) TFVK_CALL_(tfvk_route, __VA_ARGS__)
#define tfvk_combine(...) TFVK_CALL_(tfvk_combine, __VA_ARGS__)
#define tfvk_apply(...) TFVK_CALL_(tfvk_apply, __VA_ARGS__)
#define tfvk_history(...) TFVK_CALL_(tfvk_history, __VA_ARGS__)
#define tfvk_dispatch(rec, ...)                                                                    \
    (tfvk_dispatch(rec, __VA_ARGS__), (rec)->host->blame(rec, __FILE__, __LINE__))

#endif
