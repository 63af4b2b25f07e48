"""A sigmoid gate on attention's result.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, dense


@tfvk.block(name="gated-attention")
def gated_attention(x: Tensor, layer: Layer) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return attention(q, k, v) * ops.sigmoid(dense("attn.gate", x, q.shape[-1]))

    return standard.layer(x, layer, attend=attend)
