"""Python that gives a value back, from public names and the notebook's own variables."""

import ast
import dataclasses
import keyword
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import evo_lib as evo

GIVEN: dict[str, Any] = {}  # objects without a name; it is public as `Workbench.given`
LONGEST = 300  # letters in a value that is written out


def source(value: Any) -> str:
    with suppress(ValueError, SyntaxError):
        if isinstance(value, range) or ast.literal_eval(repr(value)[:LONGEST]) == value:
            return repr(value)
    for name, held in list(vars(sys.modules["__main__"]).items()):
        if held is value and not name.startswith("_"):
            return name
    name = getattr(value, "__name__", "CLASSIC_SPACE")
    for prefix, module in {
        "evo": evo,
        "evo.operators": evo.operators,
        "evo.toys": evo.toys,
    }.items():
        if getattr(module, name, None) is value:
            return f"{prefix}.{name}"
    if can_rebuild(value):
        return construction(value)
    if isinstance(value, dict) and len(value) <= 20:
        return f"{{{', '.join(f'{key!r}: {source(item)}' for key, item in value.items())}}}"
    name = next((name for name, held in GIVEN.items() if held is value), "")
    name = name or f"{getattr(value, '__name__', type(value).__name__)} {len(GIVEN) + 1}"
    GIVEN[name] = value
    return f"evo.Workbench.given[{name!r}]"


def can_rebuild(value: Any) -> bool:
    """Whether a dataclass's fields are all there is to it. Its own `__init__` may set more."""
    try:
        return vars(dataclasses.replace(value)) == vars(value)
    except (TypeError, ValueError):
        return False


def construction(value: Any, always: tuple[str, ...] = ()) -> str:
    """The call that makes a dataclass, with the fields that differ from their defaults."""
    arguments = {}
    for field in dataclasses.fields(value):
        text = source(getattr(value, field.name)) if field.init else "None"
        if field.init and (text != repr(field.default) or field.name in always):
            arguments[field.name] = text
    return call(source(type(value)), **arguments)


def call(function: str, /, *arguments: str, **named: str) -> str:
    """A call, from the source of each part."""
    return f"{function}({', '.join([*arguments, *map(_argument, named.items())])})"


def sources(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: source(value) for name, value in values.items()}


def _argument(named: tuple[str, str]) -> str:
    name, text = named
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
        return f"{name}={text}"
    return f"**{{{name!r}: {text}}}"
