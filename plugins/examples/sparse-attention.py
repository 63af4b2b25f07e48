"""Attention over pooled blocks, chosen blocks and a window.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, dense


def choose(q: Tensor, k: Tensor, block: int, count: int) -> Tensor:
    weights = ops.block_weights(q, k, pool=block)
    (b, t, heads, blocks), group = weights.shape, q.shape[-1] // k.shape[-1]
    weights = ops.sum(weights.reshape(b, t * heads // group, group, blocks), 2)
    numbers = ops.constant(range(blocks))
    behind = (ops.positions() // block).reshape(b, t, 1, 1) - numbers
    always = ops.maximum(abs(behind - 0.5) < 1, numbers < 1)
    weights = ops.select(always, group + 1, weights.reshape(b, t, heads // group, blocks))
    return ops.top_k(weights, min(count, blocks))[1]


@tfvk.block(name="sparse-attention")
def sparse_attention(
    x: Tensor, layer: Layer, block: int = 64, chosen: int = 16, window: int = 512
) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        blocks = choose(q, k, block, chosen)
        gates = ops.sigmoid(dense("attn.gates", x, 3 * layer.settings.heads)).chunk(3)
        y = ops.head_scale(attention(q, k, v, pool=block), gates[0])
        y = y + ops.head_scale(attention(q, k, v, block=block, chosen=blocks), gates[1])
        return y + ops.head_scale(attention(q, k, v, window=window), gates[2])

    return standard.layer(x, layer, attend=attend)
