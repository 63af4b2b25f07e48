"""Run, train and profile transformer blocks on any GPU, through Vulkan.

Each command is a function, `Model` works on NumPy arrays, and `block` makes a block of a function.
"""

from tfvk import ops, recurrent, standard
from tfvk._block import Block, Layer, Reshaping, block
from tfvk._call import Event
from tfvk._commands import (
    bench,
    blocks,
    check,
    compare,
    devices,
    eval,
    export,
    fill,
    generate,
    kernels,
    new,
    params,
    prepare,
    report,
    run,
    sweep,
    tokenize,
    train,
    tune,
)
from tfvk._errors import DeviceError, Error, InputError, OutOfMemoryError, ResultError
from tfvk._library import library, text_of
from tfvk._model import Model, Step
from tfvk._options import Amount, Between, Earlier
from tfvk._results import Results
from tfvk._settings import Settings
from tfvk._tensor import Tensor

__version__ = text_of(library.tfvk_version())

__all__ = [
    "Amount",
    "Between",
    "Block",
    "DeviceError",
    "Earlier",
    "Error",
    "Event",
    "InputError",
    "Layer",
    "Model",
    "OutOfMemoryError",
    "Reshaping",
    "ResultError",
    "Results",
    "Settings",
    "Step",
    "Tensor",
    "bench",
    "block",
    "blocks",
    "check",
    "compare",
    "devices",
    "eval",
    "export",
    "fill",
    "generate",
    "kernels",
    "new",
    "ops",
    "params",
    "prepare",
    "recurrent",
    "report",
    "run",
    "standard",
    "sweep",
    "tokenize",
    "train",
    "tune",
]
