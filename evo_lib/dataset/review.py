"""What a careful colleague would point out about a table before any training."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.matching import convert
from evo_lib.dataset.roles import MOST_LEVELS
from evo_lib.dataset.splits import digest_rows

if TYPE_CHECKING:
    from evo_lib.dataset.table import Dataset

MOST_INPUTS = 10_000
MOST_ENCODED_CELLS = 10**9


def check_size(data: "Dataset") -> None:
    widths = {name: 1 if data.roles[name] != "category" else MOST_LEVELS for name in data.features}
    if sum(widths.values()) > min(MOST_INPUTS, MOST_ENCODED_CELLS / len(data.train)):
        widths = {n: w if w == 1 else min(w, data.train[n].nunique()) for n, w in widths.items()}
    width = sum(widths.values())
    if width > MOST_INPUTS or width * len(data.train) > MOST_ENCODED_CELLS:
        raise ValueError(
            f"The {len(data.train):,} training rows would have {width:,} inputs each; the limits "
            f"are {MOST_INPUTS:,} inputs and {MOST_ENCODED_CELLS:,} in all. Use fewer rows, or "
            f"drop= columns, starting with {max(widths, key=widths.__getitem__)!r}."
        )


def remarks(data: "Dataset", own_test: bool) -> Iterator[str]:
    # Shuffled, because in a sorted table neighbouring rows share their target anyway.
    sample = data.train.sample(min(len(data.train), 5000), random_state=0)
    goal = _ranks(sample[data.target])
    for name in [n for n in data.features if _gives_away(sample[n], goal, len(data.classes))][:5]:
        yield (
            f"Column {name!r} alone gives the target away. If it is not known before the target "
            f"is, the scores are too good: leave it out with drop=[{name!r}]."
        )
    counts = data.train[data.target].value_counts().to_dict() if data.classes else {}
    if rare := [f"{c!r} has {counts.get(c, 0)}" for c in data.classes if counts.get(c, 0) < 10]:
        yield f"Classes with too few training rows to score well: {', '.join(rare[:10])}."
    if sample[data.target].dtype.kind in "iuf" and 2 < goal.max() + 1 <= min(20, len(goal) / 2):
        other = "regression" if data.classes else "multiclass"
        yield f"The target has few different numbers, so task={other!r} is also possible."
    if data.time:
        past = data.train[data.time].to_numpy()
        role = "date" if past.dtype.kind == "M" else "number"
        early = np.sum(~(convert(data.test[data.time], role, data.options)[0] > past.max()))
        yield f"Every {'fold' if early else 'split'} tests on later rows, by {data.time!r}."
        if early:
            yield (
                f"But {early:,} of your {len(data.test):,} test rows are not dated after the "
                "training rows: the score may flatter."
            )
    elif copies := len(data.train) - len(pd.unique(data.splitter.units)):
        what = repr(data.group) if data.group else f"inputs ({copies:,} repeated in training)"
        yield f"Rows with identical {what} stay on one side of every split."
    if own_test:
        columns = [data.group] if data.group else data.features
        if seen := np.isin(digest_rows(data.test, columns), digest_rows(data.train, columns)).sum():
            what = repr(data.group) if data.group else "inputs"
            yield f"The {what} of {seen:,} test rows also occur in training: the score may flatter."


def _ranks(column: pd.Series) -> np.ndarray:
    """Whole numbers from 0 that are equal for equal cells, and keep the order of quantities."""
    if column.dtype.kind in "iufM":
        return column.rank(method="dense", na_option="bottom").to_numpy(int) - 1
    return cells.distinct(column)[0]


def _gives_away(column: pd.Series, goal: np.ndarray, classes: int) -> bool:
    """Whether rows that are neighbours in this column nearly always share their target's rank."""
    order = np.argsort(ranks := _ranks(column), kind="stable")
    steps, same = np.diff(goal[order]), np.diff(ranks[order]) == 0
    is_continuous = column.dtype.kind in "iufM" and same.mean() <= 0.5
    steps = steps if is_continuous else steps[same]
    if not classes:
        return bool(len(steps) > 15 and np.mean(steps**2) < 0.01 * goal.var())
    by_chance = len(steps) * (1 - np.sum((np.bincount(goal) / len(goal)) ** 2))
    borders = classes - 1 if is_continuous else 0
    return bool(by_chance > 7 and np.count_nonzero(steps) - borders < 0.03 * by_chance)
