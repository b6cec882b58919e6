"""What an objective is made of, so that results of other code or data are never mixed in.

An object can say so itself, with a `fingerprint` attribute. For any other we follow the user's own
code to the functions, classes, numbers and data that it reads.
"""

import dis
import hashlib
import inspect
import os
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

CHANGING_METHODS = {"append", "extend", "add", "update", "insert", "pop", "clear", "setdefault"}
LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Identity:
    """Notes what the object refers to now, and hashes that only if someone asks for `parts`."""

    def __init__(self, subject: Any, name: str = "objective") -> None:
        self._name = name
        self._found: dict[str, Any] = {}
        self._visited: dict[int, Any] = {}
        self._written: set[str] = set()
        if subject is not None:
            self._visit(name, subject)

    @cached_property
    def parts(self) -> dict[str, str]:
        """A short text for each ingredient. Counters and logs that the code writes are left out."""
        parts: dict[str, str] = {}
        for name, value in self._found.items():
            if name != self._name and self._written.intersection(name.split(".")):
                continue
            own = value.fingerprint if _has_fingerprint(value) else value
            if own is not value and isinstance(own, Mapping):
                parts |= {f"{name}: {key}": _digest(part) for key, part in own.items()}
            else:
                parts[name] = _digest(own)
        return parts

    def _visit(self, name: str, value: Any) -> None:
        while name in self._found and self._found[name] is not value:
            name += "'"  # two functions may each have a variable of this name
        members = None if _has_fingerprint(value) else self._members(name, value)
        if members is None:
            self._found[name] = value
        elif id(value) not in self._visited:
            self._visited[id(value)] = value
            for member in members:
                self._visit(*member)

    def _members(self, name: str, value: Any) -> list[tuple[str, Any]] | None:
        """What the user's own code or object consists of; None for anything else."""
        if isinstance(value, partial):
            return [(name, value.func), (f"{name} arguments", (value.args, value.keywords))]
        if isinstance(value, MethodType):
            return [(name, value.__func__), (f"{name} owner", value.__self__)]
        if isinstance(value, FunctionType) and (value.__closure__ or _is_own(value)):
            return list(self._read_by(name, value))
        if isinstance(value, type):
            if not _is_own(value):
                return None
            bases = [(f"{name} base", base) for base in value.__bases__]
            return bases + [
                (f"{name}.{key}", getattr(member, "__func__", getattr(member, "fget", member)))
                for key, member in vars(value).items()
                if not key.startswith("__") or key in ("__init__", "__post_init__", "__call__")
            ]
        if _is_own(type(value)) or isinstance(value, SimpleNamespace | Namespace):
            if isinstance(value, tuple | list | dict) or not hasattr(value, "__dict__"):
                return None
            fields = [(f"{name}.{key}", item) for key, item in vars(value).items() if key[0] != "_"]
            return [(type(value).__name__, type(value)), *fields]
        return None

    def _read_by(self, name: str, function: FunctionType) -> Iterator[tuple[str, Any]]:
        code = function.__code__
        global_names, written = _names(code)
        if code.co_name not in ("__init__", "__post_init__"):
            self._written |= written
        yield f"source of {name}".replace(".", " "), code
        if function.__defaults__ or function.__kwdefaults__:
            yield f"{name} defaults", (function.__defaults__, function.__kwdefaults__)
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                yield variable, cell.cell_contents
        for variable in global_names if _is_own(function) else ():
            value = function.__globals__.get(variable, sys)
            if not isinstance(value, ModuleType):
                yield variable, value
            elif _is_own(value):
                used = sorted(vars(value).keys() & code.co_names)
                yield from ((f"{variable}.{key}", getattr(value, key)) for key in used)


