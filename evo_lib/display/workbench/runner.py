"""Callbacks and background work whose errors are shown, because Jupyter would drop them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ipywidgets import Button, Widget

from evo_lib.stopping import Stopped, checkpoint, stop_when

Action = Callable[[], object]


class Runner:
    """Runs actions at once, and jobs on a thread: one at a time, and only the latest."""

    def __init__(self, on_error: Callable[[BaseException], None]) -> None:
        self.lock = threading.RLock()  # held by whoever changes what is on screen
        self._on_error = on_error
        self._turn = threading.Lock()
        self._acting = threading.local()
        self._latest: threading.Thread | None = None

    def watch(self, controls: Iterable[Widget], *actions: Action) -> None:
        for control in controls:
            if isinstance(control, Button):
                control.on_click(lambda _: self.act(*actions))
            else:
                control.observe(lambda _: self.act(*actions), "value")

    def act(self, *actions: Action) -> None:
        """Run the actions. Controls that they set do not set off actions of their own."""
        if not getattr(self._acting, "now", False):
            with self.lock:
                self._guarded(*actions)

    def start(self, job: Action) -> None:
        """Cancel the job under way, and run this one as soon as that has ended."""

        def work() -> None:
            with self._turn, suppress(Stopped), stop_when(lambda: self._latest is not thread):
                checkpoint()
                self._guarded(job)

        with self.lock:
            self._latest = thread = threading.Thread(target=work, name="evo_lib search")
            thread.daemon = True  # a long search must not hold up a restart of the kernel
            thread.start()

    def cancel(self) -> None:
        self._latest = None

    @contextmanager
    def screen(self) -> Iterator[None]:
        """A job's turn to change what is on screen, which a cancelled job does not get."""
        with self.lock:
            checkpoint()
            yield

    def wait(self) -> None:
        while self._turn.locked() or ((thread := self._latest) and thread.is_alive()):
            time.sleep(0.005)

    def _guarded(self, *actions: Action) -> None:
        self._acting.now = True
        try:
            for action in actions:
                action()
        except (Exception, SystemExit) as error:
            with self.screen():
                self._on_error(error)
        finally:
            self._acting.now = False


def show(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def close_all(widget: Widget) -> None:
    """Close the widget and all inside it; ipywidgets keeps each one alive until then."""
    parts = (getattr(widget, name, None) for name in ("layout", "style"))
    for part in (*getattr(widget, "children", ()), *filter(None, parts)):
        close_all(part)
    widget.close()
