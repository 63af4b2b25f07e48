"""Keys and values from one narrow latent.

The example in C has its paper and its formulas.
"""

import math
from typing import Annotated

import tfvk
from tfvk import Earlier, Layer, Tensor, ops, standard
from tfvk.ops import attention, dense

QUARTER = tfvk.Amount("25%")


@tfvk.block(name="latent-attention")
def latent_attention(
    x: Tensor,
    layer: Layer,
    latent: tfvk.Amount = QUARTER,
    own_rope: Annotated[bool, Earlier(True)] = False,
) -> Tensor:
    s, (batch, length, _) = layer.settings, x.shape
    d_rope = 2 * math.ceil(s.d_head / 4)
    d_key = d_rope + s.d_head

    def self_attention(x: Tensor) -> Tensor:
        q = dense("attn.q", x, s.heads * d_key)
        c = dense("attn.latent", x, math.ceil(latent.of(s.d_model)))
        c = ops.normalize(c, "rms", name="attn.latent_norm")
        shared = dense("attn.k_rope", x, d_rope).reshape(batch, length, 1, d_rope)
        own = dense("attn.k", c, s.heads * s.d_head).reshape(batch, length, s.heads, s.d_head)
        v = dense("attn.v", c, s.heads * s.d_head)
        k = ops.concat([ops.broadcast(shared, batch, length, s.heads, d_rope), own])
        share = d_rope / d_key if own_rope or s.positions == "rope" else 0
        y = attention(q, k.reshape(*q.shape), v, heads=s.heads, rope_share=share)
        return standard.output("attn.out", y, layer)

    return standard.layer(x, layer, attention=self_attention)
