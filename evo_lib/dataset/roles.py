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
    r"|^(sample|row|case|record|serial|order|account|customer|patient) ?(number|no|nr|id)$"
)
SERIAL_NAME = re.compile(r"^column \d|\b(number|num|no|nr|code|key)$")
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
    rows: pd.DataFrame, places: np.ndarray, target: str, fixed: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each column's role, and the reasons. `places` are the rows' positions in the whole table."""
    roles, reasons = {}, dict[str, str]()
    for place, (name, column) in enumerate(rows.items()):
        if name != target:
            asked = (fixed[name], "as asked") if name in fixed else None
            roles[name], reason = asked or _guess_role(column, places, place == 0)
            reasons |= {name: reason} if reason else {}
    if not in_use(roles):
        why = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:10])
        raise ValueError(f"No column is left to learn from ({why}). Bring one back with roles=.")
    return roles, reasons


def _guess_role(column: pd.Series, places: np.ndarray, is_first: bool) -> tuple[str, str]:
    name, known = _words(str(column.name)), column.notna().to_numpy()
    if not known.any():
        return "ignored", "empty"
    if column.dtype.kind in "iuf":
        values = cells.numbers(column)[known]
        if values.min() == values.max() and known.all():
            return "ignored", "constant"
        if np.any(values != np.trunc(values)) or np.isinf(values).any():
            return "number", ""
        levels = len(pd.unique(values))
        if not ID_NAME.search(name):
            is_serial = is_first and SERIAL_NAME.search(name) and np.all(np.diff(values) > 0)
            is_id = levels > 5 and (is_serial or _numbers_rows(values, places[known], levels))
            return (
                ("ignored", "a row id") if is_id and not TIME_NAME.search(name) else ("number", "")
            )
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
        is_spread = (lone > 0.5 and levels > 5) or levels > max(30, known.sum() / 3)
        if is_spread or (REMARK_NAME.search(name) and words >= 3):
            return "ignored", "free text" if words >= 2 else "probably an id"
    if ID_NAME.search(name) and levels > known.sum() / 10:
        return "ignored", "an id"
    return "category", f"the commonest {MOST_LEVELS} of {levels:,} values" * (levels > MOST_LEVELS)


def _numbers_rows(values: np.ndarray, places: np.ndarray, levels: int) -> bool:
    """Whether whole numbers count the rows, or avoid repeats as no measurement would."""
    counts_on = np.mean(np.abs(np.diff(values)) == np.diff(places)) > 0.9
    repeats_by_chance = len(values) / 2 * min(1, len(values) / (np.ptp(values) + 1))
    avoids_repeats = 7 + 5 * (len(values) - levels) < repeats_by_chance
    return bool(avoids_repeats or (counts_on and levels > len(values) / 5))


def guess_task(target: pd.Series) -> str:
    """Classes are words, or a few whole numbers that look like codes rather than amounts."""
    codes, labels = cells.distinct(target.dropna())
    counts, values = np.bincount(codes), labels[:-1]
    if len(counts) <= 2:
        return "binary"
    if target.dtype.kind not in "iuf":
        is_amount = target.dtype != "category" and mostly(target) == "number"
    elif len(counts) > min(50, len(codes) / 3) or any(value % 1 for value in values):
        is_amount = True
    else:
        numbered = min(values) in (-1, 0, 1) and max(values) - min(values) < 1.5 * len(counts)
        few_or_even = len(counts) <= 10 or counts.min() > counts.max() / 3
        is_amount = len(counts) > 4 and not (numbered and few_or_even)
    return "regression" if is_amount else "multiclass"
