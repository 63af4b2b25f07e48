"""Blocks that are written in Python."""

import inspect
from collections.abc import Callable, Mapping
from ctypes import sizeof
from dataclasses import dataclass
from functools import partial
from typing import Any, overload

from tfvk import _structs as c
from tfvk._library import bridge, c_text
from tfvk._options import Option, as_typed, options_of
from tfvk._recorder import current_recorder, recording
from tfvk._settings import Settings, settings_from, struct_from
from tfvk._tensor import Tensor, handle_of


@dataclass(frozen=True)
class Layer:
    """The layer that a block is recording."""

    index: int
    settings: Settings
    encoded: Tensor | None
    """In the decoder of a seq2seq model, the encoder's output."""


@dataclass(frozen=True)
class Reshaping:
    """What a block's `reshape` is given."""

    settings: Settings

    def count(self, settings: Settings) -> int:
        """The parameters of a whole model of this block at other settings."""
        struct = struct_from(settings)
        return current_recorder().require("count", struct, sizeof(struct))

    def note(self, line: str) -> None:
        """Tells the user what was chosen."""
        bridge.tfvk_python_note(current_recorder().address, c_text(line))


RecordFunction = Callable[..., Tensor]
ReshapeFunction = Callable[..., Settings]


class Block:
    """Give it wherever a block's name can go. `tfvk.block` makes one."""

    def __init__(
        self,
        record: RecordFunction,
        name: str | None = None,
        reshape: ReshapeFunction | None = None,
        embedded: RecordFunction | None = None,
        logits: RecordFunction | None = None,
    ) -> None:
        self.name = name or record.__name__
        self.function = record
        self.__doc__ = record.__doc__
        self._reshape_options = options_of(reshape, "model") if reshape else []
        self._reshape = reshape
        options = [*self._reshape_options]
        callbacks = {}
        for field, function in {"embedded": embedded, "logits": logits, "record": record}.items():
            if function:
                own = options_of(function, "x, layer")
                callbacks[field] = c.tfvk_block_record(partial(self._call_record, function, own))
                options += own
        by_name = {option.name: option for option in options}
        self.struct = c.tfvk_block(
            abi=c.ABI,
            name=c_text(self.name),
            help=c_text((inspect.getdoc(record) or "").partition("\n")[0]),
            options=(c.tfvk_option_desc * len(by_name))(*(each.desc for each in by_name.values())),
            option_count=len(by_name),
            reshape=c.tfvk_block_reshape(self._call_reshape) if reshape else c.tfvk_block_reshape(),
            **callbacks,
        )

    def using(self, **keys: object) -> "Spec":
        """The block with some of its options, or of the settings, given."""
        return Spec(self, keys)

    def __repr__(self) -> str:
        return f"<tfvk block {self.name}>"

    def _call_record(
        self, function: RecordFunction, options: list[Option], rec: int, pointer: Any
    ) -> int:
        given = pointer.contents
        with recording(rec):
            encoded = Tensor(given.encoded) if given.encoded else None
            layer = Layer(given.index, settings_from(given.settings.contents), encoded)
            output = function(Tensor(given.input), layer, **_values(options))
            if not isinstance(output, Tensor):
                raise TypeError(f"block {self.name} returned {output!r}, and not a tensor")
            return handle_of(output)
        return 0

    def _call_reshape(self, rec: int, pointer: Any) -> None:
        with recording(rec):
            if self._reshape:
                model = Reshaping(settings_from(pointer.contents))
                pointer[0] = struct_from(self._reshape(model, **_values(self._reshape_options)))


def _values(options: list[Option]) -> dict[str, Any]:
    return {option.name: option.value() for option in options}


@dataclass(frozen=True)
class Spec:
    block: Block
    keys: dict[str, object]


def with_keys(text: str, keys: Mapping[str, object]) -> str:
    """Appends to a block's text, as in "standard:layers=2,bias=false"."""
    for key, value in keys.items():
        text += f"{',' if '=' in text else ':'}{key}={as_typed(value)}"
    return text


@overload
def block(record: RecordFunction, /) -> Block: ...
@overload
def block(
    *,
    name: str | None = None,
    reshape: ReshapeFunction | None = None,
    embedded: RecordFunction | None = None,
    logits: RecordFunction | None = None,
) -> Callable[[RecordFunction], Block]: ...
def block(
    record: RecordFunction | None = None,
    /,
    *,
    name: str | None = None,
    reshape: ReshapeFunction | None = None,
    embedded: RecordFunction | None = None,
    logits: RecordFunction | None = None,
) -> Block | Callable[[RecordFunction], Block]:
    """Makes a block of a function `(x, layer, **options)` that returns the layer's output.

    The function only records operations. It is called a few times for each shape of batch, and
    never during a step. `reshape(model, **options)` may return other settings for the model.
    `embedded` and `logits` are functions like the first, for the embedded tokens and the logits.
    """
    make = partial(Block, name=name, reshape=reshape, embedded=embedded, logits=logits)
    return make(record) if record else make
