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

Values = dict[Any, list[Any]]  # the distinct cells of some columns
TWO_WAY_NUMBER = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")
# Leading zeros and digits beyond a float's precision mark a code, such as a postcode.
CODE = re.compile(r"0\d{3,}|\d{16,}")


def interpret(frame: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, Options]:
    """Give each column its type. Also return the conventions that the table turned out to have."""
    given = options.missing is not None and {"", *map(cells.key, options.missing)}
    loose = {
        name: cells.distinct(column)[1]
        for name, column in frame.items()
        if name not in options.text and column.dtype.kind in "OSU" and column.dtype != "category"
    }

    def holding(fits: Callable[[Any], bool]) -> Values:
        return {
            name: values
            for name, values in loose.items()
            if all(fits(value) or cells.key(value) in (given or cells.MISSING) for value in values)
            and any(map(fits, values))
        }

    numeric, dated = holding(_is_quantity), holding(cells.is_date)
    nearly = {n: v for n, v in loose.items() if np.mean([*map(_is_quantity, v[:12])]) > 0.7}
    options = _settled(options, nearly | numeric, dated)
    typed: dict[Any, Any] = {}
    for name, column in frame.items():
        if given and name not in options.text:
            codes, values = cells.distinct(column)
            column = column.mask(np.array([cells.key(value) in given for value in values])[codes])
        if name in numeric:
            typed[name] = whole_if_possible(cells.numbers(column, options.decimal))
        elif name in dated or column.dtype.kind == "M":
            typed[name] = checked_dates(column, options.dayfirst)
            unread = cells.distinct(column[np.isnat(typed[name])])[1]
            if any(map(cells.is_date, unread)):  # they only looked like dates
                del typed[name]
        elif name not in loose:
            typed[name] = column.dt.total_seconds() if column.dtype.kind == "m" else column
    # A table that writes "None" for a missing number means the same by it among labels.
    # One that leaves its missing cells empty does not mean that by "NA".
    leaves_empty = any("" in values[:-1] and len(values) > 2 for values in loose.values())
    blanks = cells.BLANKS | (set() if leaves_empty else {"na"})
    for name in numeric:
        blanks |= {*map(cells.key, cells.distinct(frame[name][np.isnan(typed[name])])[1])}
    for name in loose.keys() - typed.keys():
        missing = given or blanks - ({"na"} if _has_label_na(loose[name]) else set())
        typed[name] = _labels(frame[name], missing, options.match_case)
    return pd.DataFrame({name: typed[name] for name in frame}, frame.index, copy=False), options


def _settled(options: Options, numeric: Values, dated: Values) -> Options:
    """What was asked for, else what the columns agree on, else what an earlier table had."""
    earlier = options.earlier or Options()
    decimal = options.decimal or _agreed(numeric, cells.decimal_clue)
    if options.separator in (None, earlier.separator):
        decimal = decimal or earlier.decimal
    orders = (options.dayfirst, _agreed(dated, cells.dayfirst_clue), earlier.dayfirst)
    return replace(
        options,
        decimal=decimal or _guess_decimal(numeric, options.separator),
        dayfirst=next((order for order in orders if order is not None), None),
    )


def _is_quantity(value: Any) -> bool:
    if isinstance(value, str) and value[:1].isdigit() and CODE.fullmatch(value):
        return False
    return not isinstance(value, bool) and not math.isnan(cells.number(value))


def _agreed(columns: Values, clue: Callable[[list[Any]], Any]) -> Any:
    clues = set(map(clue, columns.values())) - {None}
    return clues.pop() if len(clues) == 1 else None


def _guess_decimal(columns: Values, separator: str | None) -> str | None:
    """The decimal mark of a table whose numbers, like 1,234, all make sense with either."""
    doubt = None
    for name, values in columns.items():
        texts = [value for value in values if isinstance(value, str)]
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


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    is_whole = np.all(np.abs(values) < 2**53) and np.all(values == np.trunc(values))
    return values.astype(np.int64) if is_whole else values


def checked_dates(column: pd.Series, dayfirst: bool | None) -> np.ndarray:
    """The column's dates, unless the order of day and month matters and nothing tells it."""
    moments = cells.dates(column, dayfirst)
    values = [] if dayfirst is not None or column.dtype.kind == "M" else cells.distinct(column)[1]
    if (
        any(map(cells.DAY_AND_MONTH.match, map(str, values)))
        and cells.dayfirst_clue(values) is None
    ):
        differ = (moments != cells.dates(column, True)) & ~np.isnat(moments)
        if differ.any():
            raise ValueError(
                f"In column {column.name!r}, {column[differ].iloc[0]!r} may start with the day or "
                "the month. Pass dayfirst=True or dayfirst=False."
            )
    return moments


def _has_label_na(values: list[Any]) -> bool:
    """NA is a label among codes such as EU and APAC, and Na among elements."""
    texts = {str(value).strip() for value in values} - {"NA", "NO", "OK"}
    return any(
        re.fullmatch(r"Na|[A-Z]{2}|EMEA|APAC|LATAM|EUR|EUW|ASIA|Europe|Asia", t) for t in texts
    )


def _labels(column: pd.Series, missing: set[str], match_case: bool) -> Any:
    """The column as tidy text, or as truth values if that is all it holds."""
    codes, values = cells.distinct(column)
    texts = [*map(cells.as_text, values)]
    spellings = cells.commonest(codes, texts, missing, match_case)
    found = {texts[code].lower() for code in spellings if code >= 0}
    if not found:
        return np.full(len(column), np.nan)
    if found <= {"true", "false"}:
        truths = pd.array([text.lower() == "true" for text in texts], "boolean")
        truths = truths.take(spellings[codes], allow_fill=True)
        return truths if truths.isna().any() else truths.to_numpy(bool)
    return pd.array(texts, "str").take(spellings[codes], allow_fill=True)
