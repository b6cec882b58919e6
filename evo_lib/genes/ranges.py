"""Genes that cover a range of numbers, as grids that are too fine to notice."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.genes.choices import is_number

POSITIONS = 2**40
DIGITS = 10  # coarser than the grid, so that a value such as 0.001 comes back exactly
FEW = 100  # whole numbers; a range of no more has one position for each, as a list has

# The quantiles that describe a distribution: evenly spaced, and closer together in the tails.
TAIL = np.geomspace(1e-6, 1e-3, 12, endpoint=False)
SHARES = np.concatenate([[0], TAIL, np.arange(1, 1000) / 1000, 1 - TAIL[::-1], [1]])
MOST_STEPS = 10_000  # of a discrete distribution; with more it is rounded from a continuous one


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`, both included: `Range(1e-5, 0.1, log=True)`.

    log: every factor of ten is equally likely, which suits learning rates.
    whole: only whole numbers.
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    whole: bool = False

    ordered = True
    __iter__ = None  # or a loop over it would never end

    def __post_init__(self) -> None:
        checks.flag("log", self.log)
        checks.flag("whole", self.whole)
        largest = POSITIONS if self.whole else 1e300
        for name, end in ("low", self.low), ("high", self.high):
            end = checks.number(name, end, -largest, largest)
            if self.whole and not end.is_integer():
                raise ValueError(checks.refusal(f"With whole=True, {name}", "whole", end))
            object.__setattr__(self, name, int(end) if self.whole else end)
        if self.low >= self.high:
            raise ValueError(checks.refusal("high", f"above low={self.low}", self.high))
        if self.log and self.low <= 0:
            raise ValueError(checks.refusal("With log=True, low", "above 0", self.low))

    @property
    def distinct(self) -> int:
        return int(self.high - self.low) + 1 if self.whole else POSITIONS

    @cached_property
    def fine(self) -> bool:
        return self.log or self.distinct > FEW

    def __len__(self) -> int:
        return POSITIONS if self.fine else self.distinct

    def __getitem__(self, position: int) -> float:
        share = _share(position, len(self))
        start, end = self._ends
        value = start + share * (end - start)
        if self.log:
            value = math.exp(value)
        if self.whole:
            value = round(value)
        else:
            size = value if self.log else end - start
            value = round(value, DIGITS - math.ceil(math.log10(size))) + 0.0  # and never -0.0
        return min(max(value, self.low), self.high)

    def position(self, value: Any) -> int:
        if not is_number(value) or not self.low <= value <= self.high:
            raise ValueError(f"inside {self}")
        if self.whole and value != round(value):
            raise ValueError(f"a whole number inside {self}")
        start, end = self._ends
        scaled = math.log(value) if self.log else value
        return _position((scaled - start) / (end - start), len(self))

    def describe(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log, "whole": self.whole}

    @cached_property
    def _ends(self) -> tuple[float, float]:
        # Without the margin, rounding would give the lowest and highest number half a chance.
        margin = 0.5 if self.whole else 0
        start, end = self.low - margin, self.high + margin
        return (math.log(start), math.log(end)) if self.log else (start, end)

    def __repr__(self) -> str:
        flags = [f"{name}=True" for name in ("log", "whole") if getattr(self, name)]
        return f"Range({', '.join([repr(self.low), repr(self.high), *flags])})"


class Distribution:
    """A SciPy distribution as a table: `shares[i]` of all draws are at most `values[i]`.

    `kind` says what lies between two rows: nothing ("steps"), "whole" numbers or "real" ones.
    """

    ordered = True
    fine = True
    __iter__ = None

    def __init__(self, name: str, kind: str, values: Any, shares: Any) -> None:
        self.name, self.kind = name, kind
        self.values, self.shares = np.array(values), np.array(shares, float)
        lowest, middle, highest = np.interp([0.01, 0.5, 0.99], self.shares, self.values)
        self.log = bool(self.values[0] > 0 and highest - middle > 5 * (middle - lowest))
        self.distinct = len(self.values) if kind == "steps" else POSITIONS

    @classmethod
    def of(cls, distribution: Any) -> "Distribution":
        if hasattr(distribution, "icdf"):  # SciPy's newer kind, such as stats.Normal()
            name, values = type(distribution).__name__, distribution.icdf(SHARES)
        else:
            name = getattr(distribution, "dist", distribution).name or "distribution"
            values = distribution.ppf(SHARES)
        values[[0, -1]] = distribution.support()
        if np.isnan(values).any():
            raise ValueError(f"The arguments of the distribution {name} are not valid.")
        bounded = np.isfinite(values)  # an endless tail is cut at one in a million
        values, shares = values[bounded], SHARES[bounded]
        if not (hasattr(distribution, "pmf") and distribution.pmf(values).any()):
            return cls(name, "real", [_rounded(value) for value in values], shares)
        if (values == values.round()).all():
            values = values.astype(int)
            if len(np.unique(values)) > FEW and np.ptp(values) > MOST_STEPS:
                return cls(name, "whole", values, shares)
            if np.ptp(values) <= MOST_STEPS:
                values = np.arange(values[0], values[-1] + 1)
        values = np.unique(values[distribution.pmf(values) > 0])
        return cls(name, "steps", values, distribution.cdf(values).round(DIGITS))

    def __len__(self) -> int:
        return POSITIONS

    def __getitem__(self, position: int) -> float:
        share = _share(position, POSITIONS)
        if self.kind == "steps":
            return self.values.item(self.shares[:-1].searchsorted(share))
        value = float(np.interp(share, self.shares, self.values))
        return round(value) if self.kind == "whole" else _rounded(value)

    def position(self, value: Any) -> int:
        if not is_number(value) or not self.values[0] <= value <= self.values[-1]:
            raise ValueError(f"inside {self}")
        if self.kind != "steps":
            return _position(np.interp(value, self.values, self.shares), POSITIONS)
        row = int(self.values.searchsorted(value))
        if self.values[row] != value:
            raise ValueError(f"a value of {self}")
        below = self.shares[row - 1] if row else 0
        return _position((below + self.shares[row]) / 2, POSITIONS)

    def describe(self) -> dict[str, Any]:
        table = {"values": self.values.tolist(), "shares": self.shares.round(DIGITS).tolist()}
        return {"name": self.name, "kind": self.kind, **table}

    def __repr__(self) -> str:
        return f"<{self.name} from {self.values[0]:g} to {self.values[-1]:g}>"


def _share(position: int, positions: int) -> float:
    """How far along the gene a position lies, from 0 to 1. A negative one counts from the end."""
    return (range(positions)[position] + 0.5) / positions


def _position(share: float, positions: int) -> int:
    return min(int(share * positions), positions - 1)


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
