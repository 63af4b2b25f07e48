"""Each token goes to a few of several FFNs.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import param


@tfvk.block(name="experts")
def experts(
    x: Tensor, layer: Layer, experts: int = 8, top_k: int = 2, balance: float = 0.01
) -> Tensor:
    def ffn(x: Tensor) -> Tensor:
        router = param("ffn.router.weight", (experts, x.shape[-1]), std=0.02)
        probabilities = ops.softmax(x @ router.T)
        gates, chosen = ops.top_k(probabilities, top_k)
        gates = gates / ops.channel_sum(gates) if top_k > 1 else gates
        shares = ops.token_mean(ops.scatter(1 / top_k, chosen, experts))
        ops.add_loss(balance * experts * ops.channel_sum(shares * ops.token_mean(probabilities)))
        return ops.combine(standard.ffn(ops.route(x, chosen, gates, experts), layer))

    return standard.layer(x, layer, ffn=ffn)
