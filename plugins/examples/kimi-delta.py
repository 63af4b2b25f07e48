"""A delta rule with a decay for each channel.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, recurrent, standard
from tfvk.ops import dense


@tfvk.block(name="kimi-delta")
def kimi_delta(x: Tensor, layer: Layer, attention_every: int = 0) -> Tensor:
    heads, d_head = layer.settings.heads, layer.settings.d_head

    def low_rank(name: str, x: Tensor) -> Tensor:
        return dense(f"attn.{name}_up", dense(f"attn.{name}_down", x, d_head), heads * d_head)

    def mixer(x: Tensor) -> Tensor:
        q, k, v = ops.silu(recurrent.short_conv(dense("attn.in", x, 3 * heads * d_head))).chunk(3)
        decay = recurrent.log_decay(recurrent.time_step(low_rank("decay", x)), heads)
        beta = ops.sigmoid(dense("attn.beta", x, heads))
        y = ops.recurrence(q, k, v, log_decay=decay, beta=beta, unit_keys=True, scale=d_head**-0.5)
        y = ops.normalize(y, "rms", name="attn.norm", heads=heads)
        return standard.output("attn.out", y * ops.sigmoid(low_rank("gate", x)), layer)

    return recurrent.layer(x, layer, mixer, attention_every)
