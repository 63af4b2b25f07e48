"""A progress bar for a terminal or a notebook."""

import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


class ProgressBar:
    """Appears with the first news. By default it does so only where a person is watching."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = wanted
        self._bar: tqdm[NoReturn] | None = None

    def show(self, share_done: float, seconds_left: float, doing: str) -> None:
        if self._wanted is None:
            self._wanted = "ipykernel" in sys.modules or sys.stderr.isatty()
        if not self._wanted:
            return
        from tqdm import tqdm

        if self._bar is None:
            self._bar = tqdm(total=1, bar_format="|{bar:24}| {desc}", leave=False, miniters=0)
        left = f", {tqdm.format_interval(seconds_left)} left" if seconds_left else ""
        self._bar.set_description_str(doing + left, refresh=False)
        self._bar.update(share_done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
