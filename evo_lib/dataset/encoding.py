"""Turn readable rows into a network's inputs, and its outputs back into the user's terms."""

import math
from dataclasses import asdict, dataclass, field, replace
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
    flags_blanks: bool
    stray: list[str]  # words that stood for a missing value in the table
    ramps: list[list[float]]  # start, end and mean of further inputs that each rise over one bin
    cycles: list[float] = field(default_factory=list)  # a date's, each with a sine and a cosine
    knee: float = 0.0  # this far from the median a heavy tail turns logarithmic, if there is one
    centre: float = 0.0
    spread: float = 1.0
    low: float = -HUGE
    high: float = HUGE

    @classmethod
    def fit(cls, column: pd.Series, data: Dataset, scale: bool, bins: int) -> "Quantity":
        name = str(column.name)
        role, stray = data.roles[name], data.stray.get(name, [])
        values = _measure(column, role, stray, data.options)
        blank = np.isnan(values)
        known = np.zeros(1) if blank.all() else values[~blank]
        sample = known[:: 1 + len(known) // 20_000]
        median = float(np.median(sample))
        plain = cls(name, role, median, bool(blank.any()), stray, _ramps(sample, bins))
        if role == "date":
            cycles = [days for days in CYCLES if np.ptp(known) > days and np.ptp(known % days)]
            plain = replace(plain, cycles=cycles)
        elif not scale:
            return plain
        distances, deviation = np.abs(sample[sample != median] - median), known.std()
        knee = 2 * float(np.median(distances)) + 1 / HUGE if len(distances) else 0.0
        is_heavy = deviation > 3 * knee or np.abs(known - median).max() > 6 * deviation
        known = _tame(known, median, knee := knee * bool(is_heavy))
        centre, span = float(known.mean()), float(np.ptp(known))
        # Neither a rare 1 among zeros nor a typing slip in a new row may become a huge input.
        spread = max(float(known.std()), span / 12) or 1.0
        low, high = float(known.min()) - span, float(known.max()) + span
        return replace(plain, knee=knee, centre=centre, spread=spread, low=low, high=high)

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


KINDS = {"category": Category, "number": Quantity, "date": Quantity}


def _measure(column: pd.Series, role: str, stray: list[str], options: Options) -> np.ndarray:
    values, words = convert(column, role, options)
    if words := [word for word in words if cells.key(word) not in stray]:
        raise ValueError(f"Column {column.name!r} should hold {role}s, but holds {words[0]!r}.")
    if role == "date":
        values = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return values.clip(-HUGE, HUGE)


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
    names: tuple[str, ...]  # every column of the table, to place those of a file without a header
    options: Options
    target: str
    classes: tuple[Any, ...] = ()
    label_type: Any = None  # the name of the labels' dtype, or a categorical's categories and order
    centre: float = 0.0
    spread: float = 1.0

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
        options = replace(data.options, text=(), sheet=None)
        encoder = cls(columns, tuple(data.train.columns), options, data.target, data.classes)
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

    def read(self, source: Any) -> pd.DataFrame:
        """Rows from a DataFrame, a path or bytes, in their order and under the training names."""
        roles = {column.name: column.role for column in self.columns}
        return read_like(source, self.names, self.target, roles, self.options)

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
        column = read_like(source, self.names, self.target, roles, self.options)[self.target]
        if self.classes:
            found = class_positions(column, self.classes, self.options)
            return np.where(found < 0, np.nan, found).astype(np.float32)
        values = convert(column, "number", self.options)[0]
        return ((values - self.centre) / self.spread).clip(-HUGE, HUGE).astype(np.float32)

    def decode(self, values: Any) -> Any:
        """The user's labels for class positions, or the user's units for standardised values."""
        if not self.classes:
            return np.asarray(values, float) * self.spread + self.centre
        kind = self.label_type
        dtype = kind if isinstance(kind, str) else pd.CategoricalDtype(*kind)
        labels = pd.Series(self.classes, dtype=dtype)
        is_plain = isinstance(labels.dtype, np.dtype) or labels.dtype == "str"
        return (labels.to_numpy() if is_plain else labels.array)[np.asarray(values).astype(int)]

    def to_dict(self) -> dict[str, Any]:
        """Everything, in values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Encoder":
        """The inverse of `to_dict`, which tries the encoder out on a row of blanks."""
        try:
            parts = dict(stored)
            parts |= {name: tuple(stored[name]) for name in ("classes", "names")}
            parts["columns"] = tuple(KINDS[kept["role"]](**kept) for kept in stored["columns"])
            parts["options"] = Options(**stored["options"])
            encoder = cls(**parts)
            blanks = pd.DataFrame(np.nan, [0], [*encoder.names])[
                [encoder.target, *encoder.features]
            ]
            with np.errstate(all="raise", under="ignore"):
                inputs, count = encoder.inputs(blanks), len(set(encoder.classes))
                answers = tuple(encoder.decode(range(count)))
            checks.number("the centre", encoder.centre)
            checks.number("the spread", encoder.spread, math.ulp(0))
            if count == 1 or answers != encoder.classes or not np.isfinite(inputs.max()):
                raise ValueError("its parts do not agree")
        except Exception as error:  # damage surfaces from Python, NumPy and pandas alike
            raise ValueError(f"its encoding is damaged ({error})") from None
        return encoder
