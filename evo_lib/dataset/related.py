"""Rows that are related, because they share an id or follow each other in time."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.fields import QUANTITIES
from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.reading.spelling import clean, distinct
from evo_lib.dataset.roles import ID_NAME, PERSON, words_of
from evo_lib.dataset.table import Dataset, with_values

INDEX = "the index"  # the column that keeps a DataFrame's index of dates
PERSON_NAME = re.compile(rf"({PERSON})( ?(id|number|no|nr|code|name))?")
SHORT_ID_NAME = re.compile(r"id$|\b(no|nr|num|number|subj)$")  # but also "acid" and the gas NO
CODE = re.compile(r"[\w#@.-]*\d[\w@.-]*")  # but not 120/80 or 1:05


def settle_related(data: Dataset, group: Any, time: Any) -> Dataset:
    """The column that splits go by. `group` and `time` are each a name, None to guess, or False."""
    if group and time:
        raise OptionError("Split by group or by time, not by both.", "time", "Leave one out.")
    rows, notes = data.train, list(data.cautions)
    if time:
        if data.schema.fields[time].kind not in QUANTITIES:
            problem = (
                f"The column {time!r} must hold dates or numbers to order the rows, written like "
                f"2010-01-31, 2010-01 or 1990.25, and not like {rows[time].iloc[0]!r}."
            )
            raise OptionError(problem, "time", "Mend it, or pass another time=.")
        rows = with_values(rows, time, notes)
    elif not group:
        if time is None and isinstance(rows.index, pd.DatetimeIndex):
            rows[INDEX] = rows.index
        group = _recurring_id(data) if group is None else None
        time = _sorted_date(rows) if time is None else None
        if group:
            notes.append(
                f"The id {group!r} recurs, so all rows of one id stay on one side of every split. "
                "To treat the rows as separate cases, pass group=False."
            )
        if group and time:
            notes.append(f"The rows are also in order: to test on later ones, pass time={time!r}.")
            time = None
        elif time:
            notes.append(
                f"The rows are sorted by {time!r}, so every split tests on later rows. To draw "
                "them at random, pass time=False."
            )
    roles, reasons = dict(data.roles), dict(data.reasons)
    if group and reasons.get(group) != "as asked":
        roles[group], reasons[group] = "ignored", "the group's id"
    if time in roles and reasons.get(time) != "as asked":  # a count of days is no row id
        roles[time] = "date" if rows[time].dtype.kind == "M" else "number"
        reasons.pop(time, None)
    data = replace(data, train=rows, roles=roles, reasons=reasons, cautions=tuple(notes))
    return replace(data, group=group or None, time=time or None)


def _recurring_id(data: Dataset) -> str | None:
    """Of several ids that recur, that of a person, or else the one with the most values."""
    ranks = {}
    for name, role in data.roles.items():
        column = data.train[name]
        if fewest := _fewest_ids(column, is_ignored=role == "ignored"):
            counts = np.bincount(pd.factorize(column.dropna())[0], minlength=1)
            if fewest <= len(counts) <= 0.98 * counts.sum() and counts.max() < len(column) / 2:
                ranks[name] = bool(PERSON_NAME.fullmatch(words_of(name))), len(counts)
    return max(ranks, key=ranks.__getitem__, default=None)


def _fewest_ids(column: pd.Series, is_ignored: bool) -> int | None:
    """How many values show this column to be an id and no category. None if it is no id."""
    name = words_of(column.name)
    is_text, is_person = column.dtype.kind in "OU", PERSON_NAME.fullmatch(name)
    if not (is_text or is_person or SHORT_ID_NAME.search(name) or ID_NAME.search(name)):
        return None
    codes, cells = distinct(column.iloc[:500].dropna())
    texts = [clean(cell) for cell in cells[:-1]]
    stems = {re.sub(r"\d+$", "#", text) for text in texts}  # P001 and P002 have the stem P#
    is_numbered = len(stems) == 1 and re.fullmatch(r"[^.]*#", min(stems))
    if not (is_text or is_numbered):
        return None
    if is_person:
        return 5 if is_numbered else 30
    has_prefix = is_numbered and stems != {"#"}
    comes_in_runs = (np.diff(codes) >= 0).all()
    if ID_NAME.search(name) or (comes_in_runs and (has_prefix or SHORT_ID_NAME.search(name))):
        return 10
    is_code = is_ignored and (name == "name" or all(map(CODE.fullmatch, texts)))
    return 30 if is_code or has_prefix else None


def _sorted_date(rows: pd.DataFrame) -> str | None:
    """The first column of dates by which the rows are sorted, either way."""
    for name, dtype in rows.dtypes.items():
        if dtype.kind == "M" and len(known := rows[name].dropna()) >= 0.9 * len(rows):
            is_sorted = known.is_monotonic_increasing or known.is_monotonic_decreasing
            if is_sorted and known.nunique() >= 10:
                return str(name)
    return None
