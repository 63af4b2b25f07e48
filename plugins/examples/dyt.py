"""A scaled tanh in place of each norm.

The example in C has its paper and its formulas.
"""

import math
from dataclasses import replace
from typing import Annotated, Literal

import tfvk
from tfvk import Earlier, Layer, Tensor, ops, standard
from tfvk.ops import param

DytForm = Annotated[Literal["language", "vision"], Earlier("vision")]


def dyt_embedded(x: Tensor, layer: Layer, form: DytForm = "language") -> Tensor:
    if form == "vision":
        return x
    return x * param("embed.scale", 1, mean=math.sqrt(layer.settings.d_model))


@tfvk.block(
    name="dyt",
    reshape=lambda model: replace(model.settings, final_norm=False),
    embedded=dyt_embedded,
)
def dyt(x: Tensor, layer: Layer, alpha: float = 1, form: DytForm = "language") -> Tensor:
    def norm(name: str, x: Tensor, weight: float = 1) -> Tensor:
        x = ops.tanh(x * param(f"{name}.alpha", 1, mean=alpha))
        x = x * param(f"{name}.weight", x.shape[-1], mean=weight)
        return x + param(f"{name}.bias", x.shape[-1]) if form == "vision" else x

    x = standard.layer(x, layer, norm=norm)
    last = 1 if form == "vision" else math.sqrt(max(4096 / x.shape[-1], 1))
    return norm("norm_final", x, last) if layer.index + 1 == layer.settings.layers else x
