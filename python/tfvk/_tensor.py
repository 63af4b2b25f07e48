"""A block's values, and their operators."""

from collections.abc import Sequence
from ctypes import c_double
from typing import NamedTuple, NoReturn, SupportsFloat

from tfvk import _structs as c
from tfvk._errors import InputError
from tfvk._library import c_text, unsigned
from tfvk._recorder import current_recorder


class Tensor:
    """A value of the layer that is being recorded. It has a shape, and no numbers yet.

    Arithmetic and comparisons take tensors and numbers, and broadcast as NumPy's do.
    """

    __array_ufunc__ = None  # So that NumPy's numbers leave an operation to the tensor.

    def __init__(self, handle: int) -> None:
        self._handle, self._recorder = handle, current_recorder()

    @property
    def shape(self) -> tuple[int, ...]:
        shape: c.tfvk_shape = current_recorder().call("shape_of", handle_of(self))
        return shape_tuple(shape)

    @property
    def T(self) -> "Transposed":
        """For `x @ weight.T`, which is `linear(x, weight)`."""
        return Transposed(self)

    def __add__(self, other: "Operand") -> "Tensor":
        return elementwise("add", self, other)

    def __radd__(self, other: "Operand") -> "Tensor":
        return elementwise("add", other, self)

    def __sub__(self, other: "Operand") -> "Tensor":
        return elementwise("sub", self, other)

    def __rsub__(self, other: "Operand") -> "Tensor":
        return elementwise("sub", other, self)

    def __mul__(self, other: "Operand") -> "Tensor":
        return elementwise("mul", self, other)

    def __rmul__(self, other: "Operand") -> "Tensor":
        return elementwise("mul", other, self)

    def __truediv__(self, other: "Operand") -> "Tensor":
        return elementwise("div", self, other)

    def __rtruediv__(self, other: "Operand") -> "Tensor":
        return elementwise("div", other, self)

    def __pow__(self, other: "Operand") -> "Tensor":
        return elementwise("pow", self, other)

    def __rpow__(self, other: "Operand") -> "Tensor":
        return elementwise("pow", other, self)

    def __mod__(self, other: "Operand") -> "Tensor":
        return elementwise("mod", self, other)

    def __floordiv__(self, other: "Operand") -> "Tensor":
        return elementwise("floor_div", self, other)

    def __xor__(self, other: "Operand") -> "Tensor":
        return elementwise("xor", self, other)

    def __neg__(self) -> "Tensor":
        return self * -1

    def __abs__(self) -> "Tensor":
        return elementwise("abs", self)

    def __lt__(self, other: "Operand") -> "Tensor":
        return elementwise("less", self, other)

    def __le__(self, other: "Operand") -> "Tensor":
        return elementwise("less_equal", self, other)

    def __gt__(self, other: "Operand") -> "Tensor":
        return elementwise("less", other, self)

    def __ge__(self, other: "Operand") -> "Tensor":
        return elementwise("less_equal", other, self)

    def __eq__(self, other: "Operand") -> "Tensor":  # type: ignore[override]
        return elementwise("equal", self, other)

    def __ne__(self, other: "Operand") -> "Tensor":  # type: ignore[override]
        return 1 - (self == other)

    __hash__ = object.__hash__

    def __matmul__(self, weight: "Transposed | Tensor") -> "Tensor":
        if isinstance(weight, Tensor) and len(weight.shape) > 2:
            return record("matmul", self, weight)
        if not isinstance(weight, Transposed):
            raise TypeError("a weight is [outputs, inputs], so write x @ weight.T")
        return record("linear", self, weight.weight, 0)

    def __getitem__(self, key: tuple[object, slice]) -> "Tensor":
        """`x[..., first:end]` takes a run of channels."""
        match key:
            case (dots, slice(step=None | 1) as run) if dots is ...:
                channels = range(self.shape[-1])[run]
                return record("slice", self, channels.start, len(channels))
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
        return record("reshape", self, c_shape(shape))


class Transposed(NamedTuple):
    weight: Tensor


Operand = Tensor | SupportsFloat


def handle_of(x: Tensor) -> int:
    if not isinstance(x, Tensor):
        raise TypeError(f"a tfvk.Tensor is needed, not {type(x).__name__}")
    if x._recorder is not current_recorder():
        raise InputError("a tensor was kept from another call of the block; a block keeps no state")
    return x._handle


def record(name: str, *arguments: object) -> Tensor:
    handles = [handle_of(each) if isinstance(each, Tensor) else each for each in arguments]
    return Tensor(current_recorder().require(name, *handles))


def c_shape(dims: Sequence[int]) -> c.tfvk_shape:
    if len(dims) > c.MAX_RANK:
        raise InputError(f"a shape has at most {c.MAX_RANK} dimensions, not {len(dims)}")
    return c.tfvk_shape(len(dims), tuple(unsigned("shape", dim) for dim in dims))


def shape_tuple(shape: c.tfvk_shape) -> tuple[int, ...]:
    return tuple(shape.dims[: shape.rank])


def optional_handle(x: Tensor | None) -> int:
    return 0 if x is None else handle_of(x)


def as_tensor(x: Operand) -> Tensor:
    if isinstance(x, Tensor):
        return x
    if not isinstance(x, SupportsFloat):
        raise TypeError(f"a tfvk.Tensor or a number is needed, not {type(x).__name__}")
    return record("constants", c_shape([1]), c_double(float(x)))


def elementwise(name: str, *operands: Operand) -> Tensor:
    return record("map", c_text(name), *map(as_tensor, operands), *[0] * (3 - len(operands)))
