"""An exception for each status of the library."""

from typing import Any


class Error(Exception):
    """Any failure of tfvk."""

    results: list[dict[str, Any]] | None = None
    """What a command found before it failed, as `check` does for a faulty block."""


class InputError(Error, ValueError):
    """A setting, file or block that cannot work. A block raises it to refuse its settings."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class DeviceError(Error):
    """There is no usable device, or its driver failed."""


class ResultError(Error):
    """The work ran and its numbers are wrong: a model diverged, or a check failed."""


class Refused(Exception):
    """Leaves a block at the line that the library refused. The library has the reason."""


BY_STATUS: dict[int, type[Error]] = {
    1: InputError,
    2: OutOfMemoryError,
    3: DeviceError,
    5: ResultError,
}
