"""Decide what each column of cells holds: numbers, dates, truth values or labels."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.options import Options

TWO_WAY_NUMBER = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
# Leading zeros and digits beyond a float's precision mark a code, such as a postcode.
CODE = re.compile(r"0\d{3,}|\d{16,}")


def interpret(
    frame: pd.DataFrame, options: Options, separator: str = "", usual: Options | None = None
) -> tuple[pd.DataFrame, Options]:
    """Give each column its type. Also return the options with the conventions found filled in.

    `usual` holds the conventions of a table read before, for where this one gives no clue.
    """
    given = None if options.missing is None else {"", *map(cells.key, options.missing)}
    absent = cells.MISSING if given is None else given
    loose = {
        name: cells.distinct(column)[1]
        for name, column in frame.items()
        if name not in options.text and column.dtype.kind in "OSU" and column.dtype != "category"
    }

    def holding(fits: Callable[[Any], bool]) -> dict[Any, list[Any]]:
        return {
            name: values
            for name, values in loose.items()
            if all(fits(value) or cells.key(value) in absent for value in values)
        }

    numeric, dated = holding(_is_quantity), holding(cells.is_date)
    mostly_numeric = {
        name: values
        for name, values in loose.items()
        if name in numeric or np.isfinite([cells.number(v) for v in values[:30]]).mean() > 0.7
    }
    if options.decimal is None:
        decimal = _agreed(mostly_numeric, cells.decimal_clue) or (usual and usual.decimal)
        options = replace(options, decimal=decimal or _guess_decimal(mostly_numeric, separator))
    if options.dayfirst is None:
        dayfirst = _agreed(dated, cells.dayfirst_clue)
        options = replace(
            options, dayfirst=usual.dayfirst if usual and dayfirst is None else dayfirst
        )
    # A table that writes "None" for a missing number means the same by it among labels.
    blanks = cells.BLANKS | {
        cells.key(value)
        for values in numeric.values()
        if any(map(_is_quantity, values))
        for value in values
        if not _is_quantity(value)
    }
    typed = {}
    for name, column in frame.items():
        if given and name not in options.text and (name not in loose or name in numeric):
            codes, values = cells.distinct(column)
            column = column.mask(np.array([cells.key(value) in given for value in values])[codes])
        if name not in loose:
            typed[name] = _plain(column)
            continue
        labelled = _has_label_na(loose[name])
        missing = given or (blanks - {"na"} if labelled else blanks | {"na"})
        typed[name] = _typed(column, loose[name], name in numeric, name in dated, options)
        if typed[name] is None:
            typed[name] = labels(column, missing, options.match_case)
    return pd.DataFrame(typed, frame.index, copy=False), options


def _is_quantity(value: Any) -> bool:
    if isinstance(value, str) and value[:1].isdigit() and CODE.fullmatch(value):
        return False
    return not isinstance(value, bool) and not math.isnan(cells.number(value))


def _agreed(columns: dict[Any, list[Any]], clue: Callable[[list[Any]], Any]) -> Any:
    clues = set(map(clue, columns.values())) - {None}
    return clues.pop() if len(clues) == 1 else None


def _guess_decimal(columns: dict[Any, list[Any]], separator: str) -> str | None:
    """The decimal mark of a table whose numbers, like 1,234, all make sense with either."""
    doubt = None
    for name, values in columns.items():
        texts = [value.strip() for value in values if isinstance(value, str)]
        found = next(filter(None, map(TWO_WAY_NUMBER.fullmatch, texts)), None)
        if not found or cells.decimal_clue(texts):
            continue
        if separator == ",":
            return "."
        # Beside 950, the cell 1.200 is a larger whole number, and not a far smaller fraction.
        if any(re.fullmatch(r"\D*\d{3}\D*", text) for text in texts):
            return ".,".replace(found[1], "")
        if found[1] == "," or separator == ";":
            doubt = f"In column {name!r}, the {found[1]!r} of {found[0]!r}"
    if doubt:
        raise ValueError(
            f"{doubt} may mark decimals or thousands. Pass decimal='.' or decimal=','."
        )
    return None


def _typed(
    column: pd.Series, values: list[Any], numeric: bool, dated: bool, options: Options
) -> Any:
    """The column as numbers, dates or truth values, or None if it holds labels."""
    if numeric and (
        any(map(_is_quantity, values)) or {*map(cells.key, values)} <= {*cells.BLANKS, "na"}
    ):
        return whole_if_possible(cells.numbers(column, options.decimal))
    if dated and any(map(cells.is_date, values)):
        moments = checked_dates(column, options.dayfirst)
        unread = cells.distinct(column[np.isnat(moments)])[1]
        return None if any(map(cells.is_date, unread)) else moments
    truths = [cells.clean(value).lower() for value in values[:20]]
    if {*truths} - cells.BLANKS - {"na"} <= {"true", "false"} and len(values) < 20:
        meanings = pd.array([{"true": True, "false": False}.get(t) for t in truths], "boolean")
        truth = meanings[cells.distinct(column)[0]]
        return truth if truth.isna().any() else truth.to_numpy(bool)
    return None


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    is_whole = np.all(np.abs(values) < 2**53) and np.all(values == np.trunc(values))
    return values.astype(np.int64) if is_whole else values


def checked_dates(column: pd.Series, dayfirst: bool | None) -> np.ndarray:
    """The column's dates, unless the order of day and month matters and nothing tells it."""
    if dayfirst is None and column.dtype.kind != "M":
        values = cells.distinct(column)[1]
        found = filter(None, (cells.DAY_AND_MONTH.fullmatch(str(v).strip()) for v in values))
        doubt = next(
            (m[0] for m in found if int(m[1]) != int(m[3]) and max(int(m[1]), int(m[3])) < 13), None
        )
        if doubt and cells.dayfirst_clue(values) is None:
            raise ValueError(
                f"In column {column.name!r}, {doubt!r} may start with the day or the month. "
                "Pass dayfirst=True or dayfirst=False."
            )
    return cells.dates(column, dayfirst)


def _has_label_na(values: list[Any]) -> bool:
    """NA is a label among codes such as EU and APAC, and Na among elements."""
    texts = {str(value).strip() for value in values} - {"NA", "NO", "OK"}
    return any(
        re.fullmatch(r"Na|[A-Z]{2}|EMEA|APAC|LATAM|EUR|EUW|ASIA|Europe|Asia", t) for t in texts
    )


def labels(column: pd.Series, missing: set[str], match_case: bool) -> pd.Series:
    codes, values = cells.distinct(column)
    texts = [cells.key(v) if isinstance(v, float) else cells.clean(v) for v in values]
    cleaned = pd.Series(pd.array(texts, "str").take(codes), column.index)
    return cells.unify(cleaned, missing, match_case)


def _plain(column: pd.Series) -> pd.Series:
    """Durations become seconds, and moments lose their time zone."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    return pd.Series(cells.dates(column), column.index) if column.dtype.kind == "M" else column
