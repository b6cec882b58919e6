"""What each column is good for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.fields import is_whole
from evo_lib.dataset.table import Dataset

ROLES = ("number", "category", "date", "ignored")
TASKS = ("binary", "multiclass", "regression")
MOST_LEVELS = 100  # a category's rarer values get no input of their own
PERSON = "patient|subject|participant|person|respondent|student|speaker|customer|client|user|animal"
COUNTED = f"{PERSON}|sample|row|case|record|serial|order|account"
ID_NAME = re.compile(rf"\b([psu]?id|uuid|guid)$|^id |^({COUNTED}) ?(number|no|nr|id)$")
COUNTER_NAME = re.compile(
    r"^column \d|^(index|idx|row|#|unnamed 0)$|\b(number|num|no|nr|code|key)$"
)
TIME_NAME = re.compile(r"\b(year|month|week|day|hour|minute|second|time|age)s?\b")


def words_of(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()


def is_constant(column: pd.Series) -> bool:
    return len(column.array[:20].unique()) == 1 == column.nunique(dropna=False)


def give_roles(data: Dataset, asked: dict[str, str]) -> Dataset:
    roles, reasons = {}, {}
    for place, (name, field) in enumerate(data.schema.fields.items()):
        if name in asked:
            roles[name], reasons[name] = asked[name], "as asked"
        elif name != data.target:
            roles[name], reasons[name] = _guess_role(data.train[name], field.kind, place == 0)
    return replace(data, roles=roles, reasons={name: why for name, why in reasons.items() if why})


def _guess_role(column: pd.Series, kind: str, is_first: bool) -> tuple[str, str]:
    """A column's role, and the reason if it is not plain."""
    known, name = column.dropna() if column.hasnans else column, words_of(column.name)
    if known.empty:
        return "ignored", "empty"
    if kind in ("date", "duration") or (kind == "number" and not is_whole(known.to_numpy())):
        return "date" if kind == "date" else "number", ""
    if kind == "number" and not ID_NAME.search(name):
        is_id = not TIME_NAME.search(name) and _numbers_rows(known.to_numpy(), name, is_first)
        return ("ignored", "a row id") if is_id else ("number", "")
    counts = np.bincount(pd.factorize(known.iloc[:100_000] if kind == "text" else known)[0])
    if ID_NAME.search(name) and len(counts) > min(len(known) / 10, MOST_LEVELS):
        return "ignored", "an id"
    seldom_recur = counts[counts > 2].sum() < 0.3 * counts.sum()
    if kind != "number" and len(counts) > 5 and seldom_recur:
        is_prose = np.mean([str(cell).count(" ") for cell in known.iloc[:200]]) >= 1
        return "ignored", "free text" if is_prose else "probably an id"
    if len(counts) > MOST_LEVELS:
        return "category", f"the commonest {MOST_LEVELS} of {known.nunique():,} values"
    return "category", ""


def _numbers_rows(values: np.ndarray, name: str, is_first: bool) -> bool:
    """Whether whole numbers count the rows, or avoid repeats as no measurement would."""
    rows, repeats = len(values), len(values) - len(pd.unique(values))
    if rows - repeats <= 5 or repeats >= rows / 10:
        return False
    steps = np.diff(values.astype(float))
    is_counting = np.mean(np.abs(steps) == 1) > 0.9
    is_serial = is_first and bool(COUNTER_NAME.search(name)) and np.all(steps > 0)
    pairs, span = rows**2 / 2, np.ptp(values.astype(float)) + 1
    repeats_by_chance = min(pairs / span, rows / 2)  # of numbers drawn at random from the span
    return bool(is_counting or is_serial or repeats_by_chance > 7 + 5 * repeats)
