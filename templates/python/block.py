"""The standard layer, to be changed: as it stands, it gives the standard block's losses exactly.

Write the forward pass, and tfvk derives the rest. tfvk.ops has the calls, and tfvk.standard the
parts that can be replaced.
"""

import math
from typing import Annotated

import tfvk
from tfvk import Tensor, standard
from tfvk.ops import activate, activation_inputs, attention, dense, dropout


@tfvk.block(name="@NAME@")
def record(
    x: Tensor,
    layer: tfvk.Layer,
    init_std: Annotated[float, tfvk.Between(0, 1), "the deviation of the initial weights"] = 0.02,
) -> Tensor:
    """attention and an FFN, to be changed"""
    s = layer.settings
    # What adds to the residual stream starts smaller, so that it does not grow with the depth.
    output_std = init_std / math.sqrt(2 * s.layers)

    def self_attention(x: Tensor) -> Tensor:
        q, k, v = dense("attn.qkv", x, 3 * s.heads * s.d_head, init_std).chunk(3)
        return dropout(dense("attn.out", attention(q, k, v), s.d_model, output_std))

    def ffn(x: Tensor) -> Tensor:
        up = dense("ffn.up", x, activation_inputs(s.activation, s.d_ff), init_std)
        return dropout(dense("ffn.down", activate(up, s.activation), s.d_model, output_std))

    # x += attention(norm(x)), and then x += ffn(norm(x)).
    return standard.layer(x, layer, attention=self_attention, ffn=ffn)
