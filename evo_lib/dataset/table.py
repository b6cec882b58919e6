"""A table that is ready to learn from: roles for its columns, and test rows set aside."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import review
from evo_lib.dataset.columns import interpret
from evo_lib.dataset.options import Options, listed
from evo_lib.dataset.preparing import FEWEST_ROWS, Preparer
from evo_lib.dataset.reading import find_column, name_columns, read_cells
from evo_lib.dataset.roles import ROLES, TASKS, guess_roles, in_use
from evo_lib.dataset.splits import Split, Splitter, digest_rows
from evo_lib.dataset.summary import summary_html

Column = str | int


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Training and test rows in readable values. Make one with `load`, and show it to check it.

    `train` and `test` are DataFrames. `task` is "binary", "multiclass" or "regression", and
    `classes` are the target's labels; of two, the second is the positive one. `roles` says how
    each other column is used, `reasons` why, and `notes` what else was noticed.
    """

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    task: str
    classes: tuple[Any, ...]
    roles: dict[str, str]
    reasons: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    options: Options = field(default_factory=Options)
    stray: dict[str, list[str]] = field(default_factory=dict)  # words found among numbers or dates

    @property
    def features(self) -> list[str]:
        """The columns that a model learns from."""
        return in_use(self.roles)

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
        return summary_html(self)


def load(
    source: Any,
    target: Column,
    *,
    test: Any = None,
    drop: Column | Sequence[Column] = (),
    task: str | None = None,
    positive: Any = None,
    seed: int = 0,
    roles: Mapping[Any, str] | None = None,
    group: Column | None = None,
    time: Column | None = None,
    test_share: float = 0.2,
    name: str | None = None,
    **reading: Any,
) -> Dataset:
    """Read a table, give each column a role and set test rows aside. Show the result to check it.

    - source: a path, a DataFrame, or a file's bytes.
    - target: the column to predict. Columns go by name, or by position counting from 0.
    - test: your own test table. Otherwise `test_share` of the rows are drawn with `seed`, keeping
      classes in proportion and identical rows together.
    - drop: columns to leave out. Row ids, free text and constants are left out anyway.
    - roles: {column: "number", "category", "date" or "ignored"}, to overrule a guess.
    - task: "binary", "multiclass" or "regression", to overrule the guess.
    - positive: of two classes, the one that F1, precision and recall are about. By default it is
      the one that means yes, or the larger number, or else the clearly rarer one.
    - group: a column, such as a patient, whose rows must stay on one side of every split.
    - time: a column that orders the rows, so that every split tests on later ones.
    - name: what to call the table; by default its file's name.
    - reading: any option of `read_table`, such as separator=, header=, decimal= or missing=.
    """
    options, notes = Options.named(**reading), list[str]()
    seed = checks.whole("seed", seed)
    test_share = checks.number("test_share", test_share, 0.01, 0.5)
    task = None if task is None else checks.choice("task", task, TASKS)
    checks.instance("roles", roles, Mapping | None, "a dict from columns to roles")
    checks.instance("name", name, str | None, "a text")
    if group is not None and time is not None:
        raise ValueError("Split by group or by time, not by both.")

    written, options = read_cells(source, options, notes, target=target)
    written = name_columns(written, notes)
    names = list(written.columns)
    if len(names) < 2 or len(written) < FEWEST_ROWS:
        raise ValueError(
            f"A table needs at least {FEWEST_ROWS} rows and 2 columns, and this one has "
            f"{len(written):,} and {len(names)}. {' '.join(notes)}".strip()
        )
    target = find_column("target", target, names)
    group = None if group is None else find_column("group", group, names)
    time = None if time is None else find_column("time", time, names)
    asked = dict(roles or {})
    fixed = {
        find_column("roles", c, names): checks.choice("a role", asked[c], ROLES) for c in asked
    }
    fixed |= {find_column("drop", column, names): "ignored" for column in listed("drop", drop)}
    unread = [n for n, role in fixed.items() if role == "ignored" and n not in (group, time)]
    fixed = {column: "ignored" for column in (group, time) if column} | fixed
    if target in fixed:
        raise ValueError(f"The target {target!r} cannot also be in drop, roles, group or time.")

    unread += [find_column("text", column, names) for column in options.text]
    rows, options = interpret(written, replace(options, text=unread))
    preparer = Preparer(target, options, notes)
    labels = written[target].copy()
    del written  # or a long table would be held twice
    rows, task = preparer.with_target(rows, task, labels, isinstance(source, pd.DataFrame))
    rows = rows if time is None else preparer.with_time(rows, time)
    classes, places = preparer.classes(rows, task), np.arange(len(rows))

    if test is None:
        # Rows that differ only in an id are identical, so the split needs a first look at roles.
        inputs = in_use(guess_roles(rows, places, target, fixed)[0])
        splitter = Splitter.of(rows, inputs, target, task, group, time)
        places, held = splitter.hold_out(test_share, seed)
        tested, index, columns = rows.iloc[held], rows.index[places], dict(rows.items())
        del rows  # each column is let go as soon as its training part is taken
        rows = pd.DataFrame({n: columns.pop(n).array[places] for n in names}, index, copy=False)
    classes = preparer.positive_last(classes, rows[target], positive)
    found, reasons = guess_roles(rows, places, target, fixed)
    used = {column: found[column] for column in in_use(found)}
    rows = preparer.conform(rows, used, "training")
    # What the user's own test table holds must not reach the model.
    stray = preparer.stray if test is None else dict(preparer.stray)
    tested = tested if test is None else preparer.own_test(test, rows, used, classes)
    tested = preparer.conform(tested, used, "test")

    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "Table")
    data = Dataset(
        name, rows, tested, target, task, classes, found, reasons, (), group, time, options, stray
    )
    review.check_size(data)
    return replace(data, notes=(*review.remarks(data, own_test=test is not None), *notes))
