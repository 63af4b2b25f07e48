"""A transformer layer. Write its forward pass; tfvk derives the rest. tfvk.ops has the calls."""

from typing import Annotated

import tfvk
from tfvk import Tensor
from tfvk.ops import activate, activation_inputs, attention, dense, dropout, norm


def self_attention(x: Tensor, s: tfvk.Settings, std: float) -> Tensor:
    width = s.heads * s.d_head
    q = dense("attn.q", x, width, std)
    k = dense("attn.k", x, width, std)
    v = dense("attn.v", x, width, std)
    return dropout(dense("attn.out", attention(q, k, v), s.d_model, std))


def ffn(x: Tensor, s: tfvk.Settings, std: float) -> Tensor:
    up = dense("ffn.up", x, activation_inputs(s.activation, s.d_ff), std)
    return dropout(dense("ffn.down", activate(up, s.activation), s.d_model, std))


@tfvk.block(name="@NAME@")
def record(
    x: Tensor,
    layer: tfvk.Layer,
    init_std: Annotated[float, tfvk.Between(0, 1), "the deviation of the initial weights"] = 0.02,
) -> Tensor:
    """attention and an FFN, to be changed"""
    x = x + self_attention(norm("norm1", x), layer.settings, init_std)
    x = x + ffn(norm("norm2", x), layer.settings, init_std)
    return x
