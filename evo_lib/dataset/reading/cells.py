"""Any source as named columns of cells, which are still as they were written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evo_lib import checks
from evo_lib.dataset.reading import sources
from evo_lib.dataset.reading.cutting import cut
from evo_lib.dataset.reading.layout import find_table
from evo_lib.dataset.reading.options import Options
from evo_lib.dataset.reading.rows import Grid
from evo_lib.dataset.reading.spelling import clean, name_key
from evo_lib.text import listing

ARFF = re.compile(r"(\s*%.*\n)*+\s*@relation", re.IGNORECASE)


@dataclass(frozen=True)
class Cells:
    frame: pd.DataFrame
    options: Options  # as they were stated, with the separator, the header and the sheet as found
    notes: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()  # notes on lines that did not become whole rows


def read_cells(
    source: Any,
    options: Options,
    expected: Sequence[str] = (),
    earlier: Options | None = None,
    argument: str = "source",
) -> Cells:
    """A row with the `expected` names is the header. `earlier` are the training table's options."""
    earlier = earlier or Options()
    if isinstance(source, pd.DataFrame) or (isinstance(source, np.ndarray) and source.ndim == 2):
        return _of_frame(pd.DataFrame(source), options)
    content = sources.content_of(source, argument)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _of_frame(sources.read_parquet(content), options)
    if content.startswith(sources.WORKBOOKS):
        rows, sheet, visible = sources.read_sheet(content, options.sheet, earlier.sheet)
        rows = rows.loc[options.skip + 1 :]
        widths, options = pd.Series(rows.shape[1], rows.index), replace(options, sheet=sheet)
        others = [name for name in visible if name != sheet]
        note = f"Read sheet={sheet!r}" + (f", and not {others}." if others else ".")
    else:
        _refuse_sheet(options)
        text, encoding = sources.decode(content, options.encoding, earlier.encoding)
        if ARFF.match(text):
            return _of_frame(sources.read_arff(text), options)
        rows, widths, separator = cut(text, options.separator, options.skip)
        options = replace(options, separator=separator)
        note = f"Read as text with separator={separator!r}."
        if not (options.encoding or earlier.encoding or encoding.lower() in sources.UNICODE):
            note += f" If letters look wrong, pass an encoding= other than {encoding!r}."
    _check_width(rows)
    grid = Grid(rows, widths)
    names, lines, passed = find_table(grid, options, expected)
    notes, losses = [note], []
    if not names:
        notes.append("No row names the columns, so they are numbered (header=False).")
    if passed:
        losses.append(f"Passed over as titles, remarks, totals or empty: line {listing(passed)}.")
    widths = widths[lines]
    if len(short := lines[widths < widths.median()]):
        losses.append(f"Too short, so that the last cells count as missing: line {listing(short)}.")
    body = grid.part(lines, slice(max(len(names), grid.width))).reset_index(drop=True)
    if names:
        names = [clean(name) for name in names] + [""] * (body.shape[1] - len(names))
        body = without_empty(body.set_axis(names, axis=1), [not name for name in names])
    body = body.set_axis(_unique(body.columns if names else range(body.shape[1])), axis=1)
    return Cells(body, replace(options, header=bool(names)), tuple(notes), tuple(losses))


def _of_frame(frame: pd.DataFrame, options: Options) -> Cells:
    _refuse_sheet(options)
    _check_width(frame)
    is_numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    frame = frame.set_axis(_unique(frame.columns), axis=1)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind != "U":
            frame[name] = pa.array(frame[name]).to_pandas(date_as_object=False).array
    return Cells(frame, replace(options, separator=None, header=None if is_numbered else True))


def _refuse_sheet(options: Options) -> None:
    if options.sheet is not None:
        raise ValueError(checks.refusal("sheet", "left out, as this is no workbook", options.sheet))


def _check_width(frame: pd.DataFrame) -> None:
    if frame.shape[1] > sources.MOST_COLUMNS:
        raise ValueError(f"The table has more than {sources.MOST_COLUMNS:,} columns.")


def without_empty(frame: pd.DataFrame, unnamed: Any = True) -> pd.DataFrame:
    """Stray separators and a workbook's margins leave columns with no name and no cells."""
    return frame.loc[:, ~(frame.isna().all().to_numpy() & unnamed)] if np.any(unnamed) else frame


def _unique(labels: Sequence[Any]) -> list[str]:
    """A name of its own for every column."""
    names: dict[str, int] = {}  # each with the number of its last copy
    for place, label in enumerate(labels):
        is_number = isinstance(label, int | np.integer)
        name = stem = f"column {label}" if is_number else clean(label) or f"column {place}"
        while name in names:
            names[stem] += 1
            name = f"{stem} ({names[stem]})"
        names[name] = 1
    return list(names)


def find_column(argument: str, wanted: Any, names: Sequence[str]) -> str:
    """The column that the user means by a position, or by a name in any letter case."""
    checks.instance(argument, wanted, str | int | np.integer, "a column's name or position")
    if not isinstance(wanted, str):
        if f"column {wanted}" in names and not isinstance(wanted, bool):
            return f"column {wanted}"
        return names[checks.whole(argument, wanted, -len(names), len(names) - 1)]
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    return alike[0] if len(alike) == 1 else checks.choice(argument, wanted, names)
