"""The rules that users' strategies and operators must keep, and errors that name them."""

import inspect
import operator
import reprlib
from collections.abc import Callable, Iterator, Sequence
from copy import copy, deepcopy
from functools import partial
from itertools import islice
from typing import Any

from numpy.random import Generator

from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.strategy import State, Strategy
from evo_lib.evolution.trial import Child, Trial
from evo_lib.strategies.genetic import Genetic

ARGUMENTS = {
    "selection": ("population", "count", "rng"),
    "crossover": ("first", "second", "rng"),
    "mutation": ("genome", "space", "rate", "rng"),
}
GENERATIONS_BRED_TWICE, CHILDREN_BRED_TWICE = 4, 3


def checked(strategy: Strategy, space: Space) -> Any:
    """The strategy, made to check users' code. Ours is not checked, because that takes time."""
    if any(map(_is_foreign, [type(strategy), *vars(strategy).values()])):
        return Checked(strategy, space)
    return strategy


class Checked:
    """Stands in for a strategy, and checks all that it and its operators return."""

    def __init__(self, strategy: Strategy, space: Space) -> None:
        self.strategy = copy(strategy)
        for kind in ARGUMENTS if isinstance(strategy, Genetic) else ():
            if _is_foreign(function := getattr(strategy, kind)):
                object.__setattr__(self.strategy, kind, _checked_operator(kind, function, space))

    def __getattr__(self, name: str) -> Any:
        if name == "strategy":  # pickle asks before there is one
            raise AttributeError(name)
        return getattr(self.strategy, name)

    def start(self, search: State, rng: Generator) -> Iterator[Child]:
        return _children(self.strategy.start, search, rng)

    def breed(self, search: State, rng: Generator) -> Iterator[Child]:
        def first_children() -> list[Child]:
            children = _children(self.strategy.breed, search, deepcopy(rng))
            return list(islice(children, min(self.strategy.brood_size, CHILDREN_BRED_TWICE)))

        if search.generation <= GENERATIONS_BRED_TWICE and first_children() != first_children():
            rule = "it keeps no state and all its randomness comes from `rng`"
            raise _broken(type(self.strategy), rule, "other children the second time")
        return _children(self.strategy.breed, search, rng)

    def survive(
        self, population: list[Trial], children: list[Trial], rng: Generator
    ) -> list[Trial]:
        known = population + children
        survivors = self.strategy.survive(population, children, rng)
        return _members(self.strategy.survive, survivors, known)


def genome(code: Any, found: Any, space: Space) -> Genome:
    """What the code gave, if it is a genome of the space."""
    try:
        positions = tuple(map(operator.index, found))
    except TypeError:
        rule = "a genome is a tuple of whole numbers: positions in the space's lists, not values"
        raise _broken(code, rule, found) from None
    if len(positions) != len(space.sizes):
        rule = f"a genome has one position for each of {len(space.sizes)} genes"
        raise _broken(code, rule, found)
    for name, size, position in zip(space.names, space.sizes, positions, strict=True):
        if not 0 <= position < size:
            rule = f"a genome stays inside the space: {name!r} has positions 0 to {size - 1}"
            raise _broken(code, rule, found)
    return positions


def _is_foreign(code: Any) -> bool:
    code = code.func if isinstance(code, partial) else code
    return callable(code) and not str(getattr(code, "__module__", "")).startswith("evo_lib.")


def _broken(code: Any, rule: str, found: Any) -> ValueError:
    name = getattr(code, "__qualname__", None) or repr(code)
    return ValueError(f"{name} breaks the rule that {rule}. It gave {reprlib.repr(found)}.")


def _checked_operator(kind: str, function: Callable[..., Any], space: Space) -> Callable[..., Any]:
    signature = inspect.signature(function)
    try:
        signature.bind(*ARGUMENTS[kind])
    except TypeError:
        rule = f"a {kind} takes ({', '.join(ARGUMENTS[kind])})"
        raise _broken(function, rule, str(signature)) from None

    def select(population: Sequence[Trial], count: int, rng: Any) -> list[Trial]:
        chosen = _members(function, function(list(population), count, rng), population)
        if len(chosen) != count:
            raise _broken(function, f"a selection returns `count` ({count}) members", len(chosen))
        return chosen

    def vary(*arguments: Any) -> Genome:
        result = function(*arguments)
        positions = genome(function, result, space)
        return result if hasattr(result, "donors") else positions

    return select if kind == "selection" else vary


def _children(propose: Callable[..., Any], search: State, rng: Generator) -> Iterator[Child]:
    """What a strategy yields, which may be bare genomes, as checked children."""
    space = search.space
    for candidate in _without_end(propose, search, rng):
        child = candidate if isinstance(candidate, Child) else Child(candidate)
        finished = range(len(search.history))
        if not all(isinstance(parent, int) and parent in finished for parent in child.parents):
            raise _broken(propose, "parents are the numbers of finished trials", child.parents)
        yield child._replace(
            genome=genome(propose, child.genome, space),
            parents=tuple(child.parents),
            crossed=genome(propose, child.crossed, space) if len(child.crossed) else (),
        )


def _without_end(propose: Callable[..., Any], search: State, rng: Generator) -> Iterator[Any]:
    """A method that runs out of children, for lack of `while True`, is called again."""
    gave_any = True
    while gave_any:
        candidates, gave_any = propose(search, rng), False
        if not isinstance(candidates, Iterator):
            raise _broken(propose, "it yields children, rather than returning", candidates)
        for candidate in candidates:
            gave_any = True
            yield candidate


def _members(code: Any, found: Any, trials: Sequence[Trial]) -> list[Trial]:
    known = set(map(id, trials))
    chosen = list(found) if hasattr(found, "__iter__") else []
    if not chosen or not known.issuperset(map(id, chosen)):
        raise _broken(code, "it returns a list of one or more of the trials it was given", found)
    return chosen
