"""What a command returns, and how a notebook shows it."""

import html
import json
import pathlib
from ctypes import c_char_p
from typing import Any, Literal

from tfvk import _structs as c
from tfvk._call import Call
from tfvk._library import Path, library

REPORTED = ("bench", "sweep", "compare", "report")


class Results(list[dict[str, Any]]):
    """The `results` of a command's JSON: one dictionary for each model, device or file."""

    def __init__(self, text: str) -> None:
        self._whole = json.loads(text)
        super().__init__(self._whole["results"])

    @property
    def json(self) -> str:
        """What the command's --json prints."""
        return json.dumps({**self._whole, "results": self}, indent=2)

    def save(self, file: Path) -> None:
        """Writes the JSON, which `report` can merge with others."""
        pathlib.Path(file).write_text(self.json + "\n", encoding="utf-8")

    def report(self, format: Literal["txt", "csv", "md", "html", "svg"] = "txt") -> str:
        """The tables and charts of `bench`, `sweep`, `compare` or `report`."""
        return Call().for_text(library.tfvk_format_report, self.json.encode(), format.encode())

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        if self._whole["command"] not in REPORTED:
            return self._table()
        # The frame keeps the page's styles from the notebook's.
        page = html.escape(self.report("html"))
        return f'<iframe sandbox style="width:100%;height:40em;border:0" srcdoc="{page}"></iframe>'

    def _table(self) -> str:
        columns = {
            key: "l" if isinstance(value, str) else "r"
            for result in self
            for key, value in result.items()
            if isinstance(value, str | int | float)
        }
        cells = [*columns, *(_cell(result.get(key)) for result in self for key in columns)]
        table = c.tfvk_table(
            columns="".join(columns.values()).encode(),
            cells=(c_char_p * len(cells))(*(cell.encode() for cell in cells)),
            cell_count=len(cells),
        )
        return Call().for_text(library.tfvk_format_table, table, b"html")


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
