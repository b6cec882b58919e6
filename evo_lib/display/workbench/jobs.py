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
        self._turn, self._cancelled = threading.Lock(), threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, job: Callable[[], None]) -> None:
        cancelled = self._cancelled

        def work() -> None:
            with self._turn, suppress(Stopped), stop_when(cancelled.is_set):
                try:
                    checkpoint()
                    job()
                except (Exception, SystemExit) as error:
                    self._on_error(error)

        # A daemon, because a long search must not hold up a restart of the kernel.
        thread = threading.Thread(target=work, name=self._name, daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def cancel(self) -> None:
        """End each job that was started so far, at its next checkpoint."""
        self._cancelled.set()
        self._cancelled = threading.Event()

    @property
    def busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)


def rest_until(moment: float) -> None:
    """Sleep until that moment of `time.monotonic`, unless the job is cancelled first."""
    checkpoint()
    while time.monotonic() < moment:
        time.sleep(0.005)
        checkpoint()
