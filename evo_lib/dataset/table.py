"""A table that is ready to learn from: roles for its columns, and test rows set aside."""

import hashlib
from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

from evo_lib import checks
from evo_lib.dataset.reading.schema import Schema
from evo_lib.dataset.splits import Split, Splitter, digest_rows
from evo_lib.text import as_written

FEWEST_ROWS = 8
MOST_SHOWN = 60  # columns


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Training and test rows in readable values. Make one with `load`, and show it to check it.

    `train` and `test` are DataFrames. `task` is "binary", "multiclass" or "regression", and
    `classes` are the target's labels; of two, the second is the positive one. `roles` says how
    each other column is used, `reasons` why, and `notes` what else was noticed. `cautions` are
    those notes that belong beside every score. Splits go by the column `group` or `time`, if any.
    """

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    task: str
    classes: tuple[Any, ...]
    roles: dict[str, str]
    schema: Schema
    reasons: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None

    @property
    def features(self) -> list[str]:
        """The columns that a model learns from."""
        return [name for name, role in self.roles.items() if role != "ignored"]

    @property
    def fingerprint(self) -> str:
        """A hash of the training rows as they are now, and of how they are used."""
        return self._hash(self.train)

    @property
    def test_fingerprint(self) -> str:
        """The same for the test rows."""
        return self._hash(self.test)

    def _hash(self, rows: pd.DataFrame) -> str:
        used = [self.target, *self.features, *filter(None, (self.group, self.time))]
        use = ascii([used, [self.roles[name] for name in self.features], self.task, not self.time])
        if self.task == "binary" and str(self.classes[0]) > str(self.classes[1]):
            use += "the other class is positive"
        return hashlib.sha256(use.encode() + digest_rows(rows, used).tobytes()).hexdigest()[:16]

    @property
    def splitter(self) -> Splitter:
        return Splitter.of(self.train, self.features, self.target, self.task, self.group, self.time)

    def folds(self, count: int = 5, seed: int = 0) -> list[Split]:
        """Pairs of positions in `train`: rows to fit and rows to validate on.

        One fold holds out a fifth. With `time`, each fold fits on the past of its validation rows.
        """
        count, seed = checks.whole("folds", count, 1, len(self.train)), checks.whole("seed", seed)
        if count == 1:
            return [self.splitter.hold_out(0.2, seed)]
        return self.splitter.folds(count, seed)

    def __repr__(self) -> str:
        task = f"binary, positive class {self.classes[1]!r}" if self.task == "binary" else self.task
        return (
            f"{self.name}: predict {self.target!r} ({task}) from {len(self.features):,} of "
            f"{len(self.roles):,} columns, with {len(self.train):,} training and "
            f"{len(self.test):,} test rows."
        )

    def _repr_html_(self) -> str:
        """Sets no colours, so that it takes those of the light or the dark theme."""
        rows = []
        for name in [self.target, *self.roles][:MOST_SHOWN]:
            role, column = self.roles.get(name, "<b>target</b>"), self.train[name]
            reason = f"&nbsp;({escape(self.reasons[name])})" if name in self.reasons else ""
            values = _values(column, as_shares=name == self.target and bool(self.classes))
            cells = _text(name), role + reason, f"{column.isna().sum():,}", values
            rows.append(_row(cells, "td", opacity=0.65 if role == "ignored" else 1))
        if (rest := len(self.roles) + 1 - MOST_SHOWN) > 0:
            rows.append(_row((f"and {rest:,} more", "see <code>.roles</code>", "", ""), "td"))
        head = _row(("column", "role", "missing", "values in the training rows"), "th")
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return as_written(
            f'<p>{escape(repr(self))}</p><table style="margin-left: 0; table-layout: auto">'
            f"<thead>{head}</thead><tbody>{''.join(rows)}</tbody></table><ul>{notes}</ul>"
            '<p style="opacity: 0.65">To correct a guess, pass <code>roles=</code>, '
            "<code>task=</code> or a reading option to <code>load</code>.</p>"
        )


def with_values(
    rows: pd.DataFrame, name: str, notes: list[str], fewest: int = FEWEST_ROWS
) -> pd.DataFrame:
    """The rows that have a value in the column `name`. The others get a note."""
    count = rows[name].count()
    if count < fewest:
        raise ValueError(f"Only {count} rows have a value in {name!r}; at least {fewest} must.")
    if count == len(rows):
        return rows
    notes.append(f"Left out {len(rows) - count:,} of {len(rows):,} rows with no value in {name!r}.")
    return rows[rows[name].notna().to_numpy()].copy()


def _row(cells: tuple[str, ...], tag: str, opacity: float = 1) -> str:
    style = f"text-align: left; opacity: {opacity}"
    return f"<tr>{''.join(f'<{tag} style={style!r}>{cell}</{tag}>' for cell in cells)}</tr>"


def _text(value: Any) -> str:
    text = f"{value:,.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
    return escape(text if len(text) <= 60 else text[:59] + "…")


def _values(column: pd.Series, as_shares: bool) -> str:
    known = column.dropna()
    if len(known) and known.dtype.kind in "iufmM" and not as_shares:
        return f"{_text(known.min())} to {_text(known.max())}"
    shares = known.astype(str).value_counts(normalize=True)
    shown = [f"{_text(label)} ({share:.0%})" for label, share in shares.iloc[:4].items()]
    return ", ".join(shown) + (f" and {len(shares) - 4:,} more" if len(shares) > 4 else "")
