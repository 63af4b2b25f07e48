"""A gated recurrence in place of attention.

The example in C has its paper and its formulas.
"""

from typing import Annotated

import tfvk
from tfvk import Earlier, Layer, Tensor, ops, standard
from tfvk.ops import dense


@tfvk.block(name="min-gru")
def min_gru(x: Tensor, layer: Layer, positive: Annotated[bool, Earlier(False)] = True) -> Tensor:
    def recur(x: Tensor) -> Tensor:
        width = layer.settings.heads * layer.settings.d_head
        z = ops.sigmoid(dense("attn.z", x, width))
        h = dense("attn.h", x, width)
        h = ops.select(h < 0, ops.sigmoid(h), h + 0.5) if positive else h
        return standard.output("attn.out", ops.scan(1 - z, z * h), layer)

    return standard.layer(x, layer, attention=recur)
