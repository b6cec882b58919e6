"""Read a table as people save it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import cells
from evo_lib.dataset.columns import interpret
from evo_lib.dataset.layout import Layout
from evo_lib.dataset.long_tables import read_in_batches, read_regular
from evo_lib.dataset.options import Options
from evo_lib.dataset.sources import MOST_COLUMNS, open_lines, opener, refuse_sheet

FIRST_CELLS = 60_000  # a longer table is read without holding it as text, with these as the guide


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

    - separator: the character between cells; " " is any run of spaces, and "  " two or more.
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
    frame, options = read_cells(source, options, notes)
    frame = name_columns(frame, notes)
    kept = [find_column("text", name, frame.columns) for name in options.text]
    frame, _ = interpret(frame, replace(options, text=kept))
    frame.attrs["notes"] = notes
    return frame


def read_cells(
    source: Any,
    options: Options,
    notes: list[str] | None,
    argument: str = "source",
    target: Any = None,
) -> tuple[pd.DataFrame, Options]:
    """The cells as written, and the options as found. With no header, the names are numbers.

    Without `notes` to tell of it, no row that could be a record is passed over.
    """
    keep_all, notes = notes is None, [] if notes is None else notes
    if isinstance(source, np.ndarray) and source.ndim == 2:
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        if source.shape[1] > MOST_COLUMNS:
            raise ValueError(f"The table has more than {MOST_COLUMNS:,} columns.")
        refuse_sheet(options)
        return source, replace(options, separator=None)
    open_file = opener(source, argument)
    with open_file() as file, open_lines(file, options, notes) as (lines, separator, encoding):
        options = replace(options, separator=separator)
        layout = Layout(lines, options, target, keep_all)
        rows, size = layout.data(), max(FIRST_CELLS // layout.width, 30)
        first = list(islice(rows, size))
        if not first:
            raise ValueError("The table has no rows of data.")
        names = layout.names and [cells.as_text(name) for name in layout.names]
        frame = pd.DataFrame(first, columns=names, dtype=object)
        if len(first) == size:
            marks, decimal = _decimal_marks(frame, options)
            options = replace(options, decimal=decimal)
            with io.TextIOWrapper(open_file(), encoding or "utf-8") as text:
                whole = read_regular(text, layout, marks) if encoding else None
            whole = read_in_batches(chain(first, rows), marks) if whole is None else whole
            frame = whole.set_axis(frame.columns, axis=1)
    notes += layout.notes()
    return frame, options


def _decimal_marks(first: pd.DataFrame, options: Options) -> tuple[list[str | None], str | None]:
    """Each column's decimal mark, in the form that `long_tables` describes, and the table's."""
    first = first.set_axis(_unique_names(first.columns), axis=1)
    wanted = {*map(cells.name_key, options.text)}
    kept = [name for at, name in enumerate(first) if wanted & {cells.name_key(name), str(at)}]
    typed, found = interpret(first, replace(options, text=kept, dayfirst=True))
    return [
        cells.decimal_clue(first[name]) or found.decimal or ""
        if column.dtype.kind in "if" and column.notna().any()
        else None
        for name, column in typed.items()
    ], found.decimal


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


def name_columns(frame: pd.DataFrame, notes: list[str] | None = None) -> pd.DataFrame:
    """Give every column a name of its own. With `notes`, drop those with no name and no cells."""
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    unnamed = (at for at, label in enumerate(frame.columns) if numbered or str(label).strip() == "")
    if notes is not None and (empty := [at for at in unnamed if is_empty(frame.iloc[:, at])]):
        frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), empty)]
        notes.append(
            f"The empty columns at {empty[:10]} are gone, and positions count without them."
        )
    return frame.set_axis(
        _unique_names(range(frame.shape[1]) if numbered else frame.columns), axis=1
    )


def with_columns(frame: pd.DataFrame, columns: Mapping[Any, Any] | pd.DataFrame) -> pd.DataFrame:
    """`DataFrame.assign`, for any names and without regard to the index."""
    frame = frame.copy(deep=False)
    for name, column in columns.items():
        frame[name] = getattr(column, "array", column)
    return frame


def find_column(argument: str, wanted: Any, names: Sequence[str]) -> str:
    """The column that the user means by a position, or by a name in any letter case."""
    checks.instance(argument, wanted, str | int | np.integer, "a column's name or position")
    if not isinstance(wanted, str):
        if f"column {wanted}" in names and not isinstance(wanted, bool):
            return f"column {wanted}"
        return names[checks.whole(argument, wanted, -len(names), len(names) - 1)]
    alike = [name for name in names if cells.name_key(name) == cells.name_key(wanted)]
    return alike[0] if len(alike) == 1 else checks.choice(argument, wanted, names)
