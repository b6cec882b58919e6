"""How a Dataset shows itself in a notebook."""

from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from evo_lib.dataset.table import Dataset

MOST_SHOWN = 60


def _text(value: Any) -> str:
    text = f"{value:,.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
    return escape(text if len(text) <= 60 else text[:59] + "…")


def _values(column: pd.Series, shares: bool) -> str:
    known = column.dropna()
    if len(known) and known.dtype.kind in "iufM" and not shares:
        return f"{_text(known.min())} to {_text(known.max())}"
    counts = known.astype(str).value_counts(normalize=True)
    shown = [
        f"{_text(label)} ({share:.0%})"
        for label, share in counts.iloc[: 10 if shares else 3].items()
    ]
    rest = len(counts) - len(shown)
    return ", ".join(shown) + f" and {rest:,} more" * (rest > 0)


def _row(*contents: str, tag: str = "td", dimmed: bool = False) -> str:
    style = "text-align: left" + "; opacity: 0.65" * dimmed
    return f"<tr>{''.join(f'<{tag} style={style!r}>{part}</{tag}>' for part in contents)}</tr>"


def summary_html(data: "Dataset") -> str:
    """Sets no colours, so that it takes those of the light or the dark theme."""
    rows = []
    for name in [data.target, *data.roles][:MOST_SHOWN]:
        role = data.roles.get(name, "<b>target</b>")
        reason = f" ({escape(data.reasons[name])})" if name in data.reasons else ""
        missing = f"{data.train[name].isna().sum():,}"
        values = _values(data.train[name], name == data.target and bool(data.classes))
        rows.append(
            _row(
                _text(name),
                (role + reason).replace(" ", "&nbsp;", 2),
                missing,
                values,
                dimmed=role == "ignored",
            )
        )
    if (rest := len(data.roles) + 1 - MOST_SHOWN) > 0:
        rows.append(_row(f"and {rest:,} more", "see <code>.roles</code>", "", ""))
    head = _row("column", "role", "missing", "values in the training rows", tag="th")
    notes = "".join(f"<li>{escape(note)}</li>" for note in data.notes)
    # The two classes keep MathJax from typesetting dollar signs in the user's text.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(data))}</p>'
        f'<table style="margin-left: 0; table-layout: auto"><thead>{head}</thead>'
        f"<tbody>{''.join(rows)}</tbody></table><ul>{notes}</ul>"
        '<p style="opacity: 0.65">To correct a guess, pass <code>roles=</code>, <code>task=</code> '
        "or a reading option to <code>load</code>.</p></div>"
    )
