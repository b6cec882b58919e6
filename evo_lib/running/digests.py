"""Short texts that are the same in every process for equal values, and differ for others."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Set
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
    return [method.__code__ for method in _methods(function) if _runs_in_a_trial(method)]


def helpers(function: Any) -> dict[str, list[CodeType]]:
    """The code of the functions and classes that it names, if they are in its notebook or file.

    Those that they name count too.
    """
    found, waiting = {}, _methods(function)
    while waiting:
        method = waiting.pop()
        for name in _names_in(method.__code__):
            helper = method.__globals__.get(name)
            if name not in found and _is_beside(helper, method):
                own = [one for one in _methods(helper) if _is_beside(one, method)]
                found[name] = [one.__code__ for one in own]
                waiting += own
    return found


def _methods(function: Any) -> list[Any]:
    """The function itself, or the methods of a class or an object. Only the user's count."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _methods(function.func)
    members: list[Any] = [function]
    if not inspect.isroutine(function):
        kind = function if isinstance(function, type) else type(function)
        members = [kind.__call__, *vars(kind).values()]
    written = [one for one in members if inspect.isfunction(one) or inspect.ismethod(one)]
    # A new release is no change of the user's.
    return [one for one in written if not str(one.__module__).startswith("evo_lib.")]


def _is_beside(value: Any, function: Any) -> bool:
    return callable(value) and getattr(value, "__module__", None) == function.__module__


def _runs_in_a_trial(method: Any) -> bool:
    return method.__name__ == "__call__" or not method.__name__.startswith("__")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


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
