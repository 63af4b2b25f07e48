// Written by tools/generate from tfvk/calls.h. Do not edit it.
#pragma once

// clang-format off
#define HOST_CALLS(X) \
    X(refuse) \
    X(note) \
    X(option) \
    X(count) \
    X(shape_of) \
    X(param) \
    X(linear) \
    X(dense) \
    X(norm) \
    X(attention) \
    X(activate) \
    X(add) \
    X(mul) \
    X(scale) \
    X(dropout) \
    X(reshape) \
    X(slice) \
    X(concat) \
    X(apply) \
    X(dispatch) \
    X(history) \
    X(blame) \
    X(map) \
    X(constants) \
    X(broadcast) \
    X(channel_sum) \
    X(channel_mean) \
    X(softmax) \
    X(top_k) \
    X(gather) \
    X(scatter) \
    X(normalize) \
    X(head_linear) \
    X(positions) \
    X(token_ids) \
    X(lookup) \
    X(shift) \
    X(convolve) \
    X(scan) \
    X(token_mean) \
    X(share) \
    X(keep) \
    X(recall) \
    X(add_loss) \
    X(route) \
    X(combine) \
    X(head_scale) \
    X(running_mean) \
    X(transpose) \
    X(sum) \
    X(matmul) \
    X(recurrence) \
    X(block_weights) \
    X(documents) \
    X(embedding_table) \
    X(head_weight) \
    X(targets) \
    X(cross_entropy) \
    X(step) \
    X(state) \
    X(set_state)
// clang-format on
