"""The standard layer, with parts that a block can replace. It is the code of tfvk/standard.h."""

from collections.abc import Callable
from ctypes import pointer
from typing import Any, Literal

from tfvk import _structs as c
from tfvk._block import Layer
from tfvk._errors import Refused
from tfvk._library import bridge, c_text, text_of, unsigned
from tfvk._recorder import current_recorder, recording
from tfvk._settings import choice_index, struct_from
from tfvk._tensor import Tensor, handle_of, optional_handle

__all__ = ["attention", "ffn", "layer", "output"]

Layout = Literal["pre", "post", "parallel"]
Part = Callable[[Tensor], Tensor]
Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""Takes x, and the q, k and v that were made from it."""


def layer(
    x: Tensor,
    layer: Layer,
    *,
    layout: Layout = "pre",
    norm: Callable[[str, Tensor], Tensor] | None = None,
    attention: Part | None = None,
    attend: Attend | None = None,
    ffn: Part | None = None,
    activate: Part | None = None,
    kv_heads: int = 0,
) -> Tensor:
    """x += attention(norm(name, x)), and then x += ffn(norm(name, x)).

    `attend` lies between attention's projections, and `activate` between the FFN's.
    """
    parts = c.tfvk_parts(
        layout=choice_index("layout", Layout, layout),
        norm=_callback(c.tfvk_parts_norm, norm, lambda name, x: (text_of(name), Tensor(x))),
        attention=_part(attention),
        attend=_attend(attend),
        ffn=_part(ffn),
        activate=_part(activate),
        kv_heads=unsigned("kv_heads", kv_heads),
    )
    return _call("layer", x, layer, parts)


def attention(x: Tensor, layer: Layer, attend: Attend | None = None) -> Tensor:
    return _call("attention", x, layer, _attend(attend))


def ffn(x: Tensor, layer: Layer, activate: Part | None = None) -> Tensor:
    return _call("ffn", x, layer, _part(activate))


def output(name: str, x: Tensor, layer: Layer) -> Tensor:
    """The linear layer that ends a part, with its smaller initial values, and then dropout."""
    return _call("output", x, layer, c_text(name))


def _call(name: str, x: Tensor, layer: Layer, argument: object) -> Tensor:
    struct = c.tfvk_layer(
        index=layer.index,
        settings=pointer(struct_from(layer.settings)),
        input=handle_of(x),
        encoded=optional_handle(layer.encoded),
    )
    function = getattr(bridge, f"tfvk_python_standard_{name}")
    handle = function(current_recorder().address, struct, argument)
    if not handle:
        raise Refused(f"tfvk refused this call of standard.{name}")
    return Tensor(handle)


def _callback(kind: Any, part: Callable[..., Tensor] | None, unpack: Callable[..., Any]) -> Any:
    def call(rec: int, *given: object) -> int:
        with recording(rec):
            return handle_of(part(*unpack(*given))) if part else 0
        return 0

    return kind(call) if part else kind()


def _part(part: Part | None) -> Any:
    return _callback(c.tfvk_part, part, lambda _layer, x: [Tensor(x)])


def _attend(attend: Attend | None) -> Any:
    def unpack(_layer: object, x: int, heads: Any) -> list[Tensor]:
        return [Tensor(handle) for handle in (x, heads[0].q, heads[0].k, heads[0].v)]

    return _callback(c.tfvk_attend, attend, unpack)
