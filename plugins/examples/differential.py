"""The difference of two attention maps.

The example in C has its paper and its formulas.
"""

import math

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, param


@tfvk.block(name="differential")
def differential(x: Tensor, layer: Layer) -> Tensor:
    s, lambda_init = layer.settings, 0.8 - 0.6 * math.exp(-0.3 * layer.index)

    def exp_of_dot(n: int) -> Tensor:
        q, k = (param(f"attn.lambda_{side}{n}", s.d_head, std=0.1) for side in "qk")
        return ops.exp(ops.channel_sum(q * k))

    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        weight = exp_of_dot(1) - exp_of_dot(2) + lambda_init
        (q1, q2), (k1, k2) = q.chunk(2), k.chunk(2)
        y = attention(q1, k1, v) - weight * attention(q2, k2, v)
        return ops.normalize(y, "rms", name="attn.norm", heads=s.heads // 2) * (1 - lambda_init)

    return standard.layer(x, layer, attend=attend)
