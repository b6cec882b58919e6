"""Read a table as people save it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import cells
from evo_lib.dataset.columns import TWO_WAY_NUMBER, interpret, whole_if_possible
from evo_lib.dataset.layout import Layout
from evo_lib.dataset.options import Options
from evo_lib.dataset.sources import MOST_COLUMNS, open_rows

BATCH = 200_000  # cells held as text at a time


def read_table(
    source: Any,
    *,
    separator: str | None = None,
    header: bool | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: str | Sequence[Any] | None = None,
    text: str | int | Sequence[str | int] = (),
    match_case: bool = False,
) -> pd.DataFrame:
    """Read a text table or a workbook, from a path, bytes or an open file, into a DataFrame.

    What was guessed or passed over is told in `frame.attrs["notes"]`. To overrule a guess:

    - separator: the character between cells; " " stands for any run of spaces and tabs.
    - header: whether a row names the columns. If none does they are "column 0", "column 1", ...
    - skip: how many lines at the top to pass over.
    - sheet: a sheet's name or position; by default the largest.
    - encoding: for text that is not UTF-8, UTF-16 or Western Windows text.
    - decimal: "." or ",", for numbers such as 1,234 that make sense with either.
    - dayfirst: whether 01/02/2024 is in February.
    - missing: every spelling of a missing cell, such as ["?", -999]. Empty cells always are.
    - text: the columns to keep exactly as they are written.
    - match_case: keep apart labels that differ only in letter case.
    """
    options = Options(
        separator, header, skip, sheet, encoding, decimal, dayfirst, missing, text, match_case
    )
    notes: list[str] = []
    frame, separator = read_cells(source, options, notes)
    frame = name_columns(frame)
    kept = [find_column("text", name, frame.columns) for name in options.text]
    frame, _ = interpret(frame, replace(options, text=kept), separator)
    frame.attrs["notes"] = notes
    return frame


def read_cells(
    source: Any,
    options: Options,
    notes: list[str],
    argument: str = "source",
    expected: Collection[str] = (),
    usual: Options | None = None,
) -> tuple[pd.DataFrame, str]:
    """The cells, not yet interpreted, and their separator. Without a header, names are numbers."""
    if isinstance(source, np.ndarray) and source.ndim == 2:
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        if source.shape[1] > MOST_COLUMNS:
            raise ValueError(f"The table has more than {MOST_COLUMNS:,} columns.")
        return source, ""
    with open_rows(source, argument, options, notes) as (rows, separator):
        layout = Layout(rows, separator, notes)
        names = layout.take_names(options.header, expected)
        if names is None:
            notes.append("No row names the columns, so they are numbered (header=False).")
        rows_of_data = layout.data(names)
        size = max(BATCH // layout.width, 200)
        batches = iter(lambda: list(islice(rows_of_data, size)), [])
        first = np.array(next(batches, []), object)
        if not len(first):
            raise ValueError("The table has no rows of data.")
        frame = pd.DataFrame(first, dtype=object)
        if names is not None:
            frame.columns = [cells.key(n) if isinstance(n, float) else str(n) for n in names]
        if len(first) == size:
            frame = _read_on(frame, batches, options, separator, usual)
    return frame, separator


def _read_on(
    first: pd.DataFrame,
    batches: Iterator[list[Any]],
    options: Options,
    separator: str,
    usual: Options | None,
) -> pd.DataFrame:
    """Read a long table in batches, so that its cells are never all in memory as text."""
    named = first.set_axis(_unique_names(first.columns), axis=1)
    kept = {*map(cells.key, options.text)}
    kept = {name for at, name in enumerate(named) if kept & {cells.key(name), str(at)}}
    typed, settled = interpret(named, replace(options, text=kept, dayfirst=True), separator, usual)
    marks = [
        cells.decimal_clue(named[name]) or settled.decimal or ""
        if column.dtype.kind in "if" and column.notna().any()
        else None
        for name, column in typed.items()
    ]
    parts: list[list[np.ndarray]] = [[] for _ in marks]
    block = first.to_numpy()
    while len(block):
        for part, mark, column in zip(parts, marks, block.T, strict=True):
            part.append(_compact(column, mark))
        block = np.array(next(batches, []), object)
    # Each column's parts are let go as soon as they are joined.
    joined = (np.concatenate(parts.pop(0)) for _ in marks)
    series = (
        pd.Series(
            v if v.dtype == object else whole_if_possible(v),
            dtype=object if v.dtype == object else None,
            copy=False,
        )
        for v in joined
    )
    return pd.DataFrame(dict(enumerate(series)), copy=False).set_axis(first.columns, axis=1)


def _compact(column: np.ndarray, mark: str | None) -> np.ndarray:
    """Floats if the cells are numbers with this decimal mark; if not, each text stored once."""
    if mark is not None:
        try:
            text = "\n".join(column)
            if not any(sign in text for sign in {".": "_", ",": "_.", "": "_.,"}[mark]):
                plain = text.replace(",", ".").split("\n") if mark == "," else column.tolist()
                return np.array([cell or "nan" for cell in plain], float).reshape(column.shape)
        except (TypeError, ValueError):
            pass
    codes, values = pd.factorize(column)
    if mark is not None and (mark or not any(TWO_WAY_NUMBER.fullmatch(str(v)) for v in values)):
        floats = np.array([cells.number(value, mark or ".") for value in values])
        if all(cells.key(value) in cells.MISSING for value in values[np.isnan(floats)]):
            return floats[codes]
    return values[codes]


def _unique_names(labels: Sequence[Any]) -> list[str]:
    names: dict[str, None] = {}
    for place, label in enumerate(labels):
        numbered = isinstance(label, int | np.integer)
        name = stem = f"column {label}" if numbered else cells.clean(label) or f"column {place}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name] = None
    return list(names)


def is_empty(column: pd.Series) -> bool:
    return all(pd.isna(cell) is True or not str(cell).strip() for cell in column)


def name_columns(frame: pd.DataFrame, drop_empty: bool = True) -> pd.DataFrame:
    """Give every column a name of its own, after dropping those with neither name nor cells."""
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    empty = [
        drop_empty and (numbered or label == "") and is_empty(frame.iloc[:, place])
        for place, label in enumerate(frame.columns)
    ]
    frame = frame.loc[:, np.logical_not(empty)] if any(empty) else frame
    return frame.set_axis(
        _unique_names(range(frame.shape[1]) if numbered else frame.columns), axis=1
    )


def find_column(argument: str, wanted: Any, names: Sequence[str]) -> str:
    """The column that the user means by a position, or by a name in any letter case."""
    checks.instance(argument, wanted, str | int | np.integer, "a column's name or position")
    if not isinstance(wanted, str):
        if f"column {wanted}" in names and not isinstance(wanted, bool):
            return f"column {wanted}"
        return names[checks.whole(argument, wanted, -len(names), len(names) - 1)]
    alike = [name for name in names if cells.key(name) == cells.key(wanted)]
    return alike[0] if len(alike) == 1 else checks.choice(argument, wanted, names)
