"""What cells mean: the many spellings of a number, a date, a label and a missing value."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

# No category is called any of these ...
BLANKS = {"", "?", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#na", "#nv"}
BLANKS |= {"#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"}
# ... but these are surely missing only among numbers and dates.
MISSING = BLANKS | {"na", "none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", ".."}


def key(value: object) -> str:
    """The form in which names and labels are compared: ' Yes' is 'yes', and 7.0 is '07'."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()
    if number := re.fullmatch(r"(-?)(\d+)(?:\.(\d*))?", text):
        sign, whole, fraction = number.groups("")
        return f"{sign}{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")
    return {"true": "1", "false": "0"}.get(text, text).removesuffix(" 00:00:00")


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the distinct values, and those values. The last is a blank."""
    codes, values = pd.factorize(column)
    return codes, [*values.tolist(), ""]
