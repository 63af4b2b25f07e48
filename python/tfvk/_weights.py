"""A model's weights and gradients, by name."""

from collections.abc import Callable, Iterator, Mapping
from ctypes import POINTER, c_float
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfvk._errors import InputError
from tfvk._handle import Handle
from tfvk._library import c_text, library, text_of
from tfvk._tensor import shape_tuple

Floats = NDArray[np.float32]


def c_floats(array: Floats) -> Any:
    return array.ctypes.data_as(POINTER(c_float))


class Tensors(Mapping[str, Floats]):
    """A tensor for each weight's name. Each is a copy, so it is read-only."""

    def __init__(self, handle: Handle, read: Callable[..., int]) -> None:
        self._handle, self._read = handle, read
        self.shapes: dict[str, tuple[int, ...]] = {}
        while (weight := library.tfvk_model_weight(handle.model, len(self.shapes))).name:
            self.shapes[text_of(weight.name)] = shape_tuple(weight.shape)

    def __getitem__(self, name: str) -> Floats:
        values = np.empty(self.shapes[name], np.float32)
        self._handle.call(self._read, c_text(name), c_floats(values), values.size)
        values.flags.writeable = False
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.shapes

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)


class Weights(Tensors):
    def __setitem__(self, name: str, given: ArrayLike) -> None:
        values = np.ascontiguousarray(given, np.float32)
        if values.shape != self.shapes[name]:
            raise InputError(f"{name} has the shape {self.shapes[name]}, not {values.shape}")
        self._handle.call(
            library.tfvk_model_write_weight, c_text(name), c_floats(values), values.size
        )
