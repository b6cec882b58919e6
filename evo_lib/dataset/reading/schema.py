"""A table's fields: learnt once, then applied to training rows, test rows and new rows alike."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from evo_lib.dataset.reading import moments, spelling
from evo_lib.dataset.reading.cells import Cells, find_column, read_cells, without_empty
from evo_lib.dataset.reading.fields import Field, guess_field, missing_codes
from evo_lib.dataset.reading.options import OptionError, Options
from evo_lib.dataset.reading.spelling import EITHER_MARK, clean, key, name_key
from evo_lib.text import counted, listing

Notes = dict[str, list[str]]  # for each column


@dataclass(frozen=True)
class Schema:
    fields: dict[str, Field]  # every column, in the table's order
    options: Options

    @classmethod
    def learn(cls, cells: Cells, kinds: Mapping[str, str]) -> tuple["Schema", pd.DataFrame, Notes]:
        """The schema of a table, the table read by it, and notes. Some `kinds` may be stated."""
        written, options = dict(cells.frame.items()), cells.options
        fields, columns, notes = {}, {}, {}
        for name, column in written.items():
            fields[name], notes[name] = guess_field(column, kinds.get(name), options)
        for name, field in _settled(fields, written, options).items():
            values = field.read(written[name])
            if strays := field.strays(written[name], values):
                notes[name].append(_stray_note(field, strays, values))
                field = replace(field, missing=(*field.missing, *sorted({*map(key, strays)})))
            guesses_codes = field.kind == "number" and options.missing is None
            if guesses_codes and (codes := missing_codes(values.to_numpy(float))):
                field = replace(field, missing=(*field.missing, *codes))
                notes[name].append(
                    f"In {name!r}, {' and '.join(codes)} is far from all other values, and counts "
                    "as missing. To keep it, pass missing=[]."
                )
                values = field.read(values)
            fields[name], columns[name] = field, values
        kept = replace(options, decimal=None, dayfirst=None, missing=None, text=())  # in the fields
        return cls(fields, kept), pd.DataFrame(columns, cells.frame.index), notes

    def find(
        self, source: Any, needed: Sequence[str], target: str, argument: str = "The table"
    ) -> Cells:
        """The cells of other rows under this table's names. The `needed` ones must be there."""
        if isinstance(source, Cells):
            return source
        if isinstance(source, pd.Series):  # a model's only column, or else one row
            source = source.to_frame() if source.name in needed else pd.DataFrame([source])
        elif isinstance(source, Mapping):
            is_columns = any(map(pd.api.types.is_list_like, source.values()))
            source = pd.DataFrame(dict(source) if is_columns else [source])
        elif isinstance(source, list) and source and all(isinstance(r, Mapping) for r in source):
            source = pd.DataFrame(source)
        try:
            return self._match(source, Options(), needed, target, argument)
        except ValueError:  # the guesses may be wrong again where they were overruled for training
            with suppress(ValueError):
                return self._match(source, self.options, needed, target, argument)
            raise

    def _match(
        self, source: Any, options: Options, needed: Sequence[str], target: str, argument: str
    ) -> Cells:
        names = list(self.fields)
        expected = [] if self.options.header is False else names
        cells = read_cells(source, options, expected, self.options, argument)
        frame = cells.frame
        # A DataFrame's numbers are names, unless the training table had its own in plain order.
        is_named = (
            isinstance(source, pd.DataFrame) and self.options.header and {*needed} <= {*frame}
        )
        if not cells.options.header and not is_named:
            frame = _by_position(frame, names, needed, target)
        elif lacking := [name for name in names if name not in frame]:
            spare = {name_key(name): name for name in frame if name not in self.fields}
            frame = frame.rename(columns={spare.get(name_key(name)): name for name in lacking})
        if absent := [repr(name) for name in needed if name not in frame]:
            present = listing(map(repr, frame.columns), 30)
            raise ValueError(f"{argument} lacks the column {listing(absent)}. It has {present}.")
        return replace(cells, frame=frame)

    def apply(self, cells: Cells, names: Sequence[str], notes: Any = None) -> pd.DataFrame:
        """The named columns as values. A word among numbers is refused, unless `notes` can tell."""
        fields = {name: self.fields[name] for name in names}
        if cells.options.separator == "," and self.options.separator != ",":
            # Between commas, the training table's decimal comma no longer holds.
            fields = {name: replace(field, decimal=None) for name, field in fields.items()}
        written, columns = {name: cells.frame[name] for name in names}, {}
        for name, field in _settled(fields, written, cells.options).items():
            values = columns[name] = field.read(written[name])
            if strays := field.strays(written[name], values):
                note = _stray_note(field, strays, values, is_strict=notes is None)
                notes.append(note)
        return pd.DataFrame(columns, cells.frame.index, copy=False)


def _stray_note(field: Field, strays: list[Any], values: pd.Series, is_strict: bool = False) -> str:
    """A note on the words among a column's numbers or dates, unless they are too many."""
    example, count = repr(clean(strays[0])), counted(len(strays), "cell")
    if is_strict or len(strays) > values.count():
        raise ValueError(f"Column {field.name!r} should hold {field.kind}s, but holds {example}.")
    return (
        f"In {field.name!r}, {example} is no usable {field.kind}, and is missing ({count} in all)."
    )


