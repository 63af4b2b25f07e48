"""Several residual streams, mixed by doubly stochastic matrices.

The example in C has its paper and its formulas.
"""

from collections.abc import Callable

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import param

EPSILON = 1e-6


@tfvk.block(name="hyper-connections")
def hyper_connections(x: Tensor, layer: Layer, streams: int = 4, steps: int = 20) -> Tensor:
    (b, t, d), n = x.shape, streams

    def logits_of(name: str, xs: Tensor) -> Tensor:
        weight = param(f"{name}.weight", (n * (2 + n), n * d), std=0.02)
        z = ops.normalize(xs.reshape(b, t, n * d), "rms") @ weight.T
        gains = param(f"{name}.gains", 3, mean=0.01)
        z = z * ops.gather(gains, ops.constant([0] * n + [1] * n + [2] * n * n))
        return z + param(f"{name}.bias", n * (2 + n))

    def connect(
        xs: Tensor, name: str, norm: str, part: Callable[[Tensor, Layer], Tensor]
    ) -> Tensor:
        z = logits_of(f"hyper.{name}", xs)
        pre = (ops.sigmoid(z[..., :n]) + EPSILON).reshape(b, t, 1, n)
        post = (2 * ops.sigmoid(z[..., n : 2 * n])).reshape(b, t, n, 1)
        mix = ops.exp(z[..., 2 * n :].reshape(b, t, n, n))
        mix = mix / ops.sum(mix, -1) + EPSILON
        for each in range(1, 2 * steps):
            mix = mix / (ops.sum(mix, -2 if each % 2 else -1) + EPSILON)
        mix = ops.transpose(mix)
        y = part(ops.norm(norm, (pre @ xs).reshape(b, t, d)), layer)
        return post @ y.reshape(b, t, 1, d) + mix @ xs

    xs = (
        ops.recall("streams", layer.index - 1)
        if layer.index
        else ops.broadcast(x.reshape(b, t, 1, d), b, t, n, d)
    )
    xs = connect(xs, "attn", "norm1", standard.attention)
    xs = connect(xs, "ffn", "norm2", standard.ffn)
    return ops.sum(ops.keep("streams", xs), 2).reshape(b, t, d)
