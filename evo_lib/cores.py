"""How many cores a piece of work may use, so that nested parallel work does not crowd them."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_share: ContextVar[int | None] = ContextVar("share", default=None)


@cache
def total() -> int:
    from loky import cpu_count  # unlike os.cpu_count, it respects containers and affinity

    return int(cpu_count())


def available() -> int:
    """Every core, or inside a worker that worker's share."""
    return _share.get() or total()


def call_with(share: int, function: Callable[..., T], *arguments: Any) -> T:
    """Call the function with `share` cores available to it."""
    token = _share.set(share)
    try:
        return function(*arguments)
    finally:
        _share.reset(token)