def _settled(
    fields: dict[str, Field], columns: dict[str, pd.Series], options: Options
) -> dict[str, Field]:
    """The fields with a decimal mark and a date order for cells such as 1,234 and 01/02/2024."""
    fields = dict(fields)
    for kind, option, find_clue, without_clue in (
        ("number", "decimal", spelling.decimal_clue, _usual_decimal),
        ("date", "dayfirst", moments.dayfirst_clue, _refuse_two_way_days),
    ):
        names = [n for n in fields if fields[n].kind == kind and columns[n].dtype.kind in "OSU"]
        texts = {name: spelling.written(columns[name]) for name in names}
        own = {name: find_clue(texts[name]) for name in names}
        learnt = {name: getattr(fields[name], option) for name in names}
        # A column that is written as it was in training says nothing new about the others.
        new_clues = {own[name] for name in names if own[name] != learnt[name]} - {None}
        of_others = new_clues.pop() if len(new_clues) == 1 else None
        for name in names:
            surest_first = own[name], getattr(options, option), of_others, learnt[name]
            choice: Any = next((clue for clue in surest_first if clue is not None), None)
            if choice is None:
                choice = without_clue(name, texts[name], options)
            fields[name] = replace(fields[name], **{option: choice})
    return fields


def _usual_decimal(name: str, text: Any, options: Options) -> str | None:
    """With no clue, a point is a decimal point. Between semicolons it may not be."""
    if options.separator == "," or not len(doubtful := spelling.matching(text, EITHER_MARK)):
        return None
    cell = doubtful[0].as_py()
    mark, other = (",", ".") if "," in cell else (".", ",")
    if mark == "." and options.separator != ";":
        return None
    # Beside many such as 950, the cell 1,200 is a larger whole number and not a small fraction.
    if len(spelling.matching(text, r"^\D*\d{3}\D*$")) >= 10:
        return other
    problem = f"In column {name!r}, the {mark!r} of {cell!r} may mark decimals or thousands."
    raise OptionError(problem, "decimal", "Pass decimal='.' or decimal=','.")


def _refuse_two_way_days(name: str, text: Any, _: Options) -> None:
    for first, second, cell in moments.two_way_days(text):
        if first != second and max(first, second) <= 12:
            problem = f"In column {name!r}, {cell!r} may start with the day or the month."
            raise OptionError(problem, "dayfirst", "Pass dayfirst=True or dayfirst=False.")


def _by_position(
    frame: pd.DataFrame, names: list[str], needed: Sequence[str], target: str
) -> pd.DataFrame:
    """Without a header, the columns must be all of the table's, or those less the target."""
    layouts = {
        len(needed): [name for name in names if name in needed],
        len(names) - 1: [name for name in names if name != target],
        len(names): names,
    }
    # In a few rows an empty last column may be blanks. In more, it is a stray separator.
    has_stray = len(frame) > 5 and frame.iloc[:, -1].isna().all()
    if (has_stray or frame.shape[1] not in layouts) and without_empty(frame).shape[1] in layouts:
        frame = without_empty(frame)
    if frame.shape[1] not in layouts:
        raise ValueError(
            f"The rows have no header and {frame.shape[1]} columns, where {len(names)} are "
            f"expected, or {len(names) - 1} without {target!r}."
        )
    return frame.set_axis(layouts[frame.shape[1]], axis=1)


def read_first(source: Any, options: Options, expected: Sequence[str] = ()) -> Cells:
    """The cells of a table that follows no other."""
    cells = read_cells(source, options, expected)
    if cells.options.header is False:
        frame = without_empty(cells.frame)
        return replace(cells, frame=frame.set_axis(cells.frame.columns[: frame.shape[1]], axis=1))
    return cells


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
    """Read a text table, a workbook, Parquet or ARFF, from a path, bytes or an open file.

    What was guessed or passed over is told in `frame.attrs["notes"]`. To overrule a guess:

    - separator: the character between cells; " " is any run of spaces, and "  " two or more.
    - header: whether a row names the columns. If none does they are "column 0", "column 1", ...
    - skip: how many lines at the top to pass over.
    - sheet: a sheet's name or position; by default the largest visible one.
    - encoding: such as "cp1250", if letters come out wrong.
    - decimal: "." or ",", for numbers such as 1,234 that make sense with either.
    - dayfirst: whether 01/02/2024 is in February.
    - missing: every spelling of a missing cell, such as ["?", -999]. Empty cells always are.
    - text: the columns to keep as they are written.
    - match_case: keep apart labels that differ only in letter case.
    """
    options = Options(
        separator, header, skip, sheet, encoding, decimal, dayfirst, missing, text, match_case
    )
    cells = read_first(source, options)
    kinds = {find_column("text", name, list(cells.frame)): "text" for name in options.text}
    _, frame, notes = Schema.learn(cells, kinds)
    frame.attrs["notes"] = [*cells.notes, *cells.losses, *(n for c in notes.values() for n in c)]
    return frame
