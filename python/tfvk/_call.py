"""One call into the library: its errors, its events, and Ctrl-C."""

import json
import logging
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from ctypes import c_void_p, string_at
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from tfvk import _structs as c
from tfvk._errors import BY_STATUS, Error, InputError, Refused
from tfvk._library import take_bytes, text_of
from tfvk._progress import ProgressBar

KINDS = ("progress", "warning", "note", "output", "start", "step", "validation", "result")


@dataclass(frozen=True)
class Event:
    """What a listener hears while a command runs."""

    kind: str
    data: Any
    """Text for progress, a warning or a note; bytes for output; otherwise a dictionary."""


Listener = Callable[[Event], object]


@dataclass
class Call:
    """An exception cannot pass through C. It waits here while the library stops."""

    listener: Listener | None = None
    progress: bool | None = None
    raised: BaseException | None = None
    refusal: BaseException | None = None
    """Where a block was refused. That need not fail the call."""
    callbacks: list[object] = field(default_factory=list)
    """What the library may still call."""

    def __call__(self, function: Callable[..., int], *arguments: object) -> None:
        error = c.tfvk_error()
        with self.running():
            status = function(*arguments, error)
        failure = BY_STATUS.get(status, Error)(text_of(error.message)) if status else None
        if isinstance(self.raised, KeyboardInterrupt):
            raise self.raised from failure  # That says what was saved.
        if self.raised:
            raise self.raised
        if failure:
            raise failure from self.refusal

    def for_text(self, function: Callable[..., int], *arguments: object) -> str:
        memory = c_void_p()
        self(function, *arguments, memory)
        return text_of(take_bytes(memory))

    def fail(self, raised: BaseException) -> None:
        self.raised = self.raised or raised

    def keep(self, raised: BaseException) -> bytes:
        """Takes an exception from a block's code, and gives a message for the library."""
        if isinstance(raised, Refused | InputError):
            self.refusal, message = raised, str(raised)
        else:
            self.fail(raised)
            message = f"{type(raised).__name__}: {raised}"
        return message.encode(errors="replace")

    @contextmanager
    def running(self) -> Iterator[None]:
        token = current_call.set(self)
        try:
            with closing(ProgressBar(self.progress)) as self.bar, self._deferring_interrupts():
                yield
        finally:
            current_call.reset(token)

    @contextmanager
    def _deferring_interrupts(self) -> Iterator[None]:
        usual = signal.getsignal(signal.SIGINT)
        if not callable(usual) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def defer(number: int, frame: FrameType | None) -> None:
            try:
                usual(number, frame)
            except BaseException as raised:
                if self.raised:  # A second Ctrl-C also breaks out of a block that never returns.
                    raise
                self.fail(raised)

        signal.signal(signal.SIGINT, defer)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    def hear(self, event: c.tfvk_event) -> None:
        if event.kind >= len(KINDS):
            return
        kind, data = KINDS[event.kind], string_at(event.text, event.size)
        text = text_of(data)
        if kind == "progress":
            self.bar.show(event.share_done, event.seconds_left, text)
        elif kind == "warning":
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        elif kind == "note":
            logging.getLogger("tfvk").info("%s", text)
        if self.listener and not self.raised:
            is_json = event.kind >= KINDS.index("start")
            self.listener(
                Event(kind, json.loads(text) if is_json else data if kind == "output" else text)
            )


current_call: ContextVar[Call] = ContextVar("call")


def _hear(_context: int, event: Any) -> bool:
    call = current_call.get()
    try:
        call.hear(event.contents)
    except BaseException as raised:
        call.fail(raised)
    return call.raised is None


LISTENER = c.tfvk_listener(hear=c.tfvk_listener_hear(_hear))
