"""Data from an iterable, which the library reads as JSONL from a pipe."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

Record = str | Sequence[str] | Mapping[str, object]
"""A text; a source, a target and perhaps a case; or a row with named fields."""


def is_feed(data: object) -> bool:
    """A `datasets.Dataset` has only `__getitem__` in some versions."""
    is_path = isinstance(data, str | bytes | os.PathLike)
    return not is_path and (isinstance(data, Iterable) or hasattr(data, "__getitem__"))


def _as_line(record: object) -> bytes:
    if isinstance(record, str):
        record = {"text": record}
    elif isinstance(record, tuple | list) and len(record) in (2, 3):
        record = dict(zip(("source", "target", "case"), record, strict=False))
    elif not isinstance(record, Mapping):
        raise TypeError(f"data gives texts, pairs or rows with named fields, not {record!r:.60}")
    return json.dumps(dict(record), ensure_ascii=False, default=lambda _: None).encode() + b"\n"


@contextmanager
def feeding(records: Iterable[Record]) -> Iterator[str]:
    """The pipe's path. What the iterable raises is raised here."""
    if isinstance(records, Mapping) or hasattr(records, "columns"):
        raise TypeError("data takes the rows of one split, or one column, not a table of them")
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
