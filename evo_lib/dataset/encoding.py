"""Turn readable rows into a network's inputs, and its outputs back into the user's terms."""

from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import cells
from evo_lib.dataset.matching import class_positions, convert, positions, read_like
from evo_lib.dataset.options import Options
from evo_lib.dataset.roles import MOST_LEVELS
from evo_lib.dataset.table import Dataset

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
        codes, values = cells.distinct(column)
        counts = np.bincount(codes)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        levels = {cells.clean(values[code]) for code in commonest if counts[code]}
        return cls(str(column.name), sorted(levels, key=lambda level: (cells.key(level), level)))

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, column: pd.Series, options: Options, out: np.ndarray) -> None:
        found = positions(column, self.levels, options)
        out[found >= 0, found[found >= 0]] = 1


@dataclass(frozen=True)
class Quantity:
    """A number, or a date in days: standardised, with an input for blanks if there were any."""

    name: str
    role: str
    median: float  # stands in for a blank
    knee: float  # this far from the median a heavy tail turns logarithmic; 0 if there is none
    centre: float
    spread: float
    low: float
    high: float
    flags_blanks: bool
    cycles: list[float]  # a date also gets a sine and a cosine for each
    stray: list[str]  # words that stood for a missing value in the table
    ramps: list[list[float]]  # start, end and mean of further inputs that each rise over one bin

    @classmethod
    def fit(cls, column: pd.Series, data: Dataset, scale: bool, bins: int) -> "Quantity":
        name = str(column.name)
        role, stray = data.roles[name], data.stray.get(name, [])
        values = _measure(column, role, stray, data.options)
        known = values[~np.isnan(values)]
        has_blanks = len(known) < len(values)
        known = known if len(known) else np.zeros(1)
        sample = known[:: 1 + len(known) // 20_000]
        median = float(np.median(sample))
        ramps = _ramps(sample, bins) if bins else []
        if not scale and role == "number":
            return cls(name, role, median, 0.0, 0.0, 1.0, -HUGE, HUGE, has_blanks, [], stray, ramps)
        cycles = [
            c for c in CYCLES if role == "date" and np.ptp(known) > c and np.ptp(known % c) > 0
        ]
        distances = np.abs(sample - median)
        knee = 2 * float(np.median(distances[distances > 0])) if distances.any() else 0.0
        deviation = known.std()
        is_heavy = deviation > 3 * knee or np.abs(known - median).max() > 6 * deviation
        knee = max(knee, 1 / HUGE) if is_heavy and knee else 0.0
        known = _tame(known, median, knee)
        low, high = float(known.min()), float(known.max())
        # A rare 1 among zeros must not become a huge input, nor a typing slip in a new row.
        spread = max(float(known.std()), (high - low) / 12) or 1.0
        limits = (2 * low - high, 2 * high - low)
        return cls(
            name,
            role,
            median,
            knee,
            float(known.mean()),
            spread,
            *limits,
            has_blanks,
            cycles,
            stray,
            ramps,
        )

    @property
    def width(self) -> int:
        return 1 + self.flags_blanks + 2 * len(self.cycles) + len(self.ramps)

    def write(self, column: pd.Series, options: Options, out: np.ndarray) -> None:
        values = _measure(column, self.role, self.stray, options)
        blank = np.isnan(values)
        values[blank] = self.median
        tamed = _tame(values, self.median, self.knee).clip(self.low, self.high)
        parts = [(tamed - self.centre) / self.spread, *[blank] * self.flags_blanks]
        for cycle in self.cycles:
            parts += [wave(2 * np.pi * values / cycle) * ~blank for wave in (np.sin, np.cos)]
        for start, end, mean in self.ramps:
            parts.append(((values.clip(start, end) - start) / (end - start) - mean) * ~blank)
        for place, part in enumerate(parts):
            out[:, place] = part


def _measure(column: pd.Series, role: str, stray: list[str], options: Options) -> np.ndarray:
    values, words = convert(column, role, options)
    if words := [word for word in words if cells.key(word) not in stray]:
        raise ValueError(f"Column {column.name!r} should hold {role}s, but holds {words[0]!r}.")
    if role == "date":
        values = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return values.clip(-HUGE, HUGE)


def _ramps(values: np.ndarray, bins: int) -> list[list[float]]:
    """The piecewise linear encoding of Gorishniy, Rubachev and Babenko (2022)."""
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

    target: str
    task: str
    classes: tuple[Any, ...]
    label_type: Any  # the name of the labels' dtype, or a categorical's categories and order
    centre: float
    spread: float
    columns: tuple[Category | Quantity, ...]
    names: tuple[str, ...]  # every column of the table, to place those of a file without a header
    options: Options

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
            else Quantity.fit(part(name), data, scale, bins)
            for name in data.features
        )
        dtype = data.train[data.target].dtype
        label_type: Any = str(dtype)
        if isinstance(dtype, pd.CategoricalDtype):
            label_type = [dtype.categories.tolist(), bool(dtype.ordered)]
        values = np.zeros(1) if data.classes else cells.numbers(part(data.target))
        size = np.abs(values).max() or 1.0  # so that the squares cannot overflow
        centre, spread = (
            float((values / size).mean() * size),
            float(((values / size).std() or 1) * size),
        )
        options = replace(data.options, text=(), sheet=None)
        return cls(
            data.target,
            data.task,
            data.classes,
            label_type,
            centre,
            spread,
            columns,
            tuple(data.train.columns),
            options,
        )

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    def read(self, source: Any) -> pd.DataFrame:
        """Rows from a DataFrame, a path or bytes, in their order and under the training names."""
        roles = {column.name: column.role for column in self.columns}
        return read_like(source, self.names, self.target, roles, self.options, "The table")

    def inputs(self, source: Any) -> np.ndarray:
        """One row of `width` float32 inputs for each row."""
        frame = self.read(source)
        inputs, start = np.zeros((len(frame), self.width), np.float32), 0
        for column in self.columns:
            column.write(frame[column.name], self.options, inputs[:, start : start + column.width])
            start += column.width
        return inputs

    def targets(self, source: Any) -> np.ndarray:
        """Each row's class position or standardised value, and NaN where it has none."""
        roles = {self.target: "category" if self.classes else "number"}
        column = read_like(source, self.names, self.target, roles, self.options, "The table")[
            self.target
        ]
        if self.classes:
            found = class_positions(column, self.classes, self.options)
            return np.where(found < 0, np.nan, found).astype(np.float32)
        values = convert(column, "number", self.options)[0]
        return ((values - self.centre) / self.spread).clip(-HUGE, HUGE).astype(np.float32)

    def decode(self, values: Any) -> Any:
        """The user's labels for class positions, or the user's units for standardised values."""
        if not self.classes:
            return np.asarray(values, float) * self.spread + self.centre
        dtype = (
            self.label_type
            if isinstance(self.label_type, str)
            else pd.CategoricalDtype(*self.label_type)
        )
        labels = pd.Series(self.classes, dtype=dtype)
        is_plain = isinstance(labels.dtype, np.dtype) or labels.dtype == "str"
        return (labels.to_numpy() if is_plain else labels.array)[np.asarray(values).astype(int)]

    def to_dict(self) -> dict[str, Any]:
        """Everything, in values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Encoder":
        """The inverse of `to_dict`. Raises ValueError at anything that it would not have written."""
        try:
            columns = tuple(
                (Category if c["role"] == "category" else Quantity)(**c) for c in stored["columns"]
            )
            parts = {
                "classes": tuple(stored["classes"]),
                "names": tuple(stored["names"]),
                "columns": columns,
            }
            encoder = cls(
                **stored
                | parts
                | {"options": Options(**stored["options"] | {"expected": (), "earlier": None})}
            )
            encoder._check()
        except (
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
            ImportError,
        ) as error:
            raise ValueError(f"its encoding is damaged ({error})") from None
        return encoder

    def _check(self) -> None:
        count = len(set(self.classes))
        task = "regression" if count == 0 else "binary" if count == 2 else "multiclass"
        checks.choice("the task", self.task, [task] if count == len(self.classes) != 1 else [])
        if self.classes and list(self.decode(range(count))) != list(self.classes):
            raise ValueError("the classes do not have their type")
        quantities = [column for column in self.columns if isinstance(column, Quantity)]
        texts = [*self.names]
        for column in self.columns:
            checks.choice("a role", column.role, ("number", "date", "category"))
            words = column.levels if isinstance(column, Category) else column.stray
            checks.instance("levels", words, list, "a list")
            texts += words
        for quantity in quantities:
            checks.flag("flags_blanks", quantity.flags_blanks)
            checks.number("a limit", quantity.high, checks.number("a limit", quantity.low))
            checks.number("a median", quantity.median, -HUGE, HUGE)
            checks.number("a knee", quantity.knee, 0)
            for cycle in quantity.cycles:
                checks.choice("a cycle", cycle, CYCLES)
            for start, end, mean in quantity.ramps:
                checks.number("a bin's width", end - start, 5e-324, 2 * HUGE)
                checks.number("a bin's mean", mean, -1, 2)
        for scaled in (self, *quantities):
            checks.number("a centre", scaled.centre)
            checks.number("a spread", scaled.spread, 5e-324)
        used = [self.target, *self.features]
        if not all(isinstance(text, str) for text in texts) or len({*used} & {*self.names}) != len(
            used
        ):
            raise ValueError("the names of its columns do not agree")
        checks.whole("the number of inputs", self.width, 1)
