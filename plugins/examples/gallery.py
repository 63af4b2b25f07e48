"""The gallery's blocks in Python. The C file of each name has its paper and its formulas."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import tfvk
from tfvk import Earlier, Layer, Tensor, ops, standard
from tfvk.ops import attention, dense, param

QUARTER = tfvk.Amount("25%")


@tfvk.block(name="gated-attention")
def gated_attention(x: Tensor, layer: Layer) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return attention(q, k, v) * ops.sigmoid(dense("attn.gate", x, q.shape[-1]))

    return standard.layer(x, layer, attend=attend)


@tfvk.block
def differential(x: Tensor, layer: Layer) -> Tensor:
    s, lambda_init = layer.settings, 0.8 - 0.6 * math.exp(-0.3 * layer.index)

    def exp_of_dot(n: int) -> Tensor:
        q, k = (param(f"attn.lambda_{side}{n}", s.d_head, std=0.1) for side in "qk")
        return ops.exp(ops.channel_sum(q * k))

    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        weight = exp_of_dot(1) - exp_of_dot(2) + lambda_init
        (q1, q2), (k1, k2) = q.chunk(2), k.chunk(2)
        y = attention(q1, k1, v) - weight * attention(q2, k2, v)
        return ops.normalize(y, "rms", name="attn.norm", heads=s.heads // 2) * (1 - lambda_init)

    return standard.layer(x, layer, attend=attend)


@tfvk.block(name="value-residual")
def value_residual(x: Tensor, layer: Layer) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if layer.index == 0:
            return attention(q, k, ops.keep("v", v))
        first = param("attn.lambda_first", 1, mean=0.5) * ops.recall("v", 0)
        return attention(q, k, first + param("attn.lambda_own", 1, mean=0.5) * v)

    return standard.layer(x, layer, attend=attend)


DytForm = Annotated[Literal["language", "vision"], Earlier("vision")]


def dyt_embedded(x: Tensor, layer: Layer, form: DytForm = "language") -> Tensor:
    if form == "vision":
        return x
    return x * param("embed.scale", 1, mean=math.sqrt(layer.settings.d_model))


@tfvk.block(reshape=lambda model: replace(model.settings, final_norm=False), embedded=dyt_embedded)
def dyt(x: Tensor, layer: Layer, alpha: float = 1, form: DytForm = "language") -> Tensor:
    def norm(name: str, x: Tensor, weight: float = 1) -> Tensor:
        x = ops.tanh(x * param(f"{name}.alpha", 1, mean=alpha))
        x = x * param(f"{name}.weight", x.shape[-1], mean=weight)
        return x + param(f"{name}.bias", x.shape[-1]) if form == "vision" else x

    x = standard.layer(x, layer, norm=norm)
    last = 1 if form == "vision" else math.sqrt(max(4096 / x.shape[-1], 1))
    return norm("norm_final", x, last) if layer.index + 1 == layer.settings.layers else x


@tfvk.block
def canon(x: Tensor, layer: Layer, taps: int = 4) -> Tensor:
    def mix(place: str, x: Tensor) -> Tensor:
        weights = param(f"canon.{place}", (taps, x.shape[-1]), std=1 / math.sqrt(3 * taps))
        return x + ops.convolve(x, weights)

    return standard.layer(
        x,
        layer,
        norm=lambda name, x: mix(name, ops.norm(name, x)),
        attend=lambda x, q, k, v: attention(mix("q", q), mix("k", k), mix("v", v)),
        activate=lambda up: ops.activate(mix("up", up), layer.settings.activation),
    )


@tfvk.block(name="sliding-window")
def sliding_window(x: Tensor, layer: Layer, window: int = 32, sink_tokens: int = 0) -> Tensor:
    def attend(x: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        sinks = param("attn.sinks", layer.settings.heads)
        return attention(q, k, v, window=window, sink_tokens=sink_tokens, sinks=sinks)

    return standard.layer(x, layer, attend=attend)


@tfvk.block(reshape=lambda model: replace(model.settings, positions="none"))
def alibi(x: Tensor, layer: Layer) -> Tensor:
    return standard.layer(x, layer, attend=lambda x, q, k, v: attention(q, k, v, alibi=True))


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


@tfvk.block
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


@tfvk.block(name="shared-layers")
def shared_layers(x: Tensor, layer: Layer, distinct: int = 1) -> Tensor:
    ops.share(layer.index % distinct)
    return standard.layer(x, layer)


@tfvk.block(name="u-net")
def u_net(x: Tensor, layer: Layer) -> Tensor:
    mirror = layer.settings.layers - 1 - layer.index
    if mirror < layer.index:
        x = x + param("skip.gain", 1, mean=1) * ops.recall("output", mirror)
    return ops.keep("output", standard.layer(x, layer))


@tfvk.block(name="min-gru")
def min_gru(x: Tensor, layer: Layer, positive: Annotated[bool, Earlier(False)] = True) -> Tensor:
    def recur(x: Tensor) -> Tensor:
        width = layer.settings.heads * layer.settings.d_head
        z = ops.sigmoid(dense("attn.z", x, width))
        h = dense("attn.h", x, width)
        h = ops.select(h < 0, ops.sigmoid(h), h + 0.5) if positive else h
        return standard.output("attn.out", ops.scan(1 - z, z * h), layer)

    return standard.layer(x, layer, attention=recur)
