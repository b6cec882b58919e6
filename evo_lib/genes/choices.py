"""A gene that lists its values."""

import itertools
import math
import pickle
import re
from collections.abc import Hashable, Mapping, Set
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.rounding import ALLOWANCE

MOST_VALUES = 1_000_000


class Choices(tuple[Any, ...]):
    """The values of a gene, each once. Numbers are sorted and `ordered`; other values are not."""

    fine = False
    log = False

    @classmethod
    def of(cls, name: str, values: Any) -> "Choices":
        # A set's order changes from one run of Python to the next, and the search with it.
        if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
            allowed = "a list of values, an evo.Range or a SciPy distribution"
            raise TypeError(checks.refusal(f"gene {name!r}", allowed, values))
        listed = [_plain(value) for value in itertools.islice(values, MOST_VALUES + 1)]
        if not 0 < len(listed) <= MOST_VALUES:
            raise ValueError(f"Gene {name!r} must list from 1 to {MOST_VALUES:,} values.")
        first: dict[Hashable, Any] = {}
        for value in listed:
            first.setdefault(identify(value), value)
        if all(map(is_number, listed)):
            return cls(sorted(first.values()))
        return cls(first.values())

    @property
    def distinct(self) -> int:
        return len(self)

    @cached_property
    def ordered(self) -> bool:
        return all(map(is_number, self))

    def position(self, value: Any) -> int:
        known = self._positions.get(identify(_plain(value)))
        if known is not None:
            return known
        if is_number(value):  # 0.3 stands for 0.30000000000000004, and 8.0 for 8
            for position, listed in enumerate(self):
                if is_number(listed) and math.isclose(listed, value, rel_tol=ALLOWANCE):
                    return position
        raise ValueError(f"one of {self}")

    def describe(self) -> list[Any]:
        """The values as JSON can hold them: text stands in for a tuple or a class."""
        described: dict[Hashable, Any] = {}
        for position, value in enumerate(self):
            if not isinstance(value, str | int | float | None):
                value = re.sub(r" at 0x\w+", "", repr(value))
            if identify(value) in described:  # two lambdas read the same
                value = f"{value} #{position}"
            described[identify(value)] = value
        return list(described.values())

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {identify(value): position for position, value in enumerate(self)}

    def __str__(self) -> str:
        if len(self) <= 12:
            return repr(list(self))
        return f"[{self[0]!r}, {self[1]!r}, ..., {self[-1]!r}]"


def identify(value: Any) -> Hashable:
    """What makes two values the same. Lists can be values too."""
    try:
        hash(value)
    except TypeError:
        return pickle.dumps(value)
    if value != value:  # NaN
        return repr(value)
    # To scikit-learn, max_features=1 is one feature and 1.0 is all of them.
    return type(value).__name__, value


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
