"""Tables for a paper."""

import math
from numbers import Real
from typing import Any

import pandas as pd

from evo_lib import checks
from evo_lib.text import format_number

# pandas' own escaping leaves out the last seven, which LaTeX misprints or stops at.
ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "[": "{[}", "*": "{*}", "\n": " "}
)


def to_latex(table: pd.DataFrame) -> str:
    """A table such as `result.summary()` as a LaTeX tabular, for the `booktabs` package."""
    checks.instance("table", table, pd.DataFrame, "a DataFrame, such as result.summary()")
    if table.index.name or table.index.dtype.kind != "i":  # the rows have names
        names = [name or "" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    sides = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    header = [str(name).replace("_", " ") for name in table.columns]
    rows = [header, *table.itertuples(index=False)]
    head, *body = (" & ".join(map(_cell, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cell(value: Any) -> str:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value).translate(ESCAPES)
    if not math.isfinite(value):
        return "--"
    digits, _, power = format_number(float(value)).replace(",", "{,}").partition("e")
    return rf"${digits} \times 10^{{{int(power)}}}$" if power else f"${digits}$"
