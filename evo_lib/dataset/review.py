"""What a careful colleague would point out about a table before any training."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.reading.spelling import distinct
from evo_lib.dataset.roles import MOST_LEVELS
from evo_lib.dataset.splits import digest_rows, measured
from evo_lib.dataset.table import Dataset
from evo_lib.text import counted, listing

MOST_INPUTS = 10_000
MOST_ENCODED_CELLS = 10**9


def check_size(data: Dataset) -> None:
    fields = data.schema.fields
    widths = {name: min(len(fields[name].labels), MOST_LEVELS) or 1 for name in data.features}
    width = sum(widths.values())
    if width > MOST_INPUTS or width * len(data.train) > MOST_ENCODED_CELLS:
        raise ValueError(
            f"The {len(data.train):,} training rows would have {width:,} inputs each; the limits "
            f"are {MOST_INPUTS:,} inputs and {MOST_ENCODED_CELLS:,} in all. Use fewer rows, or "
            f"drop= columns, starting with {max(widths, key=widths.__getitem__)!r}."
        )


def leaks(data: Dataset, is_own_test: bool) -> Iterator[str]:
    """Reasons why the test score may be better than that of new rows."""
    # Shuffled, because in a sorted table neighbouring rows share their target anyway.
    sample = data.train.sample(min(len(data.train), 5000), random_state=0)
    goal = _ranks(sample[data.target])
    for name in [n for n in data.features if _gives_away(sample[n], goal, len(data.classes))][:5]:
        yield (
            f"Column {name!r} alone gives the target away. If it is not known before the target "
            f"is, the scores are too good: leave it out with drop=[{name!r}]."
        )
    if is_own_test and data.time:
        is_later = measured(data.test[data.time]) > np.nanmax(measured(data.train[data.time]))
        if early := np.sum(~is_later):
            yield (
                f"{early:,} of your {len(data.test):,} test rows are not dated after the "
                "training rows, so the score may be too good."
            )
    if is_own_test:
        columns = [data.group] if data.group else data.features
        if seen := np.isin(digest_rows(data.test, columns), digest_rows(data.train, columns)).sum():
            what = repr(data.group) if data.group else "inputs"
            count = counted(seen, "test row")
            yield f"The {what} of {count} also occur in training, so the score may be too good."


def ignored(data: Dataset) -> list[str]:
    """A note on the columns that are no input. It is an error if that leaves none."""
    names = [f"{n!r} ({data.reasons[n]})" for n, role in data.roles.items() if role == "ignored"]
    if not data.features:
        problem = f"No column is left to learn from: {listing(names)}."
        raise OptionError(problem, "roles", "Bring one back with roles=.")
    return [f"Ignored columns: {listing(names, 30)}."] if names else []


def remarks(data: Dataset) -> Iterator[str]:
    is_plain = not (data.group or data.time)
    if is_plain and (copies := len(data.train) - len(pd.unique(data.splitter.units))):
        yield f"Rows with identical inputs stay together in every split ({copies:,} in training)."
    goal = data.train[data.target]
    counts = goal.value_counts().to_dict() if data.classes else {}
    if rare := [f"{c!r} has {counts.get(c, 0)}" for c in data.classes if counts.get(c, 0) < 10]:
        yield f"Classes with too few training rows to score well: {listing(rare)}."
    if goal.dtype.kind in "iuf" and 2 < goal.nunique() <= min(20, len(goal) / 2):
        other = "regression" if data.classes else "multiclass"
        yield f"The target has few different numbers, so task={other!r} is also possible."


def _ranks(column: pd.Series) -> np.ndarray:
    """Whole numbers from 0 that are equal for equal cells, and keep the order of quantities."""
    if column.dtype.kind in "iufmM":
        return np.unique(measured(column), return_inverse=True)[1]
    return distinct(column)[0]


def _gives_away(column: pd.Series, goal: np.ndarray, classes: int) -> bool:
    """Whether rows that are neighbours in this column nearly always share their target's rank."""
    ranks = _ranks(column).astype(np.int16)  # which sorts several times as fast
    order = np.argsort(ranks, kind="stable")
    steps, same = np.diff(goal[order]), np.diff(ranks[order]) == 0
    is_continuous = column.dtype.kind in "iufmM" and same.mean() <= 0.5
    steps = steps if is_continuous else steps[same]
    if not classes:
        return bool(len(steps) > 15 and np.mean(steps**2) < 0.01 * goal.var())
    by_chance = len(steps) * (1 - np.sum((np.bincount(goal) / len(goal)) ** 2))
    borders = classes - 1 if is_continuous else 0
    return bool(by_chance > 7 and np.count_nonzero(steps) - borders < 0.03 * by_chance)
