"""Layers share their parameters.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard


@tfvk.block(name="shared-layers")
def shared_layers(x: Tensor, layer: Layer, distinct: int = 1) -> Tensor:
    ops.share(layer.index % distinct)
    return standard.layer(x, layer)
