"""Scores fall with distance, in place of positions.

The example in C has its paper and its formulas.
"""

from dataclasses import replace

import tfvk
from tfvk import Layer, Tensor, standard
from tfvk.ops import attention


@tfvk.block(name="alibi", reshape=lambda model: replace(model.settings, positions="none"))
def alibi(x: Tensor, layer: Layer) -> Tensor:
    return standard.layer(x, layer, attend=lambda x, q, k, v: attention(q, k, v, alibi=True))
