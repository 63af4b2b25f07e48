"""Mamba-2's layer in place of attention.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, ops, recurrent, standard
from tfvk.ops import param


@tfvk.block(name="mamba", reshape=recurrent.reshape)
def mamba(
    x: Tensor, layer: Layer, attention_every: int = 0, state: int = 128, expand: int = 2
) -> Tensor:
    heads = expand * layer.settings.heads
    width = heads * layer.settings.d_head

    def mixer(x: Tensor) -> Tensor:
        ubc = ops.silu(
            recurrent.short_conv(
                recurrent.project("attn.in.weight", x, width + 2 * state), bias=True
            )
        )
        u, b, c = ubc[..., :width], ubc[..., width:-state], ubc[..., -state:]
        dt = recurrent.time_step(recurrent.project("attn.dt.weight", x, heads))
        y = ops.recurrence(
            c,
            b,
            u,
            time_step=dt,
            log_decay=recurrent.log_decay(dt, heads),
            heads=heads,
            key_heads=1,
        )
        y = y + ops.head_scale(u, param("attn.D", heads, mean=1))
        y = ops.normalize(
            y * ops.silu(recurrent.project("attn.gate.weight", x, width)), "rms", name="attn.norm"
        )
        return standard.output("attn.out", y, layer)

    return recurrent.layer(x, layer, mixer, attention_every)
