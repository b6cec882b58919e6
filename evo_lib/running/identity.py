"""What an objective is made of, so that results of other code or data are never mixed in.

An object can say so itself, with a `fingerprint` attribute. For any other we follow the user's own
code to the functions, classes, numbers and data that it reads, and leave out what it writes: a
counter or a log differs each time that a cell is run again, though the objective is the same.
"""

import dis
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from evo_lib.running.digests import SIMPLE, digest, has_fingerprint

EDITS = {"append", "extend", "add", "insert", "pop", "clear", "setdefault", "update", "set_params"}
LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
LONGEST_TOOLBOX = 200  # a longer list or dict holds data, and is not searched for code


class Identity:
    """Notes what the subject refers to now, and hashes that only if someone asks for `parts`."""

    def __init__(self, subject: Any, name: str = "objective", genes: Iterable[str] = ()) -> None:
        self._name, self._genes = name, set(genes)
        self._found: dict[str, Any] = {}
        self._visited: dict[int, Any] = {}
        if subject is not None:
            self._visit(name, subject)

    @cached_property
    def parts(self) -> dict[str, str]:
        """A short text for each ingredient."""
        written = _Writes(set(), set(), set(self._genes))
        for code in self._running_code():
            for known, more in zip(written, _writes(code), strict=True):
                known.update(more)
        parts: dict[str, str] = {}
        for name, value in self._found.items():
            path = name.rstrip("'").split(".")
            if any(held in written.edited and at.isdigit() for held, at in pairwise(path)):
                continue  # an entry of a log
            if has_fingerprint(value) and isinstance(value.fingerprint, Mapping):
                parts |= {f"{name}: {key}": digest(x) for key, x in value.fingerprint.items()}
            elif name == self._name or written.replaced.isdisjoint(path):
                edited = path[-1] in written.edited
                parts[name] = digest(_untouched(value, written.keys) if edited else value)
        return parts

    def _running_code(self) -> list[CodeType]:
        """The code that a call reaches. A method that only sets the object up is not among it."""
        codes = {name: code for name, code in self._found.items() if isinstance(code, CodeType)}
        names = {"__call__", "forward"}
        running: list[CodeType] = []

        def is_reached(name: str) -> bool:
            _, dot, attribute = name.rstrip("'").rpartition(".")
            return not dot or attribute.isdigit() or attribute in names

        while reached := list(filter(is_reached, codes)):
            running += [part for name in reached for part in _with_inner(codes.pop(name))]
            names.update(name for code in running for name in code.co_names if name != "__init__")
        return running

    def _visit(self, name: str, value: Any) -> None:
        members = None if has_fingerprint(value) else _members(name, value)
        if members is None:
            while name in self._found and self._found[name] is not value:
                name += "'"  # two functions may each have a variable of this name
            self._found[name] = value
            members = _code_within(name, value)
        if members and id(value) not in self._visited:
            self._visited[id(value)] = value
            for member in members:
                self._visit(*member)


