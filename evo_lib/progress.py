"""One progress bar, in a terminal or a notebook, for work that turns out to be long."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from evo_lib import checks

PATIENCE = 1.0  # seconds


@contextmanager
def progress_bar(total: int | None, unit: str, show: bool = True) -> Iterator[Callable[..., None]]:
    """Yield `report(done, note="")`. Short work shows nothing and pays for no widget."""
    checks.flag("progress", show)
    due, bar = time.monotonic() + PATIENCE, None

    def report(done: int, note: str = "") -> None:
        nonlocal bar
        if not show or time.monotonic() < due:
            return
        if bar is None:
            from tqdm.auto import tqdm

            bar = stack.enter_context(tqdm(total=total, initial=done, unit=unit, leave=False))
        bar.set_postfix_str(note, refresh=False)
        bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report
