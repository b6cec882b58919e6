"""Short texts that are the same in every process for equal values, and differ for others."""

import hashlib
import inspect
import re
import sys
from collections.abc import Mapping, Set
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"


def digest(value: Any) -> str:
    """The value written out if that is short, and otherwise its hash."""
    text = _text(value)
    return text if len(text) <= 40 else "#" + hashlib.sha256(text.encode()).hexdigest()[:12]


def own_code(function: Any) -> list[CodeType]:
    """The code of a function, or of the methods of a class or an object. Not the code it calls."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return own_code(function.func)
    if inspect.isroutine(function):
        members: list[Any] = [function]
    else:
        kind = function if isinstance(function, type) else type(function)
        members = [kind.__call__, *vars(kind).values()]
    return [member.__code__ for member in members if _is_users(member)]


def _is_users(member: Any) -> bool:
    if not (inspect.isfunction(member) or inspect.ismethod(member)):
        return False
    if str(member.__module__).startswith("evo_lib."):  # a new release is no change of the user's
        return False
    # Other special methods, such as __init__ and __repr__, do not run in a trial.
    return member.__name__ == "__call__" or not member.__name__.startswith("__")


def _text(value: Any) -> str:
    if isinstance(value, CodeType):  # bytecode ignores comments, layout and the cell's number
        return _text((value.co_code, value.co_consts, value.co_names))
    if inspect.isroutine(value) or isinstance(value, type):
        return str(value.__name__)
    if isinstance(value, partial):
        return _text((value.func, value.args, value.keywords))
    if isinstance(value, Mapping):
        return _text({_text(item) for item in value.items()})
    if isinstance(value, Set):
        return f"[{', '.join(sorted(map(_text, value)))}]"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return _array_text(value)
    return re.sub(r" at 0x\w+", "", ascii(value))


def _array_text(value: Any) -> str:
    """An array, a tensor or a frame. Their own texts leave out the middle."""
    array = np.ascontiguousarray(value)
    if array.dtype.hasobject:
        return _text(array.tolist())
    cells = hashlib.sha256(array.tobytes()).hexdigest()
    return f"{type(value).__name__}{array.shape}{array.dtype}{cells}"
