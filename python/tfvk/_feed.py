"""Data from an iterable, which the library reads as JSONL from a pipe."""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

Record = str | Sequence[str] | Mapping[str, object]
"""A text; a source, a target and perhaps a case; or a row with named fields."""


FILE_NAME = re.compile(r"\S*\.(txt|jsonl?|ndjson|[ct]sv|bin|parquet)(\.gz)?", re.IGNORECASE)


def _is_path(item: object) -> bool:
    return isinstance(item, str | bytes | os.PathLike)


def _names_a_file(item: object) -> bool:
    if isinstance(item, str):
        return os.path.isfile(item) or bool(FILE_NAME.fullmatch(item))
    return isinstance(item, os.PathLike)


def paths_or_records(data: Any) -> tuple[list[Any] | None, Iterable[Record]]:
    """The files and folders that `data` names; or else None, and its records.

    A `datasets.Dataset` has only `__getitem__` in some versions.
    """
    if _is_path(data) or not (isinstance(data, Iterable) or hasattr(data, "__getitem__")):
        return [data], ()
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        raise TypeError("data takes the rows of one split, or one column, not a table of them")
    items = iter(data)
    # Only as much is taken from the iterable as it needs to show that it holds texts.
    taken = []
    for item in items:
        taken.append(item)
        if not _is_path(item) or not (_names_a_file(item) or os.path.isdir(item)):
            break
    else:
        if taken:
            return sorted(taken) if isinstance(data, set | frozenset) else taken, ()
    if any(isinstance(item, os.PathLike) or os.path.isfile(item) for item in taken[:-1]):
        raise TypeError(f"data names files, and then has {taken[-1]!r:.60}, which names none")
    return None, chain(taken, items)


def _plain(value: Any) -> object:
    """A number of NumPy's or PyTorch's. Anything else that JSON lacks is not read."""
    return value.item() if getattr(value, "shape", None) == () else None


def _as_line(record: object) -> bytes:
    if isinstance(record, str):
        record = {"text": record}
    elif isinstance(record, tuple | list) and len(record) in (2, 3):
        record = dict(zip(("source", "target", "case"), record, strict=False))
    elif not isinstance(record, Mapping):
        raise TypeError(f"data gives texts, pairs or rows with named fields, not {record!r:.60}")
    return json.dumps(dict(record), ensure_ascii=False, default=_plain).encode() + b"\n"


@contextmanager
def feeding(records: Iterable[Record]) -> Iterator[str]:
    """The pipe's path. What the iterable raises is raised here."""
    reading, writing = os.pipe()
    failures: list[BaseException] = []

    def write() -> None:
        # The library may stop reading before the end.
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            try:
                pipe.writelines(map(_as_line, records))
            except BrokenPipeError:
                raise
            except BaseException as failure:
                failures.append(failure)
                pipe.write(b"the data ended in an exception\n")

    threading.Thread(target=write, daemon=True).start()
    try:
        yield f"/dev/fd/{reading}"
    except Exception:
        if failures:
            raise failures[0] from None
        raise
    finally:
        os.close(reading)
