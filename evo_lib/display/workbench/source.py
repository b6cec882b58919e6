"""Python that gives a value back, from public names and the notebook's own variables."""

import ast
import dataclasses
import keyword
import sys
from contextlib import suppress
from typing import Any

import evo_lib as evo
from evo_lib.genes.choices import Choices
from evo_lib.running.objective import Maximized

GIVEN: dict[str, Any] = {}  # objects without a name; it is public as `Workbench.given`
PUBLIC = {"evo": evo, "evo.operators": evo.operators, "evo.toys": evo.toys}
LONGEST = 300  # letters in a value that is written out
MOST_ITEMS = 20  # of a list or dict that is written out


def source(value: Any) -> str:
    if isinstance(value, Choices):  # as a tuple, two values would be refused
        value = list(value)
    with suppress(ValueError, SyntaxError):
        if isinstance(value, range) or ast.literal_eval(repr(value)[:LONGEST]) == value:
            return repr(value)
    for name, held in list(vars(sys.modules["__main__"]).items()):
        if held is value and not name.startswith("_"):
            return name
    if value is evo.CLASSIC_SPACE:
        return "evo.CLASSIC_SPACE"
    name = getattr(value, "__name__", type(value).__name__)
    for prefix, module in PUBLIC.items():
        if getattr(module, name, None) is value:
            return f"{prefix}.{name}"
    if can_rebuild(value) or isinstance(value, evo.Range):
        return construction(value)
    if isinstance(value, evo.When):
        return call("evo.When", source(value.gene), f"**{source(value.conditions)}")
    if isinstance(value, evo.Space) and not value.constraints:
        return call("evo.Space", source(value.genes))
    if isinstance(value, Maximized):
        return call("evo.maximize", source(value.__wrapped__))
    if isinstance(value, list) and len(value) <= MOST_ITEMS:
        return "[" + ", ".join(map(source, value)) + "]"
    if isinstance(value, dict) and len(value) <= MOST_ITEMS:
        items = [f"{key!r}: {source(item)}" for key, item in value.items()]
        return "{" + ", ".join(items) + "}"
    keys = (key for key, held in GIVEN.items() if held is value)
    key = next(keys, f"{name} {len(GIVEN) + 1}")
    GIVEN[key] = value
    return f"evo.Workbench.given[{key!r}]"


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
        text = source(getattr(value, field.name)) if field.init else repr(field.default)
        if text != repr(field.default) or field.name in always:
            arguments[field.name] = text
    return call(source(type(value)), **arguments)


def call(function: str, /, *arguments: str, **named: str) -> str:
    """A call, from the source of each part."""
    parts = [*arguments, *(_argument(name, text) for name, text in named.items())]
    return f"{function}({', '.join(parts)})"


def _argument(name: str, text: str) -> str:
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
        return f"{name}={text}"
    return f"**{{{name!r}: {text}}}"
