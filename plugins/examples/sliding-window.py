"""Attention over the latest tokens, with sinks.

The example in C has its paper and its formulas.
"""

import tfvk
from tfvk import Layer, Tensor, standard
from tfvk.ops import attention, param


@tfvk.block(name="sliding-window")
def sliding_window(x: Tensor, layer: Layer, window: int = 32, sink_tokens: int = 0) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        sinks = param("attn.sinks", layer.settings.heads)
        return attention(q, k, v, window=window, sink_tokens=sink_tokens, sinks=sinks)

    return standard.layer(x, layer, attend=attend)