def differences(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The first few ways in which two descriptions differ, in words."""
    names = [name for name in {**was, **now} if was.get(name) != now.get(name)]
    return "; ".join(
        f"{name} was {was.get(name, 'absent')} and is now {now.get(name, 'absent')}"
        for name in names[:4]
    )


def _has_fingerprint(value: Any) -> bool:
    found = inspect.getattr_static(value, "fingerprint", None)
    return found is not None and not isinstance(value, type)


def _is_own(code: Any) -> bool:
    name = code.__name__ if isinstance(code, ModuleType) else code.__module__ or "__main__"
    top = name.partition(".")[0]
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    library = top == "evo_lib" or top in sys.stdlib_module_names or file.startswith(LIBRARY_FOLDERS)
    return name == "__main__" or not library


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[list[str], set[str]]:
    """The globals that the code reads, and the variables and attributes that it changes."""
    steps = [(step, step.positions[::2] if step.positions else ()) for step in dis.Bytecode(code)]
    # In `log[key] = 1` or `self.log.append(1)`, every step starts where the expression starts.
    changes = {
        start
        for step, start in steps
        if step.opname in ("STORE_SUBSCR", "STORE_ATTR", "STORE_GLOBAL")
        or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        or (step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in CHANGING_METHODS)
    }
    named = (*dis.hasname, *dis.hasfree)
    written = {step.argval for step, start in steps if start in changes and step.opcode in named}
    read = [step.argval for step, _ in steps if step.opname == "LOAD_GLOBAL"]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            read, written = read + _names(inner)[0], written | _names(inner)[1]
    return list(dict.fromkeys(read)), written


def _digest(value: Any) -> str:
    text = _text(value, ())
    return text if len(text) <= 40 else "#" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _text(value: Any, within: tuple[int, ...]) -> str:
    """Text that is the same in every process for equal values, and differs for others."""
    if isinstance(value, str | bytes | int | float | range | os.PathLike | np.generic | None):
        return ascii(value)
    if id(value) in within:
        return "..."
    inner = partial(_text, within=(*within, id(value)))
    if _has_fingerprint(value):
        return inner(value.fingerprint)
    if isinstance(value, CodeType):  # bytecode ignores comments, layout and the cell's number
        return inner((value.co_code, value.co_consts, value.co_names))
    if isinstance(value, FunctionType) and _is_own(value):
        return inner((value.__code__, value.__defaults__))
    if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
        return str(value.__name__)
    if isinstance(value, partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, Mapping):
        return inner(set(map(inner, value.items())))
    if isinstance(value, list | tuple | Set):
        return f"[{', '.join((sorted if isinstance(value, Set) else list)(map(inner, value)))}]"
    return type(value).__name__ + _contents(value, inner)


def _contents(value: Any, inner: Any) -> str:
    """The data in arrays, frames, tensors, sparse matrices, estimators and torch's loaders."""
    kind = type(value)
    if kind.__module__.startswith("pandas") and hasattr(kind, "to_frame") | hasattr(kind, "assign"):
        from pandas.util import hash_pandas_object

        table = value if hasattr(kind, "assign") else value.to_frame()
        try:
            return inner((list(table.columns), hash_pandas_object(table).to_numpy()))
        except TypeError:  # cells that hold lists
            return inner((list(table.columns), table.to_numpy()))
    if hasattr(kind, "detach") and hasattr(kind, "cpu"):
        return inner(value.detach().cpu().double().numpy())
    if hasattr(kind, "tocoo"):
        return inner((value.shape, value.tocoo().coords, value.tocoo().data))
    if hasattr(kind, "__array__"):
        array = np.ascontiguousarray(value)
        if array.dtype == object:
            return inner(array.tolist())
        return f"{array.shape}{array.dtype}{hashlib.sha256(array.view(np.uint8).data).hexdigest()}"
    if hasattr(kind, "get_params"):
        return inner(value.get_params(deep=False))
    held = getattr(value, "__dict__", {})
    keys = ("tensors", "dataset", "indices", "batch_size", "n_splits", "random_state")
    return inner([held[key] for key in keys if key in held])
