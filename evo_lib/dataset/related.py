"""Rows that are related, because they share an id or follow each other in time."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from evo_lib.dataset.reading.fields import QUANTITIES
from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.roles import ID_NAME, PERSON, words_of
from evo_lib.dataset.table import Dataset, with_values

INDEX = "the index"  # the column that keeps a DataFrame's index of dates
PERSON_NAME = re.compile(rf"({PERSON})( ?(id|number|no|nr|code|name))?")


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
    for name in data.roles:
        column, words = data.train[name], words_of(name)
        is_person = bool(PERSON_NAME.fullmatch(words))
        is_id = bool(ID_NAME.search(words)) or data.reasons.get(name) == "probably an id"
        if not (is_person or is_id or column.dtype.kind in "OU"):
            continue
        texts = [str(cell).removesuffix(".0") for cell in column.iloc[:500].dropna().unique()]
        # P001 and P002 have the stem P#, and whole numbers the stem #.
        stems = {re.sub(r"\d+$", "#", text) for text in texts}
        is_numbered = len(stems) == 1 and re.fullmatch(r"[^.]*#", min(stems))
        if is_id or is_person or (is_numbered and stems != {"#"}):
            counts = column.value_counts()
            fewest = 5 if is_person and is_numbered else 10 if is_id else 30
            is_amount = column.dtype.kind == "f" and not is_numbered
            recurs = fewest <= len(counts) <= 0.98 * counts.sum() and counts.max() < len(column) / 2
            if recurs and not is_amount:
                ranks[name] = is_person, len(counts)
    return max(ranks, key=ranks.__getitem__, default=None)


def _sorted_date(rows: pd.DataFrame) -> str | None:
    """The first column of dates by which the rows are sorted, either way."""
    for name, dtype in rows.dtypes.items():
        if dtype.kind == "M" and len(known := rows[name].dropna()) >= 0.9 * len(rows):
            is_sorted = known.is_monotonic_increasing or known.is_monotonic_decreasing
            if is_sorted and known.nunique() >= 10:
                return str(name)
    return None
