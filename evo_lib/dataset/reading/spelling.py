"""The spellings of a number, a label and a missing value."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow

# No label is called any of these ...
BLANKS = {"", "?", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#na", "#nv"}
BLANKS |= {"#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"}
# ... but these are surely missing only among numbers and dates.
MISSING = BLANKS | {"na", "none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", ".."}
MISSING |= {"inf", "-inf"}

NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[-+(]?)(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}}|,\d\d(?=,))+)"
        rf"(?:[{mark}](?P<rest>\d*))?(?P<power>[eE][-+]?\d+)? ?(?P<percent>%?)(?P<end>[-)]?)"
    )
    for mark, other in (".,", ",.")
}
CURRENCY = re.compile(r" ?[$€£¥₹] ?")
EITHER_MARK = r"^[^\d$£.,]*[1-9]\d{0,2}[.,]\d{3}\D*$"  # 1,234 is about one, or about a thousand


def clean(cell: Any) -> str:
    """The text of a cell without stray spaces. A workbook's 7.0 is 7."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())


def key(cell: Any) -> str:
    """The form in which labels are compared: ' Yes.' is 'yes', and '7.0' is '7'."""
    text = unicodedata.normalize("NFKC", clean(cell)).casefold()
    return text.removesuffix(".0").rstrip(".") or text


def name_key(name: Any) -> str:
    """The form in which names are compared: 'Start Day' is 'start_day', and 'column 3' is 3."""
    return re.sub(r"^column (?=\d+$)|[ _]", "", key(name))


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the distinct values, and those values. The last is a blank."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # cells that hold lists or dicts
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    codes[codes < 0] = len(values)
    return codes, [*values.to_numpy(object), ""]


def each(column: pd.Series, function: Callable[[Any], Any], dtype: Any = None) -> np.ndarray:
    """`function` of every cell, worked out once for each distinct value."""
    codes, values = distinct(column)
    return np.array([function(value) for value in values], dtype)[codes]


def as_text(column: pd.Series) -> pa.Array:
    """A column as Arrow's text, which can be searched and converted without a loop in Python."""
    if pd.api.types.infer_dtype(column) == "string":
        return pa.array(column.array, from_pandas=True)
    return pa.array(each(column, clean, object), pa.string(), mask=column.isna().to_numpy())


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """The distinct cells that match."""
    cells = text.unique()
    return cells.filter(arrow.match_substring_regex(cells, pattern))


def _spelt(text: str, decimal: str) -> float:
    """The value of a number such as `1,234.5`, `12 %` or `($40)`, if it has this decimal mark."""
    text = unicodedata.normalize("NFKC", text).strip("\0\t\n ").replace("−", "-")
    found = NUMBER[decimal].fullmatch(CURRENCY.sub("", text, count=1))
    if not found or found["sign"] + found["end"] not in ("", "+", "-", "()"):
        return math.nan
    whole = re.sub(r"\D", "", found["whole"])
    value = float(f"0{whole}.{found['rest'] or 0}{found['power'] or ''}")
    is_negative = found["end"] or found["sign"] == "-"
    return (-value if is_negative else value) / (100 if found["percent"] else 1)


def number(cell: Any, decimal: str = ".") -> float:
    """A cell's number, or NaN. The decimal mark matters only where both would make sense."""
    try:
        if not isinstance(cell, str):
            return float(cell) if isinstance(cell, float | Real | Decimal) else math.nan
        if decimal == "." and "_" not in cell:
            return float(cell)
    except OverflowError:
        return math.inf
    except ValueError:
        pass
    value = _spelt(cell, decimal)
    return _spelt(cell, "," if decimal == "." else ".") if math.isnan(value) else value


def numbers(column: pd.Series, decimal: str = ".") -> np.ndarray:
    """A column as floats, with NaN for whatever is no number."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if pd.api.types.infer_dtype(column) != "string":
        return each(column, lambda cell: number(cell, decimal))
    text = as_text(column)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return np.asarray(text.cast(pa.float64()))
    is_plain = arrow.match_substring_regex(text, rf"^-?\d+([{decimal}]\d*)?$")
    blanks = pa.nulls(len(text), text.type)  # given one None, pyarrow 18 garbles a sliced array
    plain = arrow.replace_substring(arrow.if_else(is_plain, text, blanks), ",", ".")
    values = np.array(plain.cast(pa.float64()))
    rest = np.isnan(values)
    values[rest] = each(column[rest], lambda cell: number(cell, decimal))
    return values


def written(column: pd.Series) -> pa.Array:
    """Those cells of a column that are text, and not a workbook's numbers or dates."""
    if pd.api.types.infer_dtype(column) == "string":
        return as_text(column)
    return pa.array([cell for cell in distinct(column)[1] if isinstance(cell, str)])


def decimal_clue(text: pa.Array) -> str | None:
    """The decimal mark of the first number that makes sense with only one."""
    for cell in _telling(text):
        marks = [mark for mark in ".," if not math.isnan(_spelt(cell, mark))]
        if len(marks) == 1 or (marks and re.search("[$£]", cell)):
            return marks[0]
    return None


def _telling(text: pa.Array) -> Iterator[str]:
    """Cells with a mark. The first usually tell, which spares searching the whole column."""
    yield from (cell for cell in text[:10].to_pylist() if cell and re.search("[.,]", cell))
    marked = matching(text, r"\d[.,]|[.,]\d")
    is_doubtful = arrow.match_substring_regex(marked, EITHER_MARK)
    yield from marked.filter(arrow.invert(is_doubtful))[:100].to_pylist()
