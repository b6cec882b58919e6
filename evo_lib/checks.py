"""Checks for public arguments. Each names the argument and says what is allowed."""

import math
import reprlib
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def refusal(name: str, allowed: str, value: object) -> str:
    return f"{name} must be {allowed}, not {reprlib.repr(value)}."


def _in_range(name: str, value: Any, kind: Any, noun: str, low: float, high: float) -> None:
    right_kind = isinstance(value, kind) and not isinstance(value, bool)
    if right_kind and low <= value <= high and abs(value) != math.inf:
        return
    limits = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
    allowed = noun if low == -math.inf else f"{noun} {limits}"
    raise (ValueError if right_kind else TypeError)(refusal(name, allowed, value))


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """A whole number within the limits, both included."""
    _in_range(name, value, (int, Integral), "a whole number", low, high)
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number within the limits, both included."""
    _in_range(name, value, (float, Real), "a finite number", low, high)
    return float(value)


def choice(name: str, value: Any, options: Collection[T]) -> T:
    """One of the options; a near miss gets a suggestion."""
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return option
    shown = ", ".join(map(repr, list(options)[:30])) + (", ..." if len(options) > 30 else "")
    close = get_close_matches(str(value), [str(option) for option in options], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(refusal(name, f"one of {shown}", value) + hint)


def instance(name: str, value: Any, kind: Any, allowed: str) -> None:
    """An instance of `kind`, which `allowed` puts in the user's words."""
    if not isinstance(value, kind):
        lacks_brackets = isinstance(value, type) and issubclass(value, kind)
        hint = f" Did you mean {value.__name__}()?" if lacks_brackets else ""
        raise TypeError(refusal(name, allowed, value) + hint)


def flag(name: str, value: Any) -> bool:
    """True or False, so that a string such as "no" does not count as true."""
    instance(name, value, bool, "True or False")
    return bool(value)
