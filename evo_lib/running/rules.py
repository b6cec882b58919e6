"""The rules that operators and strategies written by users must keep, and errors that name them."""

import inspect
import operator
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Child, Trial

ARGUMENTS = {
    "selection": ("population", "count", "rng"),
    "crossover": ("first", "second", "rng"),
    "mutation": ("genome", "space", "rate", "rng"),
}


def broken(code: Any, rule: str, found: Any) -> ValueError:
    name = getattr(code, "__qualname__", None) or repr(code)
    return ValueError(f"{name} breaks the rule that {rule}. It gave {reprlib.repr(found)}.")


def is_foreign(code: Any) -> bool:
    """Only code from outside this package is checked, because checking takes time."""
    code = code.func if isinstance(code, partial) else code
    return callable(code) and not getattr(code, "__module__", "").startswith("evo_lib.")


def check_operator(kind: str, given: Any, named: Mapping[str, Any]) -> None:
    if not callable(given):
        checks.choice(f"{kind}, unless it is a function,", given, named)
        return
    signature = inspect.signature(given)
    try:
        signature.bind(*ARGUMENTS[kind])
    except TypeError:
        rule = f"a {kind} takes ({', '.join(ARGUMENTS[kind])})"
        raise broken(given, rule, str(signature)) from None


def guarded(kind: str, function: Callable[..., Any], space: Space) -> Callable[..., Any]:
    """The operator, made to check what it returns."""
    if not is_foreign(function):
        return function

    def select(population: Sequence[Trial], count: int, rng: Any) -> list[Trial]:
        chosen = members(function, function(list(population), count, rng), population)
        if len(chosen) != count:
            raise broken(function, f"a selection returns `count` ({count}) members", len(chosen))
        return chosen

    def vary(*arguments: Any) -> Genome:
        result = function(*arguments)
        checked = genome(function, result, space)
        return result if hasattr(result, "donors") else checked

    return select if kind == "selection" else vary


def genome(code: Any, found: Any, space: Space) -> Genome:
    try:
        positions = tuple(map(operator.index, found))
    except TypeError:
        rule = "a genome is a tuple of whole numbers: positions in the space's lists, not values"
        raise broken(code, rule, found) from None
    if len(positions) != len(space.sizes):
        raise broken(code, f"a genome has one position for each of {len(space.sizes)} genes", found)
    for name, size, position in zip(space.names, space.sizes, positions, strict=True):
        if not 0 <= position < size:
            rule = f"a genome stays inside the space: {name!r} has positions 0 to {size - 1}"
            raise broken(code, rule, found)
    return positions


def children(code: Any, candidates: Any, space: Space, trials: int) -> Iterator[Child]:
    """What a strategy yields, which may be bare genomes, as checked children."""
    if not isinstance(candidates, Iterator):
        raise broken(code, "it yields children without end, rather than returning", candidates)
    for candidate in candidates:
        child = candidate if isinstance(candidate, Child) else Child(candidate)
        if not all(isinstance(parent, int) and 0 <= parent < trials for parent in child.parents):
            raise broken(code, "parents are the numbers of finished trials", child.parents)
        yield child._replace(
            genome=genome(code, child.genome, space),
            parents=tuple(child.parents),
            crossed=genome(code, child.crossed, space) if len(child.crossed) else (),
        )


def members(code: Any, found: Any, trials: Sequence[Trial]) -> list[Trial]:
    known = set(map(id, trials))
    chosen = list(found) if hasattr(found, "__iter__") else []
    if not chosen or not known.issuperset(map(id, chosen)):
        raise broken(code, "it returns a list of one or more of the trials it was given", found)
    return chosen
