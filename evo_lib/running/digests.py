"""Short texts that are the same in every process for equal values, and differ for others."""

import datetime
import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Set
from enum import Enum
from functools import partial
from numbers import Number
from types import CodeType
from typing import Any

import numpy as np

SIMPLE = (str, bytes, Number, range, Enum, os.PathLike, np.generic, type(None))
TIMES = (datetime.date, datetime.time, datetime.timedelta)
# Their objects hold settings and data. Other libraries' are taken for tools: loggers, locks, files.
OPENED = ("sklearn", "scipy", "torch")


def digest(value: Any) -> str:
    """The value written out if that is short, and otherwise its hash."""
    text = _text(value, ())
    return text if len(text) <= 40 else "#" + hashlib.sha256(text.encode()).hexdigest()[:12]


def has_fingerprint(value: Any) -> bool:
    found = inspect.getattr_static(value, "fingerprint", None)
    return found is not None and not isinstance(value, type)


def _text(value: Any, within: tuple[int, ...]) -> str:
    if isinstance(value, SIMPLE + TIMES):
        return ascii(value)
    if id(value) in within:
        return "..."
    inner = partial(_text, within=(*within, id(value)))
    if has_fingerprint(value):
        return inner(value.fingerprint)
    if isinstance(value, CodeType):  # bytecode ignores comments, layout and the cell's number
        return inner((value.co_code, value.co_consts, value.co_names))
    if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
        return str(value.__name__)
    if isinstance(value, partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, Mapping):
        return inner(set(map(inner, value.items())))
    if isinstance(value, list | tuple | Set):
        return f"[{', '.join((sorted if isinstance(value, Set) else list)(map(inner, value)))}]"
    return type(value).__name__ + _contents(value, inner)


def _contents(value: Any, inner: Callable[[Any], str]) -> str:
    """The data in frames, tensors, arrays, estimators and their kin."""
    kind, pandas = type(value), sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        table = pandas.DataFrame(value)
        try:
            return inner((list(table.columns), pandas.util.hash_pandas_object(table).to_numpy()))
        except TypeError:  # cells that hold lists
            return inner((list(table.columns), table.to_numpy()))
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):
        return inner(value.detach().cpu().double().numpy())
    if hasattr(kind, "tocoo"):
        return inner((value.shape, value.tocoo().coords, value.tocoo().data))
    if hasattr(kind, "__array__"):
        array = np.ascontiguousarray(value)
        if array.dtype.hasobject:
            return inner(array.tolist())
        return f"{array.shape}{array.dtype}{hashlib.sha256(array.view(np.uint8).data).hexdigest()}"
    if hasattr(kind, "get_params"):
        return inner(value.get_params(deep=False))
    held = getattr(value, "__dict__", {}) if kind.__module__.startswith(OPENED) else {}
    return inner({key: item for key, item in held.items() if key != "training"})
