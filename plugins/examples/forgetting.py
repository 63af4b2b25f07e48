"""A forget gate on attention's scores.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import attention, dense


@tfvk.block(name="forgetting")
def forgetting(x: Tensor, layer: Layer) -> Tensor:
    if layer.settings.task != "causal":
        raise tfvk.InputError("it forgets earlier tokens, so it needs task=causal")

    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        forgotten = ops.softplus(-dense("attn.forget", x, layer.settings.heads))
        return attention(q, k, v, key_bias=ops.running_sum(forgotten))

    return standard.layer(x, layer, attend=attend)
