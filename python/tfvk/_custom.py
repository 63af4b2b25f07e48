"""A block's own operations, and their kernels in GLSL."""

import struct
from collections.abc import Callable, Sequence
from ctypes import pointer
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from tfvk import _structs as c
from tfvk._call import current_call
from tfvk._errors import InputError, Refused
from tfvk._library import c_text, unsigned
from tfvk._recorder import current_recorder, recording
from tfvk._tensor import Tensor, c_shape, handle_of, optional_handle, record

Operands = c.tfvk_tensor * c.MAX_OPERANDS


@dataclass(frozen=True)
class Kernel:
    """A compute shader, written against tfvk/kernel.glsl. Call it inside an `Operation`."""

    name: str
    glsl: str
    shared_inputs: Sequence[int] = ()
    """The inputs that have no batch dimension."""

    def __call__(
        self,
        *inputs: Tensor,
        outputs: Sequence[Sequence[int]],
        groups: int,
        constants: Sequence[int | float] = (),
    ) -> list[Tensor]:
        """Runs `groups` workgroups for each row of the batch, and gives tensors of those shapes.

        Each of the constants takes 4 bytes, as an integer or a float.
        """
        _check_count("a kernel's inputs, or its outputs,", max(len(inputs), len(outputs)))
        packed = b"".join(
            struct.pack("f" if not isinstance(x, Integral) else "i" if int(x) < 0 else "I", x)
            for x in constants
        )
        kernel = c.tfvk_kernel(
            name=c_text(self.name),
            glsl=c_text(self.glsl),
            inputs=len(inputs),
            outputs=len(outputs),
            shared_inputs=sum(1 << index for index in set(self.shared_inputs)),
            constants_size=len(packed),
        )
        desc = c.tfvk_dispatch_desc(
            kernel=pointer(kernel),
            inputs=tuple(map(handle_of, inputs)),
            outputs=tuple(map(c_shape, outputs)),
            constants=packed,
            groups=unsigned("groups", groups),
        )
        results = Operands()
        current_recorder().call("dispatch", desc, results)
        if not results[0]:
            raise Refused(f"tfvk refused kernel {self.name}")
        return [Tensor(handle) for handle in results[: len(outputs)]]


@dataclass(frozen=True)
class Operation:
    """A function of tensors with its own derivative.

    `forward(*inputs)` gives the result, or a sequence of it and what else `backward` needs.
    `backward(gradient, *inputs, *those)` gives a gradient, or None, for each input.
    """

    name: str
    forward: Callable[..., Tensor | Sequence[Tensor]]
    backward: Callable[..., Tensor | Sequence[Tensor | None]] | None = None
    mixes_tokens: bool = False
    torch: str | None = None
    """For exports, if it has kernels: source that defines `forward(*inputs)` in PyTorch."""

    def __call__(self, *inputs: Tensor) -> Tensor:
        _check_count("an operation's inputs", len(inputs))
        operation = c.tfvk_operation(
            flags=c.MIXES_TOKENS if self.mixes_tokens else 0,
            name=c_text(self.name),
            torch=c_text(self.torch),
            forward=c.tfvk_operation_forward(self._call_forward),
            backward=c.tfvk_operation_forward(self._call_backward)
            if self.backward
            else c.tfvk_operation_forward(),
        )
        current_call.get().callbacks.append(operation)  # Its backward is called after the block.
        return record("apply", operation, Operands(*map(handle_of, inputs)), len(inputs))

    def _call_forward(self, rec: int, given: Any) -> None:
        call = given.contents
        with recording(rec):
            result, *saved = _as_list(self.forward(*_tensors(call.inputs)))
            _check_count("the tensors that an operation saves", len(saved))
            call.output, call.saved = handle_of(result), tuple(map(handle_of, saved))

    def _call_backward(self, rec: int, given: Any) -> None:
        call = given.contents
        with recording(rec):
            inputs, saved = _tensors(call.inputs), _tensors(call.saved)
            if self.backward:
                gradients = _as_list(self.backward(Tensor(call.output_gradient), *inputs, *saved))
                if len(gradients) != len(inputs):
                    raise InputError(
                        f"{self.name} has {len(inputs)} inputs, and {len(gradients)} gradients"
                    )
                call.input_gradients = tuple(map(optional_handle, gradients))


def history(x: Tensor) -> Tensor:
    """Inside an operation that mixes tokens: x, and in decoding the tokens that came before it."""
    return record("history", handle_of(x))


def state(*shape: int) -> Tensor:
    """Inside an operation: zeros, or in decoding what `set_state` was given in the step before."""
    return record("state", c_shape(shape))


def set_state(value: Tensor) -> Tensor:
    """Gives the operation's latest state its next value."""
    return record("set_state", handle_of(value))


def _check_count(what: str, count: int) -> None:
    if count > c.MAX_OPERANDS:
        raise InputError(f"{what} are at most {c.MAX_OPERANDS}, not {count}")


def _tensors(handles: Sequence[int]) -> list[Tensor]:
    return [Tensor(handle) for handle in handles if handle]


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) else [given]
