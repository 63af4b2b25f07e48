"""The operations that a block records. tfvk/calls.h explains each, under the same name."""

from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, c_double
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from tfvk import _structs as c
from tfvk._custom import Kernel, Operation, history, set_state, state
from tfvk._errors import InputError
from tfvk._library import bridge, c_text, signed, unsigned
from tfvk._recorder import current_recorder
from tfvk._settings import Activation, Norm, choice_index
from tfvk._tensor import (
    Operand,
    Tensor,
    as_tensor,
    c_shape,
    elementwise,
    handle_of,
    optional_handle,
    record,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

# `sum` and `hash` are left out, so that `import *` does not hide Python's own.
__all__ = [
    "Init",
    "Kernel",
    "Operation",
    "Tensor",
    "activate",
    "activation_inputs",
    "add_loss",
    "attention",
    "block_weights",
    "broadcast",
    "channel_max",
    "channel_mean",
    "channel_sum",
    "clamp",
    "combine",
    "concat",
    "constant",
    "convolve",
    "cos",
    "cross_entropy",
    "dense",
    "documents",
    "dropout",
    "embedding_table",
    "exp",
    "floor",
    "gather",
    "head_linear",
    "head_scale",
    "head_weight",
    "history",
    "keep",
    "linear",
    "log",
    "lookup",
    "matmul",
    "maximum",
    "minimum",
    "mul_mod",
    "norm",
    "normalize",
    "param",
    "positions",
    "recall",
    "recurrence",
    "route",
    "rsqrt",
    "running_mean",
    "running_sum",
    "scan",
    "scatter",
    "select",
    "set_state",
    "share",
    "shift",
    "sigmoid",
    "silu",
    "sin",
    "softmax",
    "softplus",
    "sqrt",
    "state",
    "step",
    "stop_gradient",
    "tanh",
    "targets",
    "token_ids",
    "token_mean",
    "top_k",
    "transpose",
]


class Init(NamedTuple):
    """Initial values for a run of a parameter's rows, drawn from a normal distribution."""

    rows: int = 0
    """0 takes all that remain."""
    mean: float = 0
    std: float = 0


def param(
    name: str,
    shape: int | Sequence[int],
    *init: Init,
    mean: float = 0,
    std: float = 0,
    decay: bool | None = None,
    lr_scale: float = 1,
    frozen: bool = False,
) -> Tensor:
    """Declares a trainable tensor. `mean` and `std` serve the rows that no `init` takes.

    Weight decay applies if it has two dimensions, unless `decay` says otherwise. `lr_scale`
    multiplies its learning rate. A `frozen` one keeps its initial values.
    """
    runs = [*init, Init(0, mean, std)] if mean or std else init
    if len(runs) > c.MAX_INITS:
        raise InputError(f"a parameter has at most {c.MAX_INITS} runs of initial values")
    decays = 0 if decay is None else c.PARAM_DECAY if decay else c.PARAM_NO_DECAY
    desc = c.tfvk_param_desc(
        flags=decays | (c.PARAM_FROZEN if frozen or lr_scale == 0 else 0),
        lr_scale=lr_scale,
        name=c_text(name),
        shape=c_shape(shape if isinstance(shape, Sequence) else [shape]),
        init=tuple((unsigned("rows", run.rows), run.mean, run.std) for run in runs),
    )
    return record("param", desc)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + bias, where W is [outputs, inputs]."""
    return record("linear", handle_of(x), handle_of(weight), optional_handle(bias))


def dense(name: str, x: Tensor, channels: int, std: float = 0.02) -> Tensor:
    """A linear layer that declares NAME.weight and, if the settings have biases, NAME.bias."""
    return record("dense", c_text(name), handle_of(x), unsigned("channels", channels), std)


def norm(name: str, x: Tensor) -> Tensor:
    """The settings' norm over the channels, with its own parameters."""
    return record("norm", c_text(name), handle_of(x))


def normalize(
    x: Tensor, kind: Norm = "layer", *, name: str | None = None, heads: int = 1, eps: float = 0
) -> Tensor:
    """A norm of each of `heads` runs of channels. It has parameters only if it has a name."""
    desc = c.tfvk_norm_desc(
        kind=choice_index("norm", Norm, kind),
        name=None if name is None else c_text(name),
        heads=unsigned("heads", heads),
        eps=eps,
    )
    return record("normalize", handle_of(x), desc)


def head_linear(x: Tensor, weight: Tensor) -> Tensor:
    """Each head of x by its own part of a weight [heads, outputs, inputs]."""
    return record("head_linear", handle_of(x), handle_of(weight))


def head_scale(x: Tensor, gains: Tensor) -> Tensor:
    """Each head of x times its own gain, of [heads] or [batch, length, heads]."""
    return record("head_scale", handle_of(x), handle_of(gains))


class AttentionOptions(TypedDict, total=False):
    """The fields of tfvk_attention_desc."""

    cross: bool
    heads: int
    window: int
    sink_tokens: int
    sinks: Tensor | None
    alibi: bool
    bias: Tensor | None
    bias_ahead: int
    scale: float
    soft_cap: float
    no_rope: bool
    rope_base: float
    rope_share: float
    rope_scaling: float
    rope_pair_scalings: Sequence[float] | None
    key_bias: Tensor | None
    segments: Tensor | None
    pool: int
    block: int
    chosen: Tensor | None


def _attention_desc(options: Mapping[str, Any], **tensors: Tensor) -> c.tfvk_attention_desc:
    desc = c.tfvk_attention_desc(**{name: handle_of(x) for name, x in tensors.items()})
    for name, value in options.items():
        kind = AttentionOptions.__annotations__.get(name)
        if kind is None:
            raise TypeError(f"attention has no option `{name}`")
        if kind == Tensor | None:
            setattr(desc, name, optional_handle(value))
        elif kind in (bool, int, float):
            setattr(desc, name, unsigned(name, value) if kind is int else kind(value))
        elif value is not None:
            desc.rope_pairs = len(value)
            desc.rope_pair_scalings = (c_double * len(value))(*value)
    return desc


def attention(q: Tensor, k: Tensor, v: Tensor, **options: "Unpack[AttentionOptions]") -> Tensor:
    """softmax(Q Kᵀ + mask) V for each head. The keywords are the fields of tfvk_attention_desc."""
    return record("attention", _attention_desc(options, q=q, k=k, v=v))


def block_weights(q: Tensor, k: Tensor, **options: "Unpack[AttentionOptions]") -> Tensor:
    """[batch, length, heads, blocks]: the weights that attention with `pool` gives each block."""
    return record("block_weights", _attention_desc(options, q=q, k=k))


def recurrence(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    log_decay: Tensor | None = None,
    beta: Tensor | None = None,
    time_step: Tensor | None = None,
    heads: int = 0,
    key_heads: int = 0,
    unit_keys: bool = False,
    scale: float = 1,
) -> Tensor:
    """S[t] = a[t] S[t - 1] + k[t] v[t]ᵀ and y[t] = q[t] S[t]. `beta` turns the delta rule on."""
    desc = c.tfvk_recurrence_desc(
        q=handle_of(q),
        k=handle_of(k),
        v=handle_of(v),
        log_decay=optional_handle(log_decay),
        beta=optional_handle(beta),
        time_step=optional_handle(time_step),
        heads=unsigned("heads", heads),
        key_heads=unsigned("key_heads", key_heads),
        unit_keys=bool(unit_keys),
        scale=scale,
    )
    return record("recurrence", desc)


def activate(x: Tensor, activation: Activation) -> Tensor:
    """A gated activation halves the channels: act(first half) * second half."""
    return record("activate", handle_of(x), choice_index("activation", Activation, activation))


def activation_inputs(activation: Activation, channels: int) -> int:
    """How many channels an activation takes to give `channels`."""
    index = choice_index("activation", Activation, activation)
    return int(bridge.tfvk_python_activation_inputs(index, unsigned("channels", channels)))


def dropout(x: Tensor) -> Tensor:
    """At the settings' rate, in training only."""
    return record("dropout", handle_of(x))


def concat(parts: Sequence[Tensor]) -> Tensor:
    """Joins tensors that differ only in their channels."""
    return record("concat", (c.tfvk_tensor * len(parts))(*map(handle_of, parts)), len(parts))


def broadcast(x: Tensor, *shape: int) -> Tensor:
    """Repeats x along the dimensions where it has 1, or none."""
    return record("broadcast", handle_of(x), c_shape(shape))


def transpose(x: Tensor, first: int = -2, second: int = -1) -> Tensor:
    """Swaps two axes."""
    return record("transpose", handle_of(x), signed("axis", first), signed("axis", second))


def sum(x: Tensor, axis: int) -> Tensor:
    """Along any axis, which stays with a size of 1."""
    return record("sum", handle_of(x), signed("axis", axis))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """[..., m, k] times [..., k, n], for small matrices that each token has of its own."""
    return record("matmul", handle_of(a), handle_of(b))


# ---- Elementwise


def constant(values: ArrayLike) -> Tensor:
    """A tensor of fixed values."""
    array = np.ascontiguousarray(values, np.float64)
    return record("constants", c_shape(array.shape), array.ctypes.data_as(POINTER(c_double)))


def _function(name: str) -> Callable[[Operand], Tensor]:
    return lambda x: elementwise(name, x)


exp = _function("exp")
log = _function("log")
sqrt = _function("sqrt")
rsqrt = _function("rsqrt")
floor = _function("floor")
sin = _function("sin")
cos = _function("cos")
tanh = _function("tanh")
sigmoid = _function("sigmoid")
silu = _function("silu")
softplus = _function("softplus")
stop_gradient = _function("stop_gradient")


def minimum(a: Operand, b: Operand) -> Tensor:
    """The smaller, element by element."""
    return elementwise("min", a, b)


def maximum(a: Operand, b: Operand) -> Tensor:
    """The larger, element by element."""
    return elementwise("max", a, b)


def clamp(x: Tensor, low: Operand, high: Operand) -> Tensor:
    """x, held between the two."""
    return minimum(maximum(x, low), high)


def select(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    """a where the condition is not 0, and b elsewhere."""
    return elementwise("select", condition, a, b)


def mul_mod(a: Operand, b: Operand, modulus: Operand) -> Tensor:
    """a * b % modulus, exactly, for whole numbers up to 2^24. `%`, `//` and `^` are exact too."""
    return elementwise("mul_mod", a, b, modulus)


def hash(a: Operand, b: Operand, modulus: Operand = 2**24) -> Tensor:
    """A hash of two whole numbers, below the modulus."""
    return elementwise("hash", a, b, modulus)


# ---- Over channels


def channel_sum(x: Tensor) -> Tensor:
    """[..., 1]: the sum over the channels."""
    return record("channel_sum", handle_of(x))


def channel_mean(x: Tensor) -> Tensor:
    """[..., 1]: the mean over the channels."""
    return record("channel_mean", handle_of(x))


def channel_max(x: Tensor) -> Tensor:
    """[..., 1]: the largest channel."""
    return top_k(x, 1)[0]


def softmax(x: Tensor) -> Tensor:
    """Over the channels."""
    return record("softmax", handle_of(x))


def top_k(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest channels, the largest first, and their indices."""
    indices = c.tfvk_tensor()
    return record("top_k", handle_of(x), unsigned("k", k), indices), Tensor(indices.value)


def gather(x: Tensor, indices: Tensor) -> Tensor:
    """y[..., i] = x[..., indices[..., i]]"""
    return record("gather", handle_of(x), handle_of(indices))


def scatter(values: Operand, indices: Tensor, channels: int) -> Tensor:
    """Adds each value to a row of zeros, at its index."""
    return record("scatter", as_tensor(values), handle_of(indices), unsigned("channels", channels))


# ---- Over tokens


def positions() -> Tensor:
    """[batch, length, 1], counting from 0."""
    return record("positions")


def token_ids() -> Tensor:
    """[batch, length, 1]: each token's id."""
    return record("token_ids")


def documents() -> Tensor:
    """[batch, length, 1]: how many documents have ended before each token."""
    return record("documents")


def lookup(table: Tensor, ids: Tensor) -> Tensor:
    """The rows of a table [entries, channels] that ids [..., 1] name."""
    return record("lookup", handle_of(table), handle_of(ids))


def shift(x: Tensor, by: int = 1) -> Tensor:
    """y[t] = x[t - by], or 0 outside the sequence."""
    return record("shift", handle_of(x), signed("shift", by))


def convolve(x: Tensor, taps: Tensor) -> Tensor:
    """y[t] = the sum over j of taps[j] * x[t - j], where taps is [count, channels]."""
    return record("convolve", handle_of(x), handle_of(taps))


def scan(a: Operand, b: Tensor) -> Tensor:
    """h[t] = a[t] * h[t - 1] + b[t], from h = 0."""
    return record("scan", as_tensor(a), handle_of(b))


def running_sum(x: Tensor) -> Tensor:
    """y[t] = x[0] + ... + x[t]."""
    return record("scan", 0, handle_of(x))


def running_mean(x: Tensor) -> Tensor:
    """The mean over the tokens that each one sees, under the model's mask."""
    return record("running_mean", handle_of(x))


def token_mean(x: Tensor) -> Tensor:
    """[channels]: the mean over all of the batch's tokens. That mixes rows, so it is for losses."""
    return record("token_mean", handle_of(x))


# ---- Across layers


def share(layer: int) -> None:
    """From here on, this layer's parameters are those of that one. Its own index ends that."""
    current_recorder().call("share", unsigned("layer", layer))


def keep(name: str, x: Tensor) -> Tensor:
    """Hands x on to later layers, and returns it."""
    return record("keep", c_text(name), handle_of(x))


def recall(name: str, layer: int) -> Tensor:
    """What that layer kept under the name."""
    return record("recall", c_text(name), unsigned("layer", layer))


def add_loss(x: Tensor) -> Tensor:
    """Adds one number, or the mean of one for each token, to the loss that training minimizes."""
    return record("add_loss", handle_of(x))


# ---- For further losses


def embedding_table() -> Tensor:
    """The model's embeddings, [vocab, d_model]."""
    return record("embedding_table")


def head_weight() -> Tensor:
    """The model's head, [vocab, d_model]."""
    return record("head_weight")


def targets(ahead: int = 0) -> Tensor:
    """[batch, length, 1]: the target of the token that far on, or -1. It is for losses alone."""
    return record("targets", unsigned("ahead", ahead))


def cross_entropy(x: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    """[1]: the mean loss of the logits x Wᵀ, over the targets that are not negative."""
    return record("cross_entropy", handle_of(x), handle_of(weight), handle_of(targets))


def step() -> Tensor:
    """[1]: the steps that the model has been trained for."""
    return record("step")


# ---- Routed experts


def route(x: Tensor, chosen: Tensor, gates: Tensor, experts: int) -> Tensor:
    """A row for each choice of each token. On these, `dense` has parameters for each expert."""
    return record("route", *map(handle_of, (x, chosen, gates)), unsigned("experts", experts))


def combine(rows: Tensor) -> Tensor:
    """Sums each token's routed rows, times their gates."""
    return record("combine", handle_of(rows))
