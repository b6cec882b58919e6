"""Turn readable rows into a network's inputs, and its outputs back into the user's terms."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset.reading.schema import Schema
from evo_lib.dataset.reading.spelling import clean, distinct, each, key
from evo_lib.dataset.roles import MOST_LEVELS
from evo_lib.dataset.splits import measured
from evo_lib.dataset.table import Dataset
from evo_lib.dataset.target import check_labels
from evo_lib.text import counted

HUGE = 1e30  # still finite as a float32, and when squared as a float64
CYCLES = (1.0, 7.0, 365.2425)  # in days


@dataclass(frozen=True)
class Category:
    """One input for each level, the blank among them. An unseen value sets none."""

    name: str
    levels: list[str]
    role: str = "category"

    @classmethod
    def fit(cls, column: pd.Series) -> "Category":
        codes, values = distinct(column)
        counts = np.bincount(codes)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        levels = {clean(values[code]) for code in commonest if counts[code]}
        return cls(str(column.name), sorted(levels, key=lambda level: (key(level), level)))

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        places = {level: place for place, level in enumerate(self.levels)}
        for level in self.levels:
            if key(level) in ("na", "none"):  # pandas.read_csv turns these labels into blanks
                places.setdefault("", places[level])
        found = each(column, lambda label: places.get(clean(label), -1))
        out[found >= 0, found[found >= 0]] = 1


@dataclass(frozen=True)
class Quantity:
    """A number, or a date in days: standardised, with an input for blanks if there were any."""

    name: str
    role: str
    median: float  # stands in for a blank
    flags_blanks: bool
    ramps: list[list[float]]  # start, end and mean of further inputs that each rise over one bin
    cycles: list[float] = field(default_factory=list)  # a date's, each with a sine and a cosine
    knee: float = 0.0  # this far from the median a heavy tail turns logarithmic, if there is one
    centre: float = 0.0
    spread: float = 1.0
    low: float = -HUGE
    high: float = HUGE

    @classmethod
    def fit(cls, column: pd.Series, role: str, scale: bool, bins: int) -> "Quantity":
        values = measured(column).clip(-HUGE, HUGE)
        blank = np.isnan(values)
        known = np.zeros(1) if blank.all() else values[~blank]
        sample = known[:: 1 + len(known) // 20_000]
        median = float(np.median(sample))
        plain = cls(str(column.name), role, median, bool(blank.any()), _ramps(sample, bins))
        if role == "date":
            cycles = [days for days in CYCLES if np.ptp(known) > days and np.ptp(known % days)]
            plain = replace(plain, cycles=cycles)
        elif not scale:
            return plain
        distances, deviation = np.abs(sample[sample != median] - median), known.std()
        knee = 2 * float(np.median(distances)) + 1 / HUGE if len(distances) else 0.0
        is_heavy = deviation > 3 * knee or np.abs(known - median).max() > 6 * deviation
        knee = knee if is_heavy else 0.0
        known = _tame(known, median, knee)
        centre, span = float(known.mean()), float(np.ptp(known))
        # Neither a rare 1 among zeros nor a typing slip in a new row may become a huge input.
        spread = max(float(known.std()), span / 12) or 1.0
        low, high = float(known.min()) - span, float(known.max()) + span
        return replace(plain, knee=knee, centre=centre, spread=spread, low=low, high=high)

    @property
    def width(self) -> int:
        return 1 + self.flags_blanks + 2 * len(self.cycles) + len(self.ramps)

    @np.errstate(over="ignore")
    def clipped(self, column: pd.Series) -> np.ndarray:
        """Which cells lie so far outside the training rows that `write` clips them."""
        tamed = _tame(measured(column), self.median, self.knee)
        return np.asarray((tamed < self.low) | (tamed > self.high))

    def write(self, column: pd.Series, out: np.ndarray) -> None:
        values = measured(column).clip(-HUGE, HUGE)
        blank = np.isnan(values)
        values[blank] = self.median
        tamed = _tame(values, self.median, self.knee).clip(self.low, self.high)
        parts = [(tamed - self.centre) / self.spread]
        if self.flags_blanks:
            parts.append(blank)
        for cycle in self.cycles:
            parts += [wave(2 * np.pi * values / cycle) * ~blank for wave in (np.sin, np.cos)]
        for start, end, mean in self.ramps:
            parts.append(((values.clip(start, end) - start) / (end - start) - mean) * ~blank)
        for place, part in enumerate(parts):
            out[:, place] = part


def _ramps(values: np.ndarray, bins: int) -> list[list[float]]:
    """The piecewise linear encoding of Gorishniy, Rubachev and Babenko (2022)."""
    if not bins:
        return []
    levels, counts = np.unique(values, return_counts=True)
    spaced = levels if counts.max() > len(values) / 2 else values
    edges = np.unique(np.quantile(spaced, np.linspace(0, 1, bins + 1))).tolist()
    steps = pairwise(edges if len(levels) > 2 else [])
    return [[a, b, float((values.clip(a, b).mean() - a) / (b - a))] for a, b in steps]


def _tame(values: np.ndarray, median: float, knee: float) -> np.ndarray:
    return np.arcsinh((values - median) / knee) if knee else values


@dataclass(frozen=True)
class Encoder:
    """The encoding of one table, fitted on training rows only."""

    columns: tuple[Category | Quantity, ...]
    schema: Schema
    target: str
    classes: tuple[Any, ...] = ()
    label_type: Any = None  # the name of the labels' dtype, or a categorical's categories and order
    centre: float = 0.0
    spread: float = 1.0
    group: str | None = None  # the columns that say which rows belong together, for intervals
    time: str | None = None

    @classmethod
    def fit(cls, data: Dataset, rows: Any = None, scale: bool = True, bins: int = 0) -> "Encoder":
        """Fit to the training rows at the positions `rows`.

        `scale=False` leaves numbers as they are. With `bins`, each number gets up to that many
        further inputs, which help a network to learn steps.
        """
        checks.instance("data", data, Dataset, "a Dataset from evo_lib.load")
        scale, bins = checks.flag("scale", scale), checks.whole("bins", bins, 0, 100)

        def part(name: str) -> pd.Series:
            return data.train[name] if rows is None else data.train[name].iloc[rows]

        columns = tuple(
            Category.fit(part(name))
            if data.roles[name] == "category"
            else Quantity.fit(part(name), data.roles[name], scale, bins)
            for name in data.features
        )
        encoder = cls(
            columns, data.schema, data.target, data.classes, group=data.group, time=data.time
        )
        goal = part(data.target)
        if not data.classes:
            size = float(goal.abs().max()) or 1.0  # so that the squares cannot overflow
            centre, spread = float((goal / size).mean()), float((goal / size).std(ddof=0)) or 1.0
            return replace(encoder, centre=centre * size, spread=spread * size)
        if goal.dtype == "category":
            return replace(encoder, label_type=[goal.cat.categories.tolist(), goal.cat.ordered])
        return replace(encoder, label_type=str(goal.dtype))

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(len(self.classes), "multiclass")

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    def inputs(self, source: Any) -> np.ndarray:
        """One row of `width` float32 inputs for each row of a DataFrame or a file."""
        cells = self.schema.find(source, self.features, self.target)
        return self.encode(self.schema.apply(cells, self.features))

    def encode(self, rows: pd.DataFrame) -> np.ndarray:
        """`inputs` for rows that the schema has read."""
        inputs, start = np.zeros((len(rows), self.width), np.float32), 0
        for column in self.columns:
            column.write(rows[column.name], inputs[:, start : start + column.width])
            start += column.width
        return inputs

    def surprises(self, rows: pd.DataFrame) -> dict[str, str]:
        """A sentence for each column that holds cells unlike any in training."""
        found = {}
        for column in self.columns:
            cells = rows[column.name]
            if isinstance(column, Quantity):
                is_odd = column.clipped(cells)
                fate = "far outside the training rows and so clipped"
            else:
                known = {"", *self.schema.fields[column.name].labels}
                is_odd = ~each(cells, known.__contains__)
                fate = "with a label that no training row has"
            if is_odd.any():
                count, example = counted(is_odd.sum(), "cell"), clean(cells.iloc[is_odd.argmax()])
                found[column.name] = f"{column.name!r} has {count} {fate}, such as {example!r}."
        return found

    def truth(self, source: Any) -> np.ndarray:
        """Each row's class position or value, and NaN where it has none."""
        cells = self.schema.find(source, [self.target], self.target)
        column = self.schema.apply(cells, [self.target], [])[self.target]
        check_labels(column, self.classes)
        if not self.classes:
            return measured(column)
        return np.where(column.isna(), np.nan, pd.Index(self.classes).get_indexer(column))

    def targets(self, source: Any) -> np.ndarray:
        """`truth` as a network learns it: values are standardised."""
        values = (self.truth(source) - self.centre) / self.spread
        return np.asarray(values.clip(-HUGE, HUGE), np.float32)

    def decode(self, values: Any) -> Any:
        """The user's labels for class positions, or the user's units for standardised values."""
        if not self.classes:
            return np.asarray(values, float) * self.spread + self.centre
        kind = self.label_type
        dtype = kind if isinstance(kind, str) else pd.CategoricalDtype(*kind)
        labels = pd.Series(self.classes, dtype=dtype)
        is_plain = isinstance(labels.dtype, np.dtype) or labels.dtype == "str"
        return (labels.to_numpy() if is_plain else labels.array)[np.asarray(values).astype(int)]
