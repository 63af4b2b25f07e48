"""Loads libtfvk, and converts the plain values that its calls take."""

import operator
import os
from ctypes import (
    CDLL,
    POINTER,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    string_at,
)
from importlib.resources import files
from typing import Any, SupportsIndex

from tfvk import _structs as c
from tfvk._errors import InputError

Path = str | os.PathLike[str]

_folder = os.path.realpath(str(files("tfvk") / "lib"))
library = CDLL(f"{_folder}/libtfvk.so.0")
bridge = CDLL(f"{_folder}/tfvk-python.so")


def _declare(function: Any, result: Any, *arguments: Any) -> None:
    function.restype, function.argtypes = result, arguments


def _may_fail(function: Any, *arguments: Any) -> None:
    _declare(function, c_int, *arguments, POINTER(c.tfvk_error))


_handle = c_void_p
_out, _size = POINTER(c_void_p), POINTER(c_size_t)
_batch, _loss, _floats = POINTER(c.tfvk_batch), POINTER(c_double), POINTER(c_float)

_declare(library.tfvk_version, c_char_p)
_declare(library.tfvk_free, None, c_void_p)
_may_fail(library.tfvk_device_open, POINTER(c.tfvk_device_desc), _out)
_declare(library.tfvk_device_name, c_char_p, _handle)
_declare(library.tfvk_device_close, None, _handle)
_may_fail(library.tfvk_model_create, _handle, POINTER(c.tfvk_model_desc), _out)
_declare(library.tfvk_model_destroy, None, _handle)
_declare(library.tfvk_model_settings, POINTER(c.tfvk_settings), _handle)
_declare(library.tfvk_model_parameters, c_uint64, _handle)
_may_fail(library.tfvk_model_save, _handle, c_char_p)
_may_fail(library.tfvk_model_step, _handle, _batch, POINTER(c.tfvk_adamw))
_may_fail(library.tfvk_model_wait, _handle, POINTER(c.tfvk_step_result))
_may_fail(library.tfvk_model_evaluate, _handle, _batch, _loss, _floats)
_may_fail(library.tfvk_model_backward, _handle, _batch, _loss)
_declare(library.tfvk_model_weight, c.tfvk_weight, _handle, c_size_t)
_may_fail(library.tfvk_model_read_weight, _handle, c_char_p, _floats, c_size_t)
_may_fail(library.tfvk_model_write_weight, _handle, c_char_p, _floats, c_size_t)
_may_fail(library.tfvk_model_read_gradient, _handle, c_char_p, _floats, c_size_t)
_may_fail(library.tfvk_model_read_layer, _handle, _batch, c_uint32, _floats, c_size_t)
_may_fail(library.tfvk_model_tokenize, _handle, c_char_p, c_size_t, _out, _size)
_may_fail(library.tfvk_model_detokenize, _handle, POINTER(c_uint32), c_size_t, _out, _size)
_may_fail(library.tfvk_model_generate, _handle, POINTER(c.tfvk_generate_desc), _out, _size)
_may_fail(library.tfvk_command_run, POINTER(c.tfvk_command_desc), _out)
_may_fail(library.tfvk_command_list, c_uint32, _out)
_may_fail(library.tfvk_format_report, c_char_p, c_char_p, _out)
_may_fail(library.tfvk_format_table, POINTER(c.tfvk_table), c_char_p, _out)
_may_fail(library.tfvk_mpi_join, POINTER(c_uint32), POINTER(c_uint32))
_declare(library.tfvk_mpi_leave, None, c_int)

_declare(bridge.tfvk_python_main, c_int, c_int, POINTER(c_char_p), c.tfvk_loader, c.tfvk_renderer)
_declare(bridge.tfvk_python_fail, None, c_void_p, c_char_p)
_declare(bridge.tfvk_python_note, None, c_void_p, c_char_p)
_declare(bridge.tfvk_python_activation_inputs, c_uint32, c_uint32, c_uint32)
_recording = c.tfvk_tensor, c_void_p, POINTER(c.tfvk_layer)
_declare(bridge.tfvk_python_standard_layer, *_recording, POINTER(c.tfvk_parts))
_declare(bridge.tfvk_python_standard_attention, *_recording, c.tfvk_attend)
_declare(bridge.tfvk_python_standard_ffn, *_recording, c.tfvk_part)
_declare(bridge.tfvk_python_standard_output, *_recording, c_char_p)


def c_text(text: Path | None) -> bytes | None:
    """Refuses a zero, at which C would cut the text short."""
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InputError(f"{text!r} contains a zero character")
    return encoded


def text_of(data: bytes) -> str:
    return data.decode(errors="replace")


def take_bytes(memory: c_void_p, size: int = -1) -> bytes:
    """Copies what a call gave, and frees it."""
    try:
        return string_at(memory, size) if memory else b""
    finally:
        library.tfvk_free(memory)


def signed(name: str, value: int) -> int:
    if not -(2**31) <= value < 2**31:
        raise InputError(f"the {name}, {value}, is out of range")
    return value


def unsigned(name: str, value: SupportsIndex, bits: int = 32) -> int:
    """Refuses a number that ctypes would wrap around."""
    number = operator.index(value)
    if not 0 <= number < 2**bits:
        raise InputError(f"`{name}` is {number}, and must be from 0 to {2**bits - 1}")
    return number
