"""The operations that a block records. Each is the call of the same name in plugin.h."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn, SupportsFloat

from tfvk import _structs as c
from tfvk._errors import InputError
from tfvk._library import bridge, c_text, unsigned
from tfvk._recorder import current_recorder
from tfvk._settings import Activation, choice_index

__all__ = [
    "Init",
    "Tensor",
    "activate",
    "activation_inputs",
    "attention",
    "concat",
    "dense",
    "dropout",
    "linear",
    "norm",
    "param",
]


class Tensor:
    """A value of the layer that is being recorded. It has a shape, and no numbers yet.

    Tensors add, subtract and multiply, and broadcast as NumPy's arrays do. A number scales one.
    """

    __array_ufunc__ = None  # So that NumPy's numbers leave the product to __rmul__.

    def __init__(self, handle: int) -> None:
        self._handle, self._recorder = handle, current_recorder()

    @property
    def shape(self) -> tuple[int, ...]:
        shape: c.tfvk_shape = current_recorder().call("shape_of", _handle_of(self))
        return shape.as_tuple()

    @property
    def T(self) -> "Transposed":
        """For `x @ weight.T`, which is `linear(x, weight)`."""
        return Transposed(self)

    def __add__(self, other: "Tensor") -> "Tensor":
        return _record("add", self, other) if isinstance(other, Tensor) else NotImplemented

    def __sub__(self, other: "Tensor") -> "Tensor":
        return self + -other if isinstance(other, Tensor) else NotImplemented

    def __neg__(self) -> "Tensor":
        return self * -1

    def __mul__(self, other: "Tensor | SupportsFloat") -> "Tensor":
        if isinstance(other, Tensor):
            return _record("mul", self, other)
        return (
            _record("scale", self, float(other))
            if isinstance(other, SupportsFloat)
            else NotImplemented
        )

    __rmul__ = __mul__

    def __truediv__(self, divisor: SupportsFloat) -> "Tensor":
        return self * (1 / float(divisor)) if isinstance(divisor, SupportsFloat) else NotImplemented

    def __matmul__(self, weight: "Transposed") -> "Tensor":
        if not isinstance(weight, Transposed):
            raise TypeError("a weight is [outputs, inputs], so write x @ weight.T")
        return linear(self, weight.weight)

    def __getitem__(self, key: tuple[object, slice]) -> "Tensor":
        """`x[..., first:end]` takes a run of channels."""
        match key:
            case (dots, slice(step=None | 1) as run) if dots is ...:
                channels = range(self.shape[-1])[run]
                return _record("slice", self, channels.start, len(channels))
        raise TypeError("only a run of channels can be taken, as in x[..., first:end]")

    def __bool__(self) -> NoReturn:
        raise TypeError("a tensor has no numbers while it is recorded, so `if` cannot test one")

    def __repr__(self) -> str:
        return f"Tensor{list(self.shape)}"

    def chunk(self, count: int) -> list["Tensor"]:
        """Cuts the channels into `count` equal parts."""
        channels = self.shape[-1]
        if count < 1 or channels % count:
            raise InputError(f"{channels} channels do not make {count} equal parts")
        width = channels // count
        return [self[..., first : first + width] for first in range(0, channels, width)]

    def reshape(self, *shape: int) -> "Tensor":
        return _record("reshape", self, _shape(shape))


class Transposed(NamedTuple):
    weight: Tensor


class Init(NamedTuple):
    """Initial values for a run of a parameter's rows, drawn from a normal distribution."""

    rows: int = 0
    """0 takes all that remain."""
    mean: float = 0
    std: float = 0


def _handle_of(x: Tensor) -> int:
    if not isinstance(x, Tensor):
        raise TypeError(f"a tfvk.Tensor is needed, not {type(x).__name__}")
    if x._recorder is not current_recorder():
        raise InputError("a tensor was kept from another call of the block; a block keeps no state")
    return x._handle


def _record(name: str, *arguments: object) -> Tensor:
    handles = [_handle_of(each) if isinstance(each, Tensor) else each for each in arguments]
    return Tensor(current_recorder().require(name, *handles))


def _shape(dims: Sequence[int]) -> c.tfvk_shape:
    if len(dims) > c.MAX_RANK:
        raise InputError(f"a shape has at most {c.MAX_RANK} dimensions, not {len(dims)}")
    return c.tfvk_shape(len(dims), tuple(unsigned("shape", dim) for dim in dims))


def param(
    name: str,
    shape: int | Sequence[int],
    *init: Init,
    mean: float = 0,
    std: float = 0,
    decay: bool = True,
) -> Tensor:
    """Declares a trainable tensor. `mean` and `std` serve the rows that no `init` takes.

    Weight decay applies if it has two dimensions, unless `decay` is false.
    """
    runs = [*init, Init(0, mean, std)] if mean or std else init
    if len(runs) > c.MAX_INITS:
        raise InputError(f"a parameter has at most {c.MAX_INITS} runs of initial values")
    desc = c.tfvk_param_desc(
        flags=0 if decay else c.PARAM_NO_DECAY,
        name=c_text(name),
        shape=_shape(shape if isinstance(shape, Sequence) else [shape]),
        init=tuple((unsigned("rows", run.rows), run.mean, run.std) for run in runs),
    )
    return _record("param", desc)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + bias, where W is [outputs, inputs]."""
    return _record(
        "linear", _handle_of(x), _handle_of(weight), 0 if bias is None else _handle_of(bias)
    )


def dense(name: str, x: Tensor, channels: int, std: float = 0.02) -> Tensor:
    """A linear layer that declares NAME.weight and, if the settings have biases, NAME.bias."""
    return _record("dense", c_text(name), _handle_of(x), unsigned("channels", channels), std)


def norm(name: str, x: Tensor) -> Tensor:
    """The settings' norm over the channels, with its own parameters."""
    return _record("norm", c_text(name), _handle_of(x))


def attention(q: Tensor, k: Tensor, v: Tensor, *, cross: bool = False) -> Tensor:
    """softmax(Q Kᵀ + mask) V for each head. With `cross`, k and v come from `layer.encoded`."""
    return _record(
        "attention",
        c.tfvk_attention_desc(q=_handle_of(q), k=_handle_of(k), v=_handle_of(v), cross=cross),
    )


def activate(x: Tensor, activation: Activation) -> Tensor:
    """A gated activation halves the channels: act(first half) * second half."""
    return _record("activate", _handle_of(x), choice_index("activation", Activation, activation))


def activation_inputs(activation: Activation, channels: int) -> int:
    """How many channels an activation takes to give `channels`."""
    index = choice_index("activation", Activation, activation)
    return int(bridge.tfvk_python_activation_inputs(index, unsigned("channels", channels)))


def dropout(x: Tensor) -> Tensor:
    """At the settings' rate, in training only."""
    return _record("dropout", _handle_of(x))


def concat(parts: Sequence[Tensor]) -> Tensor:
    """Joins tensors that differ only in their channels."""
    return _record("concat", (c.tfvk_tensor * len(parts))(*map(_handle_of, parts)), len(parts))
