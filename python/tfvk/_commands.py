"""Each command as a function. Their options and help come from the library."""

import atexit
import functools
import inspect
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from ctypes import c_uint32, c_void_p
from keyword import iskeyword
from typing import Any, Protocol

from tfvk import _structs as c
from tfvk._block import Block, Spec
from tfvk._call import LISTENER, Call, Listener
from tfvk._errors import Error
from tfvk._feed import Record, feeding, paths_or_records
from tfvk._library import Path, c_text, library, take_bytes, text_of
from tfvk._loader import Loader
from tfvk._options import as_typed
from tfvk._renderer import Renderer
from tfvk._results import Results

Single = Path | float | Block | Spec
Value = Single | Iterable[Single] | Iterable[Record] | Mapping[str, str] | None

DESCRIPTIONS = {
    each["name"]: each for each in json.loads(Call().for_text(library.tfvk_command_list, 0))
}


class Command(Protocol):
    def __call__(
        self,
        *operands: Path | Iterable[Record],
        progress: bool | None = None,
        listener: Listener | None = None,
        **options: Value,
    ) -> Results: ...


def _as_typed(option: dict[str, Any], value: Value, loader: Loader) -> Iterator[str | None]:
    """The value of each use of the flag."""

    def single(item: Any) -> str:
        if option.get("name") == "block" or isinstance(item, Block | Spec):
            return loader.text_for(item)
        return os.fsdecode(item) if isinstance(item, os.PathLike | bytes) else as_typed(item)

    if value is None:
        return
    if isinstance(value, bool) and option.get("value", "") is None:
        yield from [None] * value
    elif isinstance(value, str | bytes) or not isinstance(value, Iterable):
        yield single(value)
    else:
        items = (
            [f"{key}={item}" for key, item in value.items()]
            if isinstance(value, Mapping)
            else [single(item) for item in value]
        )
        yield from items if items and option.get("repeats") else [",".join(items)]


@functools.cache
def _join_other_ranks() -> None:
    Call()(library.tfvk_mpi_join, c_uint32(), c_uint32())
    # A rank that dies of an exception takes the others with it, or they would wait for ever.
    atexit.register(lambda: library.tfvk_mpi_leave(hasattr(sys, "last_value")))


def _run(call: Call, desc: c.tfvk_command_desc) -> Results:
    memory = c_void_p()
    try:
        call(library.tfvk_command_run, desc, memory)
    except BaseException as failure:
        if (found := take_bytes(memory)) and isinstance(failure, Error):
            failure.results = Results(text_of(found))
        raise
    return Results(text_of(take_bytes(memory)))


def _keyword_of(flag: str) -> str:
    return flag.replace("-", "_") + ("_" if iskeyword(flag) else "")


def _command(name: str) -> Command:
    description = DESCRIPTIONS[name]
    known = {
        _keyword_of(option["name"]): option
        for group in description["groups"]
        for option in group["options"]
    }

    def function(
        *operands: Path | Iterable[Record],
        progress: bool | None = None,
        listener: Listener | None = None,
        **options: Value,
    ) -> Results:
        data: Any = operands[0] if name == "tokenize" and operands else options.get("data")
        if "format" in known and data is not None:
            files, records = paths_or_records(data)
            if files is None:
                with feeding(records) as pipe:
                    options |= {"format": "jsonl"} | ({} if operands else {"data": pipe})
                    others = (pipe, *operands[1:]) if operands else ()
                    return function(*others, progress=progress, listener=listener, **options)
            if operands:
                operands = (*files, *operands[1:])
            else:
                options["data"] = files
        paths: Any = operands
        loader, renderer = Loader(), Renderer()
        arguments = [c.tfvk_argument(value=c_text(operand)) for operand in paths] + [
            c.tfvk_argument(
                name=c_text(known[key]["name"] if key in known else key), value=c_text(text)
            )
            for key, value in options.items()
            for text in _as_typed(known.get(key, {}), value, loader)
        ]
        if description["mpi"]:
            _join_other_ranks()
        desc = c.tfvk_command_desc(
            name=c_text(name),
            arguments=(c.tfvk_argument * len(arguments))(*arguments),
            argument_count=len(arguments),
            listener=LISTENER,
            loader=loader.struct,
            renderer=renderer.struct,
        )
        return _run(Call(listener, progress), desc)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "tfvk"
    function.__doc__ = f"{description['summary']}.\n" + "".join(
        f"\n{key}={option['value'] or True}: {option['help']}" for key, option in known.items()
    )
    function.__doc__ += "\n\nA result has:" + "".join(
        f"\n{row['keys'].replace('|', ', ')}: {row['help']}" for row in description["results"]
    )
    # For help() and for completion in notebooks.
    operands, *common, _ = inspect.signature(function).parameters.values()
    keywords = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None) for key in known
    ]
    shown = [operands] * bool(description["operands"]) + keywords + common
    vars(function)["__signature__"] = inspect.Signature(shown, return_annotation=Results)
    return function


run = _command("run")
bench = _command("bench")
report = _command("report")
new = _command("new")
check = _command("check")
compare = _command("compare")
train = _command("train")
sweep = _command("sweep")
eval = _command("eval")
generate = _command("generate")
fill = _command("fill")
export = _command("export")
tokenize = _command("tokenize")
prepare = _command("prepare")
params = _command("params")
blocks = _command("blocks")
devices = _command("devices")
tune = _command("tune")
kernels = _command("kernels")
