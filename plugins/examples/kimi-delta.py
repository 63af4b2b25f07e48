"""A delta rule with a decay for each channel.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, recurrent, standard
from tfvk.ops import dense


@tfvk.block(name="kimi-delta", reshape=recurrent.reshape)
def kimi_delta(x: Tensor, layer: Layer, attention_every: int = 0) -> Tensor:
    heads, d_head = layer.settings.heads, layer.settings.d_head
    width = heads * d_head

    def mixer(x: Tensor) -> Tensor:
        both = recurrent.project("attn.in.weight", x, 3 * width + 2 * d_head + heads)
        q, k, v = ops.silu(recurrent.short_conv(both[..., : 3 * width])).chunk(3)
        small = both[..., 3 * width :]
        decay = recurrent.project("attn.decay.weight", small[..., :d_head], width)
        decay = recurrent.log_decay(recurrent.time_step(decay), heads)
        beta = ops.sigmoid(small[..., -heads:])
        y = ops.recurrence(q, k, v, log_decay=decay, beta=beta, unit_keys=True, scale=d_head**-0.5)
        y = ops.normalize(y, "rms", name="attn.norm", heads=heads)
        gate = dense("attn.gate", small[..., d_head:-heads], width)
        return standard.output("attn.out", y * ops.sigmoid(gate), layer)

    return recurrent.layer(x, layer, mixer, attention_every)
