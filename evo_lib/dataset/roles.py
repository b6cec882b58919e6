"""What each column is good for, and what kind of task the target sets."""

import re

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.columns import CODE

ROLES = ("number", "category", "date", "ignored")
TASKS = ("binary", "multiclass", "regression")
MOST_LEVELS = 100  # a category's rarer values get no input of their own
MOST_CLASSES = 200
ID_NAME = re.compile(
    r"(^| )(id|uuid|guid)$|^id |^(index|idx|key|no|nr|row|#|unnamed 0)$"
    r"|^(sample|row|case|record|serial|order|account|customer|patient|ticket|phone) ?(number|no|nr|id)$"
)
TIME_NAME = re.compile(r"\b(year|month|week|day|hour|minute|second|time|age)s?\b")
REMARK_NAME = re.compile(r"\b(comment|note|remark|description)s?\b")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def mostly(column: pd.Series) -> str | None:
    """Whether a column of text holds numbers or dates, but for a few stray words."""
    sample = column.iloc[:: 1 + len(column) // 2000].dropna()
    codes, values = cells.distinct(sample)
    for role, fits in (
        ("number", [np.isfinite(cells.number(v)) and not CODE.fullmatch(str(v)) for v in values]),
        ("date", [*map(cells.is_date, values)]),
    ):
        if sum(fits) > 10 and np.array(fits)[codes].mean() >= 0.8:
            return role
    return None


def in_use(roles: dict[str, str]) -> list[str]:
    return [name for name, role in roles.items() if role != "ignored"]


def guess_roles(
    rows: pd.DataFrame, places: np.ndarray, target: str, fixed: dict[str, tuple[str, str]]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each column's role, and the reasons. `places` are the rows' positions in the whole table."""
    guesses = {
        name: fixed.get(name) or _guess_role(column, places, name == rows.columns[0])
        for name, column in rows.items()
        if name != target
    }
    roles = {name: role for name, (role, _) in guesses.items()}
    reasons = {name: reason for name, (_, reason) in guesses.items() if reason}
    if not in_use(roles):
        why = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:10])
        raise ValueError(f"No column is left to learn from ({why}). Bring one back with roles=.")
    return roles, reasons


def _guess_role(column: pd.Series, places: np.ndarray, is_first: bool) -> tuple[str, str]:
    if (
        column.dtype.kind == "f"
        and np.any(np.modf(head := cells.numbers(column.iloc[:50]))[0] > 0)
        and head.min() < head.max()
    ):
        return "number", ""  # the common case, which a few rows settle
    name, known = _words(str(column.name)), column.notna().to_numpy()
    if not known.any():
        return "ignored", "empty"
    if column.dtype.kind in "iuf":
        values = cells.numbers(column)[known]
        if values.min() == values.max() and known.all():
            return "ignored", "constant"
        if not np.all(values == np.trunc(values)) or not np.isfinite(values).all():
            return "number", ""
        levels = len(pd.unique(values))
        if not ID_NAME.search(name):
            is_id = not TIME_NAME.search(name) and _numbers_rows(
                values, places[known], levels, is_first and name.startswith("column ")
            )
            return ("ignored", "a row id") if is_id else ("number", "")
    else:
        codes, labels = cells.distinct(column)
        levels = len(labels) - 1
        if levels == 1 and known.all():
            return "ignored", "constant"
        if column.dtype.kind == "M":
            return "date", ""
        if column.dtype != "category" and (role := mostly(column)):
            return ("ignored", "an id") if ID_NAME.search(name) else (role, "but for a few cells")
        words = np.mean([str(label).count(" ") + 1 for label in labels[:-1][:200]])
        lone = np.mean(np.bincount(codes)[codes[known]] == 1)
        if (lone > 0.5 and levels > 5) or (REMARK_NAME.search(name) and words >= 3):
            return "ignored", "free text" if words >= 2 else "an id: nearly every row has its own"
    if ID_NAME.search(name) and levels > known.sum() / 10:
        return "ignored", "an id"
    return "category", f"the commonest {MOST_LEVELS} of {levels:,} values" * (levels > MOST_LEVELS)


def _numbers_rows(values: np.ndarray, places: np.ndarray, levels: int, leads: bool) -> bool:
    """Whether whole numbers count the rows, or avoid repeats as no measurement would."""
    steps = np.diff(values)
    if len(values) < 6:
        return False
    if levels > len(values) / 5 and levels > 5 and np.mean(np.abs(steps) == np.diff(places)) > 0.9:
        return True
    expected_repeats = len(values) ** 2 / (2 * (np.ptp(values) + 1))
    return levels == len(values) and (expected_repeats > 7 or (leads and bool(np.all(steps > 0))))


def guess_task(target: pd.Series) -> str:
    """Classes are words, or a few whole numbers that look like codes rather than amounts."""
    counts = target.value_counts()
    counts = counts[counts > 0]
    if len(counts) == 2:
        return "binary"
    if target.dtype.kind not in "iuf":
        return (
            "regression"
            if target.dtype != "category" and mostly(target) == "number"
            else "multiclass"
        )
    values = counts.index.to_numpy(float)
    if np.any(values != np.trunc(values)) or len(counts) > min(50, len(target) / 3):
        return "regression"
    numbered = values.min() in (-1, 0, 1) and np.ptp(values) < 1.5 * len(counts)
    even = counts.min() > counts.max() / 3
    return (
        "multiclass"
        if len(counts) <= 4 or (numbered and (len(counts) <= 10 or even))
        else "regression"
    )


def gives_away(column: pd.Series, target: np.ndarray, classes: int) -> bool:
    """Whether rows that are neighbours in this column nearly always share their target.

    `target` holds class positions, or ranks where there are no classes.
    """
    ordered = column.dtype.kind in "iufM"
    values = (
        column.rank(method="dense", na_option="bottom").to_numpy(float)
        if ordered
        else cells.distinct(column)[0]
    )
    order = np.argsort(values, kind="stable")
    same = np.diff(values[order]) == 0
    pairs = same if not ordered or same.mean() > 0.5 else np.ones_like(same)
    steps = np.diff(target[order])[pairs]
    if len(steps) < 15:
        return False
    if not classes:
        return bool(np.mean(steps**2) < 0.005 * 2 * target.var())
    by_chance = 1 - np.sum((np.bincount(target) / len(target)) ** 2)
    borders = classes - 1 if pairs.all() else 0
    expected = by_chance * len(steps)
    return bool(expected > 5 and np.count_nonzero(steps) - borders < 0.03 * expected)
