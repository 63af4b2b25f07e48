"""The library's side of a block's callback: what a C plugin has as `tfvk_rec`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tfvk import _structs as c
from tfvk._call import current_call
from tfvk._errors import Error, Refused
from tfvk._library import bridge


class Recorder:
    def __init__(self, address: int) -> None:
        self.address = address
        self.raised: BaseException | None = None  # By a callback inside the one that is running.
        self._host = c.tfvk_rec.from_address(address).host.contents

    def call(self, name: str, *arguments: object) -> Any:
        return getattr(self._host, name)(self.address, *arguments)

    def require(self, name: str, *arguments: object) -> int:
        """For the calls that give 0 after a failure."""
        result: int = self.call(name, *arguments)
        if not result:
            raise Refused(f"tfvk refused this call of {name}")
        return result


_current: ContextVar[Recorder] = ContextVar("recorder")


def current_recorder() -> Recorder:
    recorder = _current.get(None)
    if recorder is None:
        raise Error("this works only inside a block, while tfvk records it")
    return recorder


@contextmanager
def recording(address: int) -> Iterator[Recorder]:
    """Hands any exception to the library as the block's failure, and keeps it for the caller."""
    outer = _current.get(None)  # A callback inside the block may use the block's tensors.
    recorder = outer if outer and outer.address == address else Recorder(address)
    token = _current.set(recorder)
    try:
        yield recorder
    except BaseException as raised:
        if not (recorder.raised and isinstance(raised, Refused)):
            recorder.raised = raised
        bridge.tfvk_python_fail(address, current_call.get().keep(recorder.raised))
    finally:
        _current.reset(token)
