"""A gated delta rule in place of attention.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, recurrent, standard


@tfvk.block(name="gated-deltanet", reshape=recurrent.reshape)
def gated_deltanet(x: Tensor, layer: Layer, attention_every: int = 0) -> Tensor:
    heads, d_head = layer.settings.heads, layer.settings.d_head

    def mixer(x: Tensor) -> Tensor:
        q, k, v = ops.silu(
            recurrent.short_conv(recurrent.project("attn.in.weight", x, 3 * heads * d_head))
        ).chunk(3)
        decay = recurrent.log_decay(
            recurrent.time_step(recurrent.project("attn.decay.weight", x, heads)), heads
        )
        beta = ops.sigmoid(recurrent.project("attn.beta.weight", x, heads))
        y = ops.recurrence(q, k, v, log_decay=decay, beta=beta, unit_keys=True, scale=d_head**-0.5)
        y = ops.normalize(y, "rms", name="attn.norm", heads=heads)
        return standard.output(
            "attn.out",
            y * ops.silu(recurrent.project("attn.gate.weight", x, heads * d_head)),
            layer,
        )

    return recurrent.layer(x, layer, mixer, attention_every)
