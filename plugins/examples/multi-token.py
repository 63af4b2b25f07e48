"""One more layer, which learns to predict the token after next.

The example in C has its paper and its formulas.
"""

from dataclasses import replace

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import dense


@tfvk.block(
    name="multi-token",
    reshape=lambda model: replace(model.settings, layers=model.settings.layers + 1),
)
def multi_token(x: Tensor, layer: Layer, weight: float = 0.3) -> Tensor:
    if layer.settings.task != "causal":
        raise tfvk.InputError("it predicts later tokens, so it needs task=causal")
    layer = replace(layer, settings=replace(layer.settings, layers=layer.settings.layers - 1))
    if layer.index < layer.settings.layers:
        return standard.layer(x, layer)
    state = ops.norm("next.state_norm", x)
    token = ops.norm("next.token_norm", ops.lookup(ops.embedding_table(), ops.targets()))
    y = standard.layer(dense("next.join", ops.concat([state, token]), x.shape[-1]), layer)
    ops.add_loss(
        weight * ops.cross_entropy(ops.norm("next.norm", y), ops.head_weight(), ops.targets(1))
    )
    return x
