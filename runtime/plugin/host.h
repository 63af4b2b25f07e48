// The runtime's side of tfvk/calls.h. Each call checks what the plugin passed, and hands on.
#pragma once

#include "plugin/call.h"

extern const tfvk_host host_calls;

// The type of a function in that table.
#define HOST_CALL(name) __typeof__(*host_calls.name) host_##name

// host_parameters.c
HOST_CALL(param);
HOST_CALL(linear);
HOST_CALL(dense);
HOST_CALL(norm);
HOST_CALL(normalize);
HOST_CALL(head_linear);

// host_values.c
HOST_CALL(map);
HOST_CALL(add);
HOST_CALL(mul);
HOST_CALL(scale);
HOST_CALL(head_scale);
HOST_CALL(constants);
HOST_CALL(activate);
HOST_CALL(dropout);
HOST_CALL(shape_of);
HOST_CALL(reshape);
HOST_CALL(slice);
HOST_CALL(concat);
HOST_CALL(broadcast);
HOST_CALL(channel_sum);
HOST_CALL(channel_mean);
HOST_CALL(softmax);
HOST_CALL(top_k);
HOST_CALL(gather);
HOST_CALL(scatter);

// host_tokens.c
HOST_CALL(positions);
HOST_CALL(token_ids);
HOST_CALL(lookup);
HOST_CALL(shift);
HOST_CALL(convolve);
HOST_CALL(scan);
HOST_CALL(running_mean);
HOST_CALL(token_mean);

// host_attention.c
HOST_CALL(attention);

// host_layers.c
HOST_CALL(share);
HOST_CALL(keep);
HOST_CALL(recall);
HOST_CALL(add_loss);

// host_experts.c
HOST_CALL(route);
HOST_CALL(combine);

// host_custom.c
HOST_CALL(apply);
HOST_CALL(dispatch);
HOST_CALL(history);
