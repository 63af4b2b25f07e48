"""Arrays of token ids, checked and laid out as the library reads them."""

from ctypes import POINTER, c_uint32
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfvk import _structs as c
from tfvk._errors import InputError


class Extras(TypedDict, total=False):
    """What a batch may have beside its ids and targets."""

    lengths: ArrayLike
    """[rows]: the tokens before the padding."""
    types: ArrayLike
    """Each token's segment, as BERT has them."""
    source: ArrayLike
    """[rows, source length]: what the encoder of a seq2seq model reads."""
    source_lengths: ArrayLike


def id_array(name: str, given: ArrayLike) -> NDArray[np.uint32]:
    array = np.asarray(given)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"`{name}` must be integers, not {array.dtype}")
    unscored = (array < 0) & (name == "targets")
    if (wrong := ((array < 0) | (array >= c.NO_TARGET)) & ~unscored).any():
        raise InputError(f"`{name}` holds {array[wrong][0]}, which is out of range")
    return np.where(unscored, np.uint32(c.NO_TARGET), array.astype(np.uint32)).copy(order="C")


class Batch:
    """`ids` is [rows, length], or [length] for one row."""

    def __init__(self, ids: ArrayLike, targets: ArrayLike | None, extras: Extras) -> None:
        if unknown := extras.keys() - Extras.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        given = {"ids": ids, "targets": targets, **extras}
        arrays = {name: id_array(name, value) for name, value in given.items() if value is not None}  # type: ignore[arg-type]
        self.shape = arrays["ids"].shape
        if len(self.shape) not in (1, 2):
            raise InputError(f"`ids` must be [rows, length] or [length], not {list(self.shape)}")
        rows = self.shape[:-1]
        self.source_shape = (*rows, *arrays["source"].shape[-1:]) if "source" in arrays else None
        shapes = {"lengths": rows, "source_lengths": rows, "source": self.source_shape}
        for name, array in arrays.items():
            if array.shape != (wanted := shapes.get(name, self.shape)):
                raise InputError(f"`{name}` has the shape {array.shape}, and needs {wanted}")
        if "source" in arrays:
            arrays["source_ids"] = arrays.pop("source")
        self._arrays = arrays
        self.struct = c.tfvk_batch(
            rows=rows[0] if rows else 1,
            length=self.shape[-1],
            source_length=self.source_shape[-1] if self.source_shape else 0,
            **{name: array.ctypes.data_as(POINTER(c_uint32)) for name, array in arrays.items()},
        )
