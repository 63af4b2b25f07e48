"""Every layer mixes in the first layer's values.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, param


@tfvk.block(name="value-residual")
def value_residual(x: Tensor, layer: Layer) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if layer.index == 0:
            return attention(q, k, ops.keep("v", v))
        first = param("attn.lambda_first", 1, mean=0.5) * ops.recall("v", 0)
        return attention(q, k, first + param("attn.lambda_own", 1, mean=0.5) * v)

    return standard.layer(x, layer, attend=attend)
