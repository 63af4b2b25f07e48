"""Attention over earlier layers in place of the residual sum.

The example in C has its paper and its formulas.
"""

import math

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import param


def read(name: str, values: list[Tensor]) -> Tensor:
    if len(values) == 1:
        return values[0]
    d = values[0].shape[-1]
    query = param(f"residual.{name}.query", d) * param(f"residual.{name}.gain", d, mean=1)
    scores = [
        ops.rsqrt(ops.channel_mean(v * v) + 1e-6) * ops.channel_sum(v * query) for v in values
    ]
    weights = ops.softmax(ops.concat(scores)).chunk(len(values))
    first, *others = (v * weight for v, weight in zip(values, weights, strict=True))
    return sum(others, first)


@tfvk.block(name="attention-residuals")
def attention_residuals(x: Tensor, layer: Layer, groups: int = 8) -> Tensor:
    size = math.ceil(layer.settings.layers / groups)
    ops.keep("input", x)
    ended = [ops.recall("input", first) for first in range(0, layer.index, size)]
    y = standard.attention(ops.norm("norm1", read("attn", [*ended, x])), layer)
    ended, y = (ended, x + y) if layer.index % size else ([*ended, x], y)
    y = y + standard.ffn(ops.norm("norm2", read("ffn", [*ended, y])), layer)
    return read("head", [*ended, y]) if layer.index + 1 == layer.settings.layers else y
