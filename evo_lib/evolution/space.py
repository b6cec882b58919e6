"""The settings that a search may try."""

import itertools
import math
import pickle
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from evo_lib import checks

Genome = tuple[int, ...]
Params = dict[str, Any]
MOST_VALUES = 1_000_000


class Space:
    """Named lists of allowed values, such as `Space(width=[8, 16], activation=["tanh", "relu"])`.

    Each list is a gene. A genome holds one position in each, and params are the values at those
    positions. Numbers are sorted and have neighbours; other values have no order. A value listed
    twice counts once. Names that are not Python identifiers go in a dict: `Space({"a b": [1]})`.
    """

    def __init__(self, genes: Mapping[str, Iterable[Any]] | None = None, /, **named: Any) -> None:
        checks.instance("genes", genes, Mapping | None, "a dict from names to lists of values")
        listed = {**(genes or {}), **named}
        if not listed:
            raise ValueError("A space needs at least one gene, as in Space(width=[8, 16]).")
        self.genes = {name: _distinct(name, values) for name, values in listed.items()}
        self.names = tuple(self.genes)
        self.sizes = tuple(len(values) for values in self.genes.values())
        self.ordered = tuple(all(map(_is_number, values)) for values in self.genes.values())
        self.size = math.prod(self.sizes)

    def decode(self, genome: Genome) -> Params:
        """The values at the genome's positions."""
        try:
            genes = zip(self.genes.items(), genome, strict=True)
            return {name: values[at] for (name, values), at in genes}
        except (TypeError, ValueError, IndexError):
            allowed = f"a position in each of the lists, which have {self.sizes} values"
            raise ValueError(checks.refusal("genome", allowed, genome)) from None

    def encode(self, params: Mapping[str, Any]) -> Genome:
        """The positions of the given values."""
        if not isinstance(params, Mapping) or set(params) != set(self.names):
            raise ValueError(checks.refusal("params", f"a dict of {list(self.names)}", params))
        return tuple(self.position(name, params[name]) for name in self.names)

    def position(self, name: str, value: Any) -> int:
        """Where a value stands in its gene's list."""
        try:
            return self._positions[name][identify(_plain(value))]
        except KeyError:
            for at, listed in enumerate(self[name] if _is_number(value) else ()):
                if _is_number(listed) and math.isclose(listed, value, rel_tol=1e-12):
                    return at  # 0.3 for 0.30000000000000004, or 8.0 for 8
            allowed = f"one of {_abridged(self[name])}"
            raise ValueError(checks.refusal(name, allowed, value)) from None

    def sample(self, rng: np.random.Generator) -> Genome:
        """A genome drawn uniformly at random."""
        checks.instance("rng", rng, np.random.Generator, "a generator from np.random.default_rng")
        draws = rng.random(len(self.sizes)).tolist()
        return tuple([int(draw * size) for draw, size in zip(draws, self.sizes, strict=True)])

    def genomes(self) -> Iterator[Genome]:
        """Every genome, with the last gene changing fastest."""
        return itertools.product(*map(range, self.sizes))

    def narrow(self, /, **genes: Iterable[Any]) -> "Space":
        """A copy in which the named genes keep only the given values."""
        kept = {
            name: [self[name][self.position(name, value)] for value in _distinct(name, values)]
            for name, values in genes.items()
        }
        return Space({**self.genes, **kept})

    def describe(self) -> dict[str, list[Any]]:
        """The genes as JSON can hold them: text stands in for values such as tuples or classes."""
        return {name: _described(values) for name, values in self.genes.items()}

    @cached_property
    def _positions(self) -> dict[str, dict[Hashable, int]]:
        return {
            name: {identify(value): position for position, value in enumerate(values)}
            for name, values in self.genes.items()
        }

    def __getitem__(self, name: str) -> tuple[Any, ...]:
        return self.genes[checks.choice("a gene's name", name, self.names)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and repr(self.describe()) == repr(other.describe())

    def __hash__(self) -> int:
        return hash((self.names, self.sizes))

    def __repr__(self) -> str:
        genes = "".join(f"    {name}={_abridged(values)},\n" for name, values in self.genes.items())
        return f"Space(\n{genes})  # {self.size:,} settings"


def as_space(space: Any) -> Space:
    """The space itself, or the one that a dict of lists describes."""
    checks.instance("space", space, (Space, Mapping), "a Space")
    return space if isinstance(space, Space) else Space(space)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def identify(value: Any) -> Hashable:
    """What makes two values the same setting. Lists can be values too."""
    try:
        hash(value)
    except TypeError:
        return pickle.dumps(value)
    # To scikit-learn, max_features=1 is one feature and 1.0 is all of them.
    return type(value).__name__, value if value == value else repr(value)


def _distinct(name: str, values: Any) -> tuple[Any, ...]:
    checks.instance("a gene's name", name, str, "text")
    # A set's order changes from one run of Python to the next, and the search with it.
    if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise TypeError(checks.refusal(f"gene {name!r}", "a list of allowed values", values))
    listed = [_plain(value) for value in itertools.islice(values, MOST_VALUES + 1)]
    if not 0 < len(listed) <= MOST_VALUES:
        raise ValueError(f"Gene {name!r} must list from 1 to {MOST_VALUES:,} values.")
    first: dict[Hashable, Any] = {}
    for value in listed:
        first.setdefault(identify(value), value)
    return tuple(sorted(first.values()) if all(map(_is_number, listed)) else first.values())


def _described(values: tuple[Any, ...]) -> list[Any]:
    described: dict[Hashable, Any] = {}
    for position, value in enumerate(values):
        if not isinstance(value, str | int | float | None):
            value = re.sub(r" at 0x\w+", "", repr(value))
        if identify(value) in described:  # two lambdas read the same
            value = f"{value} #{position}"
        described[identify(value)] = value
    return list(described.values())


def _abridged(values: tuple[Any, ...]) -> str:
    if len(values) <= 12:
        return repr(list(values))
    return f"[{values[0]!r}, {values[1]!r}, ..., {values[-1]!r}]"
