"""Stopping long work from another thread, where Ctrl-C does not reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Work handed to a thread inherits these through `contextvars.copy_context().run`.
_conditions: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("conditions", default=())


class Stopped(BaseException):
    """Work was told to stop. Like KeyboardInterrupt, `except Exception` lets it through."""


@contextmanager
def stop_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Make `checkpoint` raise `Stopped` inside this block once `condition()` is true."""
    token = _conditions.set((*_conditions.get(), condition))
    try:
        yield
    finally:
        _conditions.reset(token)


def checkpoint() -> None:
    """Long loops call this every few tens of milliseconds."""
    for condition in _conditions.get():
        if condition():
            raise Stopped
