"""A gated memory of hashed n-grams.

The example in C has its paper and its formulas.
"""

import math

import tfvk
from tfvk import Layer, Tensor, ops, standard
from tfvk.ops import dense, param

LONGEST, HEADS, TAPS = 3, 4, 4
TABLES = (LONGEST - 1) * HEADS
FIVE_TIMES = tfvk.Amount("500%")


def remember(table: int, rows: int, width: int) -> Tensor:
    ids = ops.token_ids()
    place = ops.hash(table, ids)
    for back in range(1, 2 + table // HEADS):
        place = ops.hash(place, ops.shift(ids, back))
    entries = param(f"engram.table{table}", (rows, width), std=0.02, decay=False, lr_scale=5)
    return ops.lookup(entries, place % rows)


@tfvk.block(name="engram")
def engram(x: Tensor, layer: Layer, rows: tfvk.Amount = FIVE_TIMES) -> Tensor:
    s, d = layer.settings, layer.settings.d_model
    if layer.index == min(1, s.layers - 1):
        count = math.ceil(rows.of(s.vocab))
        memory = ops.concat([remember(i, count, math.ceil(d / TABLES)) for i in range(TABLES)])
        query = ops.normalize(x, "rms", name="engram.query_norm")
        key = ops.normalize(dense("engram.key", memory, d), "rms", name="engram.key_norm")
        fit = ops.channel_sum(query * key) * d**-0.5
        value = ops.sigmoid(fit * ops.rsqrt(ops.maximum(abs(fit), 1e-6))) * dense(
            "engram.value", memory, d
        )
        normed = ops.normalize(value, "rms", name="engram.conv_norm")
        taps = param("engram.conv", TAPS * d).chunk(TAPS)
        earlier = (ops.shift(normed, i * LONGEST) * taps[i] for i in range(1, TAPS))
        x = x + (value + ops.silu(sum(earlier, normed * taps[0])))
    return standard.layer(x, layer)
