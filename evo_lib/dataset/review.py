"""What a careful colleague would point out about a table before any training."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.roles import MOST_LEVELS, gives_away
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
    goal = (
        cells.distinct(sample[data.target])[0]
        if data.classes
        else sample[data.target].rank().to_numpy(float)
    )
    for name in [n for n in data.features if gives_away(sample[n], goal, len(data.classes))][:5]:
        yield (
            f"Column {name!r} alone gives the target away. If it is not known before the target "
            f"is, the scores are too good: leave it out with drop=[{name!r}]."
        )
    if data.classes:
        counts = data.train[data.target].value_counts()
        rare = [
            f"{label!r} ({counts.get(label, 0)})"
            for label in data.classes
            if counts.get(label, 0) < 10
        ]
        if rare:
            yield f"Classes with too few training rows to learn or score well: {', '.join(rare[:10])}."
    if (
        data.train[data.target].dtype.kind in "iuf"
        and 2 < (levels := data.train[data.target].nunique()) <= 20
    ):
        other = "regression" if data.classes else "multiclass"
        yield f"The target has {levels} different numbers; task={other!r} is also possible."
    if data.time or data.group:
        yield (
            f"Every split tests on later rows, by {data.time!r}."
            if data.time
            else f"Rows with the same {data.group!r} stay on one side of every split."
        )
    elif copies := len(data.train) - len(pd.unique(data.splitter.units)):
        yield (
            f"Rows with identical inputs stay on one side of every split ({copies:,} of the "
            "training rows repeat another)."
        )
    if own_test:
        columns = [data.group] if data.group else data.features
        if seen := np.isin(digest_rows(data.test, columns), digest_rows(data.train, columns)).sum():
            what = repr(data.group) if data.group else "inputs"
            yield f"The {what} of {seen:,} test rows also occur in training, which may flatter the test score."
