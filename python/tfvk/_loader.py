"""Supplies the library with blocks in Python: those of one call, and those in files."""

import os
import runpy
import sys
from ctypes import pointer
from typing import Any

from tfvk import _structs as c
from tfvk._block import Block, Spec, with_keys
from tfvk._call import current_call
from tfvk._errors import InputError
from tfvk._library import Path

BlockLike = Block | Spec | Path

BAD_INPUT = 1


def report(raised: BaseException, error: Any) -> int:
    """Puts an exception into a callback's error, and gives its status."""
    error.contents.message = current_call.get().keep(raised)[: c.tfvk_error.message.size - 1]
    return BAD_INPUT


def block_in_file(file: str) -> Block:
    """Runs the file, which can import its neighbours as a script can."""
    if not os.path.isfile(file):
        raise InputError("there is no such file")
    folder = os.path.dirname(os.path.abspath(file))
    sys.path.insert(0, folder)
    try:
        names = runpy.run_path(file, run_name="__tfvk_block__")
    finally:
        sys.path.remove(folder)
    found = {each for each in names.values() if isinstance(each, Block)}
    own = [each for each in found if each.function.__module__ == "__tfvk_block__"] or [*found]
    if len(own) != 1:
        raise InputError(f"it must define one block with @tfvk.block, and defines {len(own)}")
    return own[0]


class Loader:
    """Keeps its blocks alive, so it must outlive the library's models of them."""

    def __init__(self) -> None:
        self._named: dict[str, Block | None] = {}
        self._in_files: dict[str, Block] = {}
        self.struct = c.tfvk_loader(load=c.tfvk_loader_load(self._load))

    def text_for(self, given: BlockLike) -> str:
        """The text by which the library will ask for the block."""
        if isinstance(given, Spec):
            return with_keys(self.text_for(given.block), given.keys)
        block = given if isinstance(given, Block) else None
        text = given.name if isinstance(given, Block) else os.fspath(given)
        name = text.partition(":")[0]
        if self._named.setdefault(name, block) is not block:
            raise InputError(f"two different blocks are named {name}; give one another name")
        return text

    def _find(self, name: str) -> Block | None:
        if name.endswith(".py") and name not in self._in_files:
            self._in_files[name] = block_in_file(name)
        return self._in_files.get(name) or self._named.get(name)

    def _load(self, _context: int, name: bytes, out: Any, error: Any) -> int:
        try:
            if block := self._find(os.fsdecode(name)):
                out[0] = pointer(block.struct)
            return 0
        except BaseException as raised:
            return report(raised, error)
