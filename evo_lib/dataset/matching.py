"""Fit new rows, such as a test file or rows to predict, to the table that was read first."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.columns import checked_dates, interpret
from evo_lib.dataset.options import Options
from evo_lib.dataset.reading import is_empty, name_columns, read_cells, with_columns


def read_like(
    source: Any,
    names: Sequence[str],
    target: str,
    roles: Mapping[str, str],
    usual: Options,
    argument: str = "The table",
    notes: list[str] | None = None,
) -> pd.DataFrame:
    """Read rows under the first table's `names`. The columns in `roles` must all be there."""
    if isinstance(source, pd.Series):  # a model's only column, or else one row
        source = source.to_frame() if source.name in roles else pd.DataFrame([source])
    elif isinstance(source, Mapping):
        is_columns = any(map(pd.api.types.is_list_like, source.values()))
        source = pd.DataFrame(dict(source) if is_columns else [source])
    elif isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        source = pd.DataFrame(source)
    labelled = [name for name, role in roles.items() if role == "category"]
    options = Options(missing=usual.missing, text=labelled, expected=tuple(names), earlier=usual)
    frame, options = read_cells(source, options, notes, argument)
    if list(frame.columns) == list(range(frame.shape[1])):
        frame = _by_position(frame, names, target, list(roles))
    elif not (frame.columns.is_unique and set(roles) <= set(frame.columns)):
        frame = name_columns(frame)
    if lacking := set(names) - set(frame.columns):
        spare = {cells.name_key(label): label for label in frame.columns.difference(names, False)}
        frame = frame.rename(columns={spare.get(cells.name_key(name)): name for name in lacking})
    if absent := [name for name in roles if name not in frame]:
        raise ValueError(
            f"{argument} lacks the column {', '.join(map(repr, absent[:10]))}. "
            f"It has {', '.join(map(repr, frame.columns[:30]))}."
        )
    kinds = dict(zip(frame.columns, frame.dtypes, strict=True))
    loose = [name for name in roles if roles[name] != "category"]
    loose = [name for name in loose if usual.missing or kinds[name].kind not in "biufM"]
    return with_columns(frame, interpret(frame[loose], options)[0]) if loose else frame


def _by_position(
    frame: pd.DataFrame, names: Sequence[str], target: str, needed: list[str]
) -> pd.DataFrame:
    """Without a header, the columns must be all of the first table's, or those less the target."""
    layouts = {len(needed): [name for name in names if name in needed]}
    layouts |= {len(names) - 1: [name for name in names if name != target], len(names): list(names)}
    # Empty columns are blanks if the count is right, unless the last is a stray separator's.
    if frame.shape[1] not in layouts or (len(frame) > 5 and is_empty(frame.iloc[:, -1])):
        trimmed = name_columns(frame, [])
        frame = trimmed if trimmed.shape[1] in layouts else frame
    if frame.shape[1] not in layouts:
        raise ValueError(
            f"The rows have no header and {frame.shape[1]} columns, where {len(names)} are "
            f"expected, or {len(names) - 1} without {target!r}."
        )
    return frame.set_axis(layouts[frame.shape[1]], axis=1)


def convert(column: pd.Series, role: str, usual: Options) -> tuple[np.ndarray, list[Any]]:
    """A column as finite numbers or as dates, and the distinct cells that are no such thing."""
    if role == "date":
        values = checked_dates(column, usual.dayfirst)
    else:
        values = cells.numbers(column, usual.decimal)
        values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
    if column.dtype.kind in ("M" if role == "date" else "biuf"):
        return values, []
    unread = cells.distinct(column[pd.isna(values)])[1]
    return values, [cell for cell in unread if cells.key(cell) not in cells.MISSING]


def positions(column: pd.Series, labels: Sequence[Any], usual: Options) -> np.ndarray:
    """Each cell's position among the labels: -1 if it is none of them, -2 if it is missing."""
    keys = [cells.key(label) for label in labels]
    missing = cells.MISSING if usual.missing is None else ["", *map(cells.key, usual.missing)]
    lookup = dict.fromkeys(missing, keys.index("") if "" in keys else -2)
    lookup |= {key: place for place, key in enumerate(keys)}
    exact = {cells.clean(label): place for place, label in enumerate(labels)}

    def position(value: Any) -> int:
        place = exact.get(cells.clean(value), lookup.get(cells.key(value)))
        if place is None and not np.isnan(number := cells.number(value)):
            place = lookup.get(cells.key(number))
        return -1 if place is None else place

    codes, values = cells.distinct(column)
    found = np.array([position(value) for value in values])
    if found[-1] == -2:  # pandas.read_csv turns these labels into blanks
        found[-1] = next((place for place, key in enumerate(keys) if key in ("na", "none")), -2)
    return found[codes]


def class_positions(column: pd.Series, classes: Sequence[Any], usual: Options) -> np.ndarray:
    """Each cell's class, negative if it is missing. A label that is no class is refused."""
    found = positions(column, classes, usual)
    if unknown := cells.distinct(column[found == -1])[1][:-1]:
        raise ValueError(
            f"The labels in {column.name!r} must match those of the training rows, "
            f"{list(classes[:10])}, but they include {unknown[:10]}."
        )
    return found
