"""tfvk's models in PyTorch, written as a PyTorch user would write them for speed."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Config = dict[str, Any]
Weights = dict[str, Tensor]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu-tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "swiglu": functional.silu,
    "geglu": functional.gelu,
}


def initial_weights(shapes: dict[str, list[int]], seed: int) -> Weights:
    """Plausible starting values. Both sides load the same ones, so they need not be tfvk's."""
    generator = torch.Generator().manual_seed(seed)
    return {
        name: 0.02 * torch.randn(shape, generator=generator)
        + (len(shape) == 1 and not name.endswith(".bias"))
        for name, shape in shapes.items()
    }


def angles(length: int, channels: int) -> Tensor:
    """[length, pairs of channels]"""
    pairs = torch.arange(0, channels, 2, dtype=torch.float64)
    return torch.arange(length, dtype=torch.float64)[:, None] / 10000 ** (pairs / channels)


class Transformer:
    """A checkpoint's config and tensors, as a function from token windows to a loss."""

    def __init__(self, config: Config, weights: Weights) -> None:
        self.config = config
        self.weights = weights
        like = weights["embed.tokens"]
        if config["positions"] == "rope":
            turns = angles(config["context"], config["d_head"]).repeat(1, 2)
            self.cos, self.sin = turns.cos().to(like), turns.sin().to(like)
        if config["positions"] == "sinusoidal":
            turns = angles(config["context"], config["d_model"])
            table = torch.stack([turns.sin(), turns.cos()], -1).flatten(1)
            self.sinusoids = table[:, : config["d_model"]].to(like)

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(
            x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        )

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, eps = self.weights.get(f"{name}.weight"), self.config["norm_eps"]
        if weight is None:
            return x
        if self.config["norm"] == "rms":
            return functional.rms_norm(x, list(weight.shape), weight, eps)
        return functional.layer_norm(x, weight.shape, weight, self.weights.get(f"{name}.bias"), eps)

    def ffn(self, layer: str, x: Tensor) -> Tensor:
        activation = self.config["activation"]
        up = self.linear(f"{layer}.ffn.up", x)
        if activation.endswith("glu"):
            gate, value = up.chunk(2, -1)
            return self.linear(f"{layer}.ffn.down", ACTIVATIONS[activation](gate) * value)
        return self.linear(f"{layer}.ffn.down", ACTIVATIONS[activation](up))

    def rope(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        length = x.shape[-2]
        return x * self.cos[:length] + torch.cat([-second, first], -1) * self.sin[:length]

    def attend(self, *operands: Tensor) -> Tensor:
        q, k, v = (x.unflatten(-1, (self.config["heads"], -1)).transpose(1, 2) for x in operands)
        if self.config["positions"] == "rope":
            q, k = self.rope(q), self.rope(k)
        scale = None if self.config["attn_scale"] else 1.0
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True, scale=scale)
        return heads.transpose(1, 2).flatten(2)

    def attention(self, layer: str, x: Tensor) -> Tensor:
        heads = self.attend(*self.linear(f"{layer}.attn.qkv", x).chunk(3, -1))
        return self.linear(f"{layer}.attn.out", heads)

    def standard(self, layer: str, x: Tensor) -> Tensor:
        layout = self.config["options"]["layout"]
        if layout == "post":
            h = self.norm(f"{layer}.norm1", x + self.attention(layer, x))
            return self.norm(f"{layer}.norm2", h + self.ffn(layer, h))
        n = self.norm(f"{layer}.norm1", x)
        h = x + self.attention(layer, n)
        return h + self.ffn(layer, n if layout == "parallel" else self.norm(f"{layer}.norm2", h))

    def simplified(self, layer: str, x: Tensor) -> Tensor:
        def own(name: str) -> Tensor:
            return self.weights[f"{layer}.{name}"]

        v = n = self.norm(f"{layer}.norm1", x)
        if layer == "layers.0":
            projected = self.linear(f"{layer}.attn.value", n)
            v = own("attn.value.skip") * n + own("attn.value.gain") * projected
        alpha, beta, gamma = (
            (own("attn.gain") * own(f"attn.{name}")).repeat_interleave(self.config["d_head"])
            for name in ("alpha", "beta", "gamma")
        )
        mean = v.cumsum(1) / torch.arange(1, v.shape[1] + 1, device=v.device)[:, None]
        attended = self.attend(*self.linear(f"{layer}.attn.qk", n).chunk(2, -1), v)
        h = alpha * v + beta * attended - gamma * mean
        if self.config["options"]["variant"] == "sas-p":
            return h + own("ffn.gain") * self.ffn(layer, n)
        return own("ffn.skip") * h + own("ffn.gain") * self.ffn(
            layer, self.norm(f"{layer}.norm2", h)
        )

    def logits(self, ids: Tensor) -> Tensor:
        tokens, length = self.weights["embed.tokens"], ids.shape[1]
        x = functional.embedding(ids, tokens)
        if self.config["positions"] == "learned":
            x = x + self.weights["embed.positions"][:length]
        if self.config["positions"] == "sinusoidal":
            x = x * math.sqrt(self.config["d_model"]) + self.sinusoids[:length]
        block = self.simplified if self.config["block"] == "simplified" else self.standard
        for index in range(self.config["layers"]):
            x = block(f"layers.{index}", x)
        return functional.linear(
            self.norm("final_norm", x), self.weights.get("head.weight", tokens)
        )

    def loss(self, windows: Tensor) -> Tensor:
        logits = self.logits(windows[:, :-1])
        return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())
