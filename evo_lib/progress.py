"""One progress bar, in a terminal or a notebook, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from evo_lib import checks

PATIENCE = 1.0  # seconds


@contextmanager
def progress_bar(total: int | None, unit: str, show: bool = True) -> Iterator[Callable[..., None]]:
    """Yield `report(done, note="")`. Short work shows nothing, and no work leaves a bar behind."""
    checks.flag("progress", show)
    due, bar = time.monotonic() + PATIENCE, None

    def report(done: int, note: str = "") -> None:
        nonlocal bar
        if not show or time.monotonic() < due:
            return
        if bar is None:
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit=unit, leave=False, file=_screen())
            stack.enter_context(bar)
        bar.set_postfix_str(note, refresh=False)
        bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report


def _screen() -> Any:
    ipython = sys.modules.get("IPython")
    in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel")
    return _CellLine() if in_notebook else sys.stderr


class _CellLine:
    """A file that shows its latest text in a cell. A widget would reopen as "model not found"."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self.line = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        self.line.update({"text/plain": text.strip()}, raw=True)
