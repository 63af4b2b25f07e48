"""Parts that most recurrent layers have, as in tfvk/recurrent.h."""

from dataclasses import replace

from tfvk import ops, standard
from tfvk._block import Layer, Reshaping
from tfvk._settings import Settings
from tfvk._tensor import Tensor

__all__ = ["layer", "log_decay", "project", "reshape", "short_conv", "time_step"]


def project(name: str, x: Tensor, channels: int) -> Tensor:
    """A linear layer that has no bias, whatever the settings say. `name` is its weight's."""
    return ops.linear(x, ops.param(name, (channels, x.shape[-1]), std=0.02))


def short_conv(x: Tensor, taps: int = 4, bias: bool = False) -> Tensor:
    """A causal convolution over each channel, with attn.conv.weight and perhaps attn.conv.bias."""
    channels, std = x.shape[-1], (3 * taps) ** -0.5
    x = ops.convolve(x, ops.param("attn.conv.weight", (taps, channels), std=std))
    return x + ops.param("attn.conv.bias", channels, std=std) if bias else x


def time_step(x: Tensor) -> Tensor:
    """Mamba's softplus(x + attn.dt_bias)."""
    return ops.softplus(x + ops.param("attn.dt_bias", x.shape[-1], mean=-4.6, std=1.3))


def log_decay(time_step: Tensor, heads: int) -> Tensor:
    """Each head's time steps times its rate, -exp(attn.A_log)."""
    return ops.head_scale(time_step, -ops.exp(ops.param("attn.A_log", heads, mean=1.9, std=0.7)))


def layer(x: Tensor, layer: Layer, mixer: standard.Part, attention_every: int = 0) -> Tensor:
    """The standard layer with `mixer` in place of attention, except in every Nth layer."""
    attends = attention_every and (layer.index + 1) % attention_every == 0
    return standard.layer(x, layer, attention=None if attends else mixer)


def reshape(model: Reshaping, attention_every: int = 0) -> Settings:
    """With no attention, there is nothing for rotary positions to turn."""
    drops_rope = not attention_every and model.settings.positions == "rope"
    return replace(model.settings, positions="none") if drops_rope else model.settings
