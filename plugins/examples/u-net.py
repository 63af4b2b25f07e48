"""Skips from the first half of the layers to the second.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import param


@tfvk.block(name="u-net")
def u_net(x: Tensor, layer: Layer) -> Tensor:
    mirror = layer.settings.layers - 1 - layer.index
    if mirror < layer.index:
        x = x + param("skip.gain", 1, mean=1) * ops.recall("output", mirror)
    return ops.keep("output", standard.layer(x, layer))
