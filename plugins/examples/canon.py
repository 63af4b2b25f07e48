"""Short convolutions around attention and the FFN.

The example in C has its paper and its formulas.
"""

import math

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, param


@tfvk.block(name="canon")
def canon(x: Tensor, layer: Layer, taps: int = 4) -> Tensor:
    def mix(place: str, x: Tensor) -> Tensor:
        weights = param(f"canon.{place}", (taps, x.shape[-1]), std=1 / math.sqrt(3 * taps))
        return x + ops.convolve(x, weights)

    return standard.layer(
        x,
        layer,
        norm=lambda name, x: mix(name, ops.norm(name, x)),
        attend=lambda x, q, k, v: attention(mix("q", q), mix("k", k), mix("v", v)),
        activate=lambda up: ops.activate(mix("up", up), layer.settings.activation),
    )
