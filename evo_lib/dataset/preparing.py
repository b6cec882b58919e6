"""Put the target and the other columns in their final form, and say what was left out."""

import re
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import cells
from evo_lib.dataset.columns import whole_if_possible
from evo_lib.dataset.matching import class_positions, convert, positions, read_like
from evo_lib.dataset.options import Options
from evo_lib.dataset.reading import with_columns
from evo_lib.dataset.roles import MOST_CLASSES, guess_task, mostly

FEWEST_ROWS = 8
YES = re.compile(r"yes|y|t|pos|positive|present|ja|oui|s[ií]|\+")
NO = re.compile(r"(no|not|non)([ _-].*)?|n|none|neg|negative|absent|nein|-")


class Preparer:
    """The steps of `load` that change cells or drop rows. Each adds to `notes` what it did."""

    def __init__(self, target: str, options: Options, notes: list[str]) -> None:
        self.target, self.options, self.notes = target, options, notes
        self.stray: dict[str, list[str]] = {}

    def _keep(
        self, rows: pd.DataFrame, known: Any, what: str, fewest: int = FEWEST_ROWS
    ) -> pd.DataFrame:
        if known.sum() < fewest:
            raise ValueError(f"Only {known.sum()} rows have {what}; at least {fewest} must.")
        if not known.all():
            self.notes.append(
                f"Left out {np.sum(~known):,} of {len(rows):,} rows for want of {what}."
            )
        return rows if known.all() else rows[known]

    def with_target(
        self, rows: pd.DataFrame, task: str | None, written: pd.Series, is_frame: bool
    ) -> tuple[pd.DataFrame, str]:
        """The rows that have a target, and the task. `written` is the target in the source."""
        own = written if is_frame else None
        column = rows[self.target].mask(rows[self.target].isin([np.inf, -np.inf, ""]))
        if column.dtype.kind == "M":
            raise ValueError(
                f"The target {self.target!r} holds dates. Turn them into numbers or classes."
            )
        task = task or guess_task(column)
        if task == "regression":
            column, own = pd.Series(convert(column, "number", self.options)[0]), None
        known, what = column.notna().to_numpy(), "number" if task == "regression" else "label"
        rows = self._keep(rows, known, f"a {what} in {self.target!r}")
        # A DataFrame's labels must come back just as they are, to be compared with it.
        column = (column if own is None else own)[known]
        if own is None and column.dtype.kind in "bf":
            values = column.to_numpy()
            column = pd.Series(whole_if_possible(values) if column.dtype.kind == "f" else values)
        if task != "regression":
            codes, labels = cells.distinct(column)
            spellings = cells.commonest(codes, labels, {""}, self.options.match_case)
            examples = column.iloc[np.unique(codes, return_index=True)[1]]
            column = examples.iloc[spellings[codes]]
            self._note_merged(written[known], column)
            if not all(isinstance(label, str | int | float) for label in examples.tolist()):
                column = column.map(str).astype(str)  # what a model's file can hold
        if column.nunique() < 2:
            raise ValueError(f"The target {self.target!r} has only one value: nothing to predict.")
        return with_columns(rows, {self.target: column}), task

    def _note_merged(self, written: pd.Series, column: pd.Series) -> None:
        before, after = ({*map(cells.clean, cells.distinct(c)[1])} for c in (written, column))
        kept = {label.casefold(): label for label in after}
        lost = [label for label in sorted(before - after) if label.casefold() in kept]
        if merged := ", ".join(f"{label!r} as {kept[label.casefold()]!r}" for label in lost[:10]):
            self.notes.append(f"Read the label {merged}. To keep them apart, pass match_case=True.")

    def with_time(self, rows: pd.DataFrame, time: str) -> pd.DataFrame:
        role = "date" if rows[time].dtype.kind == "M" else mostly(rows[time]) or "number"
        values, unread = convert(rows[time], role, self.options)
        what = f"a date or number in time={time!r}"
        if unread:
            what += f" (written like 2010-01-31, 2010-01 or 1990.25, and not like {unread[0]!r})"
        return self._keep(with_columns(rows, {time: values}), pd.notna(values), what)

    def classes(self, rows: pd.DataFrame, task: str) -> tuple[Any, ...]:
        if task == "regression":
            return ()
        labels = cells.distinct(rows[self.target])[1][:-1]
        suits = (task == "binary") == (len(labels) == 2)
        if not suits or len(labels) > min(MOST_CLASSES, len(rows) / 2):
            raise ValueError(
                f"The target {self.target!r} has {len(labels):,} different values in {len(rows):,} "
                f"rows, which does not suit task={task!r}: binary takes 2, and multiclass 3 to "
                f"{MOST_CLASSES} that recur. Choose another target or task."
            )
        labels.sort(key=lambda label: (cells.key(label), str(label)))
        return tuple(sorted(labels, key=lambda label: np.nan_to_num(cells.number(label))))

    def positive_last(
        self, classes: tuple[Any, ...], train: pd.Series, positive: Any
    ) -> tuple[Any, ...]:
        """Put last the class that was asked for, or that means yes, or that is clearly rarer."""
        if positive is not None:
            if len(classes) != 2:
                raise ValueError("positive must be left out, unless the target has two classes.")
            place = positions(pd.Series([str(positive)]), classes, self.options)[0]
            if place < 0:
                raise ValueError(checks.refusal("positive", f"one of {list(classes)}", positive))
            return classes if place else classes[::-1]
        keys = [cells.key(label) for label in classes]
        if len(keys) != 2 or not np.isnan([*map(cells.number, keys)]).any():
            return classes
        first, second = (bool(YES.fullmatch(key)) - bool(NO.fullmatch(key)) for key in keys)
        is_first = first > second if first != second else train.eq(classes[0]).mean() < 0.4
        return classes[::-1] if is_first else classes

    def own_test(
        self, source: Any, train: pd.DataFrame, roles: dict[str, str], classes: tuple[Any, ...]
    ) -> pd.DataFrame:
        """The user's own test rows, spelt as the training rows are."""
        target, names = self.target, list(train.columns)
        needed = roles | {target: "category" if classes else "number"}
        notes: list[str] = []
        test = read_like(source, names, target, needed, self.options, "test", notes)
        self.notes += [f"In the test table: {note}" for note in notes if ": line " in note]
        test = test.reindex(columns=names)
        for name in [name for name, role in roles.items() if role == "category"]:
            levels = cells.distinct(train[name])[1][:-1]
            found = positions(test[name], levels, self.options)
            spelt = np.array([*levels, None, None], object)[found]
            test[name] = pd.Series(np.where(found == -1, test[name], spelt)).infer_objects().array
        if classes:
            found = class_positions(test[target], classes, self.options)
            test[target] = pd.Series(classes, dtype=train[target].dtype).array.take(found.clip(0))
        else:
            test[target] = convert(test[target], "number", self.options)[0]
        known = found >= 0 if classes else test[target].notna().to_numpy()
        return self._keep(test, known, f"a target in the test table's {target!r}", 1)

    def conform(self, rows: pd.DataFrame, roles: dict[str, str], part: str) -> pd.DataFrame:
        """Make the columns of numbers and of dates hold nothing else."""
        changed = {}
        for name, role in roles.items():
            column = rows[name]
            if role == "category" or column.dtype.kind in ("M" if role == "date" else "biu"):
                continue
            values, words = convert(column, role, self.options)
            if column.dtype == values.dtype and not np.isinf(column.to_numpy()).any():
                continue
            lost = column[pd.isna(values) & column.notna().to_numpy()]
            if words and len(lost) > column.count() / 2:
                raise ValueError(
                    f"Column {name!r} should hold {role}s, but its {part} rows hold {words[0]!r}."
                )
            if len(lost):
                self.stray[name] = self.stray.get(name, []) + [cells.key(word) for word in words]
                self.notes.append(
                    f"In {name!r}, cells such as {str(lost.iloc[0])!r} are no usable {role} and "
                    f"count as missing ({len(lost):,} in the {part} rows)."
                )
            changed[name] = values
        return with_columns(rows, changed)
