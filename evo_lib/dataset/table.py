"""A table that is ready to learn from: roles for its columns, and test rows set aside."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset import cells, review
from evo_lib.dataset.columns import interpret, whole_if_possible
from evo_lib.dataset.matching import class_positions, convert, positions, read_like
from evo_lib.dataset.options import Options, listed
from evo_lib.dataset.reading import find_column, name_columns, read_cells
from evo_lib.dataset.roles import MOST_CLASSES, ROLES, TASKS, guess_role, guess_task, mostly
from evo_lib.dataset.splits import Split, Splitter, digest_rows
from evo_lib.dataset.summary import summary_html

FEWEST_ROWS = 8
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
        return _features(self.roles)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the training rows and of how they are used."""
        return self._hash(self.train)

    @cached_property
    def test_fingerprint(self) -> str:
        """The same for the test rows."""
        return self._hash(self.test)

    def _hash(self, rows: pd.DataFrame) -> str:
        used = [self.target, *self.features, *filter(None, (self.group, self.time))]
        use = ascii([used, [self.roles[name] for name in self.features], self.task, not self.time])
        return hashlib.sha256(use.encode() + digest_rows(rows, used).tobytes()).hexdigest()[:16]

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter.of(self.train, self.features, self.target, self.task, self.group, self.time)

    def folds(self, count: int = 5, seed: int = 0) -> list[Split]:
        """Pairs of positions in `train`: rows to fit and rows to validate on.

        One fold holds out a fifth. With `time`, each fold fits on the past of its validation rows.
        """
        count, seed = checks.whole("folds", count, 1, len(self.train)), checks.whole("seed", seed)
        return (
            [self.splitter.hold_out(0.2, seed)] if count == 1 else self.splitter.folds(count, seed)
        )

    def __repr__(self) -> str:
        return (
            f"{self.name}: predict {self.target!r} ({self.task}) from {len(self.features):,} of "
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
    - group: a column, such as a patient, whose rows must stay on one side of every split.
    - time: a column that orders the rows, so that every split tests on later ones.
    - name: what to call the table; by default its file's name.
    - reading: any option of `read_table`, such as separator=, header=, decimal= or missing=.
    """
    options, notes = Options.named(**reading), list[str]()
    seed, test_share = (
        checks.whole("seed", seed),
        checks.number("test_share", test_share, 0.01, 0.5),
    )
    task = None if task is None else checks.choice("task", task, TASKS)
    checks.instance("roles", roles, Mapping | None, "a dict from columns to roles")
    checks.instance("name", name, str | None, "a text")
    if group is not None and time is not None:
        raise ValueError("Split by group or by time, not by both.")

    written, separator = read_cells(source, options, notes)
    written = name_columns(written)
    names = list(written.columns)
    if len(names) < 2 or len(written) < FEWEST_ROWS:
        raise ValueError(
            f"A table needs at least {FEWEST_ROWS} rows and 2 columns, and this one has "
            f"{len(written):,} and {len(names)}. {' '.join(notes)}".strip()
        )
    target = find_column("target", target, names)
    group = None if group is None else find_column("group", group, names)
    time = None if time is None else find_column("time", time, names)
    fixed = {
        n: ("ignored", why)
        for n, why in ((group, "groups the rows"), (time, "orders the rows"))
        if n
    }
    for column, role in (roles or {}).items():
        fixed[find_column("roles", column, names)] = (
            checks.choice("a role", role, ROLES),
            "as asked",
        )
    fixed |= {find_column("drop", c, names): ("ignored", "as asked") for c in listed("drop", drop)}
    if target in fixed:
        raise ValueError(f"The target {target!r} cannot also be in drop, roles, group or time.")

    unread = [n for n, (role, _) in fixed.items() if role == "ignored" and n not in (group, time)]
    unread += [find_column("text", column, names) for column in options.text]
    rows, options = interpret(written, replace(options, text=unread), separator)
    rows, task = _with_target(
        rows, written[target], task, options, notes, own=isinstance(source, pd.DataFrame)
    )
    del written
    if time is not None:
        rows = _with_time(rows, time, options, notes)
    classes = () if task == "regression" else _classes(rows[target], task)

    places = np.arange(len(rows))
    if test is None:
        # Rows that differ only in an id are identical, so the split needs a first look at roles.
        inputs = _features(_guess_roles(rows, places, target, fixed)[0])
        places, held = Splitter.of(rows, inputs, target, task, group, time).hold_out(
            test_share, seed
        )
        rows, tested = rows.iloc[places], rows.iloc[held]
    found, reasons = _guess_roles(rows, places, target, fixed)
    needed = {column: found[column] for column in _features(found)}
    if test is not None:
        goal = {target: "category" if classes else "number"}
        tested = read_like(test, names, target, needed | goal, options, "test").reindex(
            columns=names
        )
        tested = _match_test(tested, rows, target, classes, needed, options, notes)
    rows, stray = _conform(rows, needed, options, notes, "training")
    tested, more = _conform(tested, needed, options, notes, "test")
    stray = {n: stray.get(n, []) + more.get(n, []) for n in stray | more} if test is None else stray

    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "Table")
    data = Dataset(
        name, rows, tested, target, task, classes, found, reasons, (), group, time, options, stray
    )
    review.check_size(data)
    return replace(data, notes=(*review.remarks(data, own_test=test is not None), *notes))


def _features(roles: dict[str, str]) -> list[str]:
    return [name for name, role in roles.items() if role != "ignored"]


def _guess_roles(
    rows: pd.DataFrame, places: np.ndarray, target: str, fixed: dict[str, tuple[str, str]]
) -> tuple[dict[str, str], dict[str, str]]:
    guesses = {
        name: fixed.get(name) or guess_role(column, places, name == rows.columns[0])
        for name, column in rows.items()
        if name != target
    }
    roles = {name: role for name, (role, _) in guesses.items()}
    reasons = {name: reason for name, (_, reason) in guesses.items() if reason}
    if not _features(roles):
        why = "; ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:10])
        raise ValueError(f"No column is left to learn from ({why}). Bring one back with roles=.")
    return roles, reasons


def _keep(
    rows: pd.DataFrame, known: Any, what: str, notes: list[str], fewest: int = FEWEST_ROWS
) -> pd.DataFrame:
    if known.sum() < fewest:
        raise ValueError(f"Only {known.sum()} rows have {what}; at least {fewest} must.")
    if not known.all():
        notes.append(f"Left out {np.sum(~known):,} of {len(rows):,} rows for want of {what}.")
    return rows if known.all() else rows[np.asarray(known)]


def _with_target(
    rows: pd.DataFrame,
    written: pd.Series,
    task: str | None,
    options: Options,
    notes: list[str],
    own: bool,
) -> tuple[pd.DataFrame, str]:
    """The rows that have a target, with that column in its final form, and the task."""
    name = str(written.name)
    column = rows[name].mask(rows[name].isin([np.inf, -np.inf, ""]))
    if column.dtype.kind == "M":
        raise ValueError(f"The target {name!r} holds dates. Turn them into numbers or classes.")
    task = task or guess_task(column.dropna())
    if task == "regression":
        column = pd.Series(convert(column, "number", options)[0], rows.index)
    elif own:  # a DataFrame's labels must come back just as they are, to be compared with it
        column = written.mask(column.isna())
    what = f"a {'number' if task == 'regression' else 'label'} in {name!r}"
    known = column.notna().to_numpy()
    rows = _keep(rows, known, what, notes)
    column = (written if own and task != "regression" else column)[known]
    if task != "regression":
        column = cells.unify(column, {""}, options.match_case)
        if not all(isinstance(label, str | int | float) for label in cells.distinct(column)[1]):
            column = column.map(str).astype(str)  # what a model's file can hold
    if column.dtype.kind == "f" and not own:
        column = pd.Series(whole_if_possible(column.to_numpy()))
    if column.nunique() < 2:
        raise ValueError(f"The target {name!r} has only one value, so there is nothing to predict.")
    return rows.assign(**{name: column.array}), task


def _with_time(rows: pd.DataFrame, time: str, options: Options, notes: list[str]) -> pd.DataFrame:
    role = "date" if rows[time].dtype.kind == "M" else mostly(rows[time]) or "number"
    values = convert(rows[time], role, options)[0]
    return _keep(
        rows.assign(**{time: values}), pd.notna(values), f"a date or number in time={time!r}", notes
    )


def _classes(column: pd.Series, task: str) -> tuple[Any, ...]:
    labels = cells.distinct(column)[1][:-1]
    if len(labels) > min(MOST_CLASSES, max(2, len(column) / 2)) or (task == "binary") != (
        len(labels) == 2
    ):
        raise ValueError(
            f"The target {column.name!r} has {len(labels):,} different values in {len(column):,} "
            f"rows, which does not suit task={task!r}: binary takes 2, and multiclass 3 to "
            f"{MOST_CLASSES} that recur. Choose another target or task."
        )
    return tuple(
        sorted(
            labels,
            key=lambda label: (np.nan_to_num(cells.number(label)), cells.key(label), str(label)),
        )
    )


def _match_test(
    tested: pd.DataFrame,
    rows: pd.DataFrame,
    target: str,
    classes: tuple[Any, ...],
    roles: dict[str, str],
    options: Options,
    notes: list[str],
) -> pd.DataFrame:
    """Spell the user's own test rows as the training rows are spelt."""
    for name in [name for name, role in roles.items() if role == "category"]:
        levels = cells.distinct(rows[name])[1]
        found = positions(tested[name], levels, options)
        spelt = np.array([*levels[:-1], None], object)[found]
        tested[name] = pd.Series(
            np.where(found == -1, tested[name], spelt), tested.index
        ).infer_objects()
    what = f"a target in the test table's {target!r}"
    if not classes:
        values = convert(tested[target], "number", options)[0]
        return _keep(tested.assign(**{target: values}), ~np.isnan(values), what, notes, 1)
    found = class_positions(tested[target], classes, options)
    labels = pd.Series(classes, dtype=rows[target].dtype).array.take(found.clip(0))
    return _keep(tested.assign(**{target: labels}), found >= 0, what, notes, 1)


def _conform(
    rows: pd.DataFrame, roles: dict[str, str], options: Options, notes: list[str], part: str
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Make number and date columns hold nothing else, and report what they held."""
    changed, stray = {}, {}
    for name, role in roles.items():
        column = rows[name]
        if role == "category" or column.dtype.kind in ("M" if role == "date" else "biu"):
            continue
        values, words = convert(column, role, options)
        lost = column[pd.isna(values) & column.notna()]
        if words and len(lost) > column.count() / 2:
            raise ValueError(
                f"Column {name!r} should hold {role}s, but its {part} rows hold {words[0]!r}."
            )
        if len(lost):
            stray[name] = [cells.key(word) for word in words]
            notes.append(
                f"In {name!r}, {len(lost):,} {part} cells such as {str(lost.iloc[0])!r} are no "
                f"usable {role} and count as missing."
            )
        if len(lost) or column.dtype != values.dtype:
            changed[name] = values
    return rows.assign(**changed), stray
