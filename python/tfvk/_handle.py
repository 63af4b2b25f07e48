"""Owns the library's model and its device."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p

from tfvk import _structs as c
from tfvk._call import Call
from tfvk._errors import Error, InputError
from tfvk._library import library
from tfvk._loader import Loader


def _destroy(model: c_void_p, device: c_void_p, _loader: Loader) -> None:
    library.tfvk_model_destroy(model)
    library.tfvk_device_close(device)
    model.value = None


class Handle:
    """Threads take turns with it."""

    def __init__(
        self, device: c.tfvk_device_desc, model: c.tfvk_model_desc, loader: Loader
    ) -> None:
        self.model, self.device, self._lock = c_void_p(), c_void_p(), threading.RLock()
        self._close = weakref.finalize(self, _destroy, self.model, self.device, loader)
        self._busy = False
        Call()(library.tfvk_device_open, device, self.device)
        Call()(library.tfvk_model_create, self.device, model, self.model)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._busy:
                raise Error("a model cannot be used from its own listener or block")
            self._busy = True
            try:
                yield
            finally:
                self._busy = False

    def call(
        self, function: Callable[..., int], *arguments: object, call: Call | None = None
    ) -> None:
        with self._turn():
            if not self.model:
                raise InputError("the model is closed")
            (call or Call())(function, self.model, *arguments)

    def close(self) -> None:
        with self._turn():
            self._close()
