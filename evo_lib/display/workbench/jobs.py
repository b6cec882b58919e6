"""Work on a thread, so that no cell and no button has to wait for it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from evo_lib.stopping import Stopped, checkpoint, stop_when


class Jobs:
    """Runs jobs one at a time. Jupyter would drop their errors, so `on_error` gets them."""

    def __init__(self, name: str, on_error: Callable[[BaseException], None]) -> None:
        self._name, self._on_error = f"evo_lib {name}", on_error
        self._cancelled = threading.Event()
        self._last: threading.Thread | None = None

    def start(self, job: Callable[[], None]) -> None:
        cancelled, previous = self._cancelled, self._last

        def work() -> None:
            if previous:
                previous.join()
            with suppress(Stopped), stop_when(cancelled.is_set):
                try:
                    checkpoint()
                    job()
                except (Exception, SystemExit) as error:
                    self._on_error(error)

        # A daemon, because a long search must not hold up a restart of the kernel.
        thread = threading.Thread(target=work, name=self._name, daemon=True)
        thread.start()
        self._last = thread

    def cancel(self) -> None:
        """End each job that was started so far, at its next checkpoint."""
        self._cancelled.set()
        self._cancelled = threading.Event()

    def wait(self) -> None:
        while self._last and self._last.is_alive():
            time.sleep(0.005)  # after Ctrl-C in `join`, Python would take the thread for ended

    def rest(self, seconds: float) -> None:
        """A job's way to sleep, unless it is cancelled."""
        cancelled = self._cancelled
        checkpoint()
        cancelled.wait(seconds)
        checkpoint()