def differences(was: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The first few ways in which two descriptions differ, in words."""
    names = [name for name in {**was, **now} if was.get(name) != now.get(name)]
    return "; ".join(
        f"{name} was {was.get(name, 'absent')} and is now {now.get(name, 'absent')}"
        for name in names[:4]
    )


def _members(name: str, value: Any) -> list[tuple[str, Any]] | None:
    """What the user's own code or object consists of; None for anything else."""
    if isinstance(value, SIMPLE):
        return None
    if isinstance(value, partial):
        return [(name, value.func), (f"{name} arguments", [*value.args, value.keywords])]
    if isinstance(value, MethodType):
        return [(name, value.__func__), (f"{name} owner", value.__self__)]
    if isinstance(value, FunctionType) and _is_own(value.__globals__.get("__name__")):
        return list(_read_by(name, value))
    held = getattr(value, "__dict__", {})
    if "__wrapped__" in held:  # a library's decorator, such as lru_cache
        return [(name, held["__wrapped__"])]
    if isinstance(value, type) and _is_own(value.__module__):
        return [(f"{name} base", base) for base in value.__bases__] + [
            (f"{name}.{key}", getattr(member, "__func__", getattr(member, "fget", member)))
            for key, member in held.items()
            if key[:2] != "__" or isinstance(member, FunctionType)
        ]
    own = _is_own(type(value).__module__) or isinstance(value, SimpleNamespace | Namespace)
    if own and not isinstance(value, tuple | list | dict):
        slots = {key: getattr(value, key, None) for key in getattr(value, "__slots__", ())}
        fields = [(f"{name}.{key}", item) for key, item in {**slots, **held}.items()]
        return [(type(value).__name__, type(value)), *fields]
    return None


def _code_within(name: str, value: Any) -> list[tuple[str, Any]]:
    """The user's own code and objects inside a container, such as a dict of model classes."""
    if not isinstance(value, list | tuple | dict) or len(value) > LONGEST_TOOLBOX:
        return []
    items = enumerate(value.values() if isinstance(value, dict) else value)
    return [
        (f"{name}.{at}", item)
        for at, item in items
        if _members(name, item) or (isinstance(item, dict) and any(map(callable, item.values())))
    ]


def _read_by(name: str, function: FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    yield f"source of {name}", code
    if function.__defaults__ or function.__kwdefaults__:
        yield f"{name} defaults", [*(function.__defaults__ or ()), function.__kwdefaults__]
    for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            yield variable, cell.cell_contents
    for variable in _globals_of(code):
        value = function.__globals__.get(variable, sys)
        if not isinstance(value, ModuleType):
            yield variable, value
        elif _is_own(value.__name__):
            used = sorted(vars(value).keys() & code.co_names)
            yield from ((key, getattr(value, key)) for key in used)


def _is_own(module: str | None) -> bool:
    top = (module or "__main__").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    library = top == "evo_lib" or top in sys.stdlib_module_names or file.startswith(LIBRARY_FOLDERS)
    return top == "__main__" or not library


def _with_inner(code: CodeType) -> list[CodeType]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [code, *(part for constant in inner for part in _with_inner(constant))]


@lru_cache(maxsize=1024)
def _globals_of(code: CodeType) -> list[str]:
    steps = (step for part in _with_inner(code) for step in dis.Bytecode(part))
    return list(dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL"))


class _Writes(NamedTuple):
    replaced: set[str]  # variables and attributes that are assigned
    edited: set[str]  # those that hold a container which is changed
    keys: set[str]  # the entries that are changed, where the code spells them out


def _writes(code: CodeType) -> _Writes:
    found = _Writes(set(), set(), set())
    steps: list[Any] = [s for s in dis.Bytecode(code) if s.positions and None not in s.positions]
    for step in steps:
        outer = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        method = step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in EDITS
        if outer or step.opname in ("STORE_ATTR", "STORE_GLOBAL"):
            found.replaced.add(step.argval)
        elif method or step.opname == "STORE_SUBSCR":
            # The steps of `self.log["best"] = 1` lie within the source that the last one spans.
            start, end = step.positions[::2], step.positions[1::2]
            parts = [s for s in steps if isinstance(s.argval, str) and s.positions[::2] < end]
            found.edited.update(part.argval for part in parts if part.positions[::2] == start)
            found.keys.update([part.argval for part in parts if part.positions[::2] > start][-1:])
        if method:  # the names of keyword arguments are a constant tuple
            found.keys.update(key for c in code.co_consts if isinstance(c, tuple) for key in c)
    return found


def _untouched(value: Any, keys: set[str]) -> Any:
    """What is left of an edited object without its log entries and the keys that are written."""
    if hasattr(type(value), "get_params"):
        value = {key: x for key, x in value.get_params().items() if isinstance(x, SIMPLE)}
    if hasattr(type(value), "columns"):
        return {key: column for key, column in value.items() if key not in keys}
    if isinstance(value, Mapping):
        named = (key for key in value if isinstance(key, str) and key.isidentifier())
        return {
            key: _untouched(value[key], keys) if isinstance(value[key], Mapping) else value[key]
            for key in named
            if key not in keys
        }
    return None if isinstance(value, list | set) else value
