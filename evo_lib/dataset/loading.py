"""From a source to a Dataset: read it, settle the target, give out roles, and split the rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from evo_lib import checks
from evo_lib.dataset import review
from evo_lib.dataset.reading import labels
from evo_lib.dataset.reading.cells import find_column
from evo_lib.dataset.reading.fields import Field
from evo_lib.dataset.reading.options import OptionError, Options, listed
from evo_lib.dataset.reading.schema import Schema, read_first
from evo_lib.dataset.related import INDEX, settle_related
from evo_lib.dataset.roles import ROLES, TASKS, give_roles, is_constant
from evo_lib.dataset.table import FEWEST_ROWS, Dataset, with_values
from evo_lib.dataset.target import check_labels, positive_last, settle_target

Column = str | int
KINDS = {"number": "number", "category": "label", "date": "date", "ignored": "text"}
KEYWORDS = "test", "drop", "task", "positive", "seed", "roles", "group", "time", "test_share"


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
    group: Column | bool | None = None,
    time: Column | bool | None = None,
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
    - group: a column, such as a patient, whose rows must stay on one side of every split. By
      default an id that recurs; False for none.
    - time: a column that orders the rows, so that every split tests on later ones. By default a
      date by which the table is sorted; False for none.
    - name: what to call the table; by default its file's name.
    - reading: any option of `read_table`, such as separator=, header=, decimal= or missing=.
    """
    for option in reading:
        checks.choice("an option", option, [*vars(Options()), *KEYWORDS])
    options, seed = Options(**reading), checks.whole("seed", seed)
    test_share = checks.number("test_share", test_share, 0.01, 0.5)
    task = None if task is None else checks.choice("task", task, TASKS)
    checks.instance("roles", roles, Mapping | None, "a dict from columns to roles")
    checks.instance("name", name, str | None, "a text")
    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "Table")

    cells = read_first(source, options, [target] if isinstance(target, str) else [])
    names = list(cells.frame)
    if len(names) == 1 and cells.options.separator:
        problem = f"A table needs at least 2 columns, and this one has 1. {cells.notes[0]}"
        raise OptionError(problem, "separator", "If that is wrong, name the separator=.")
    if len(names) < 2 or len(cells.frame) < FEWEST_ROWS:
        raise ValueError(
            f"A table needs at least {FEWEST_ROWS} rows and 2 columns, and this one has "
            f"{len(cells.frame):,} and {len(names)}. {' '.join(cells.notes + cells.losses)}"
        )
    try:
        target = find_column("target", target, names)
    except ValueError as error:  # the cause may be a wrong guess about the file
        raise ValueError(" ".join([str(error), *cells.notes])) from None
    asked = {
        find_column("roles", column, names): checks.choice("a role", role, ROLES)
        for column, role in (roles or {}).items()
    }
    asked |= {find_column("drop", column, names): "ignored" for column in listed("drop", drop)}
    group = group if group is None or group is False else find_column("group", group, names)
    time = time if time is None or time is False else find_column("time", time, names)
    if target in (*asked, group, time):
        raise ValueError(f"The target {target!r} cannot also be in drop, roles, group or time.")

    kinds = {find_column("text", column, names): "text" for column in options.text}
    kinds |= {column: KINDS[asked[column]] for column in asked if column not in (group, time)}
    schema, rows, column_notes = Schema.learn(cells, kinds)
    # The Dataset starts with all rows as training rows. Each step below returns a fuller one.
    data = Dataset(name, rows, rows.iloc[:0], target, "", (), {}, schema)
    data = replace(data, notes=cells.notes, cautions=cells.losses)
    own_labels = cells.frame[target] if isinstance(source, pd.DataFrame) else None
    del cells, rows  # or a long table would be held several times
    data = settle_target(data, task, own_labels, options.match_case)
    data = settle_related(give_roles(data, asked), group, time)
    if test is None:
        learnt, held = data.splitter.hold_out(test_share, seed)
        data = replace(data, train=data.train.take(learnt), test=data.train.take(held))
    data = _fit_to_training_rows(data)
    if test is not None:
        data = _with_own_test(data, test)
    review.check_size(data)

    cautions = [*review.leaks(data, test is not None), *review.ignored(data), *data.cautions]
    for column in (target, *data.features):
        cautions += column_notes[column]
    return replace(
        data,
        classes=positive_last(data.classes, data.train[target], positive),
        cautions=tuple(cautions),
        notes=(*cautions, *review.remarks(data), *data.notes),
    )


def _fit_to_training_rows(data: Dataset) -> Dataset:
    """What only test rows hold must not reach the model, and nor must the unused columns."""
    fields, roles, reasons = dict(data.schema.fields), dict(data.roles), dict(data.reasons)
    for name in data.features:
        if reasons.get(name) != "as asked" and is_constant(data.train[name]):
            roles[name], reasons[name] = "ignored", "constant"
    for name, role in roles.items():
        if role == "category":
            found = labels.learn(data.train[name], missing={""}, match_case=True)
            fields[name] = fields[name].with_labels(tuple(found))
        elif role == "ignored" and name not in (data.group, data.time):
            fields[name] = Field(name, "text")
    return replace(data, schema=replace(data.schema, fields=fields), roles=roles, reasons=reasons)


def _with_own_test(data: Dataset, source: Any) -> Dataset:
    """Read the user's own test rows as the training rows were read."""
    target, schema = data.target, data.schema
    cells = schema.find(source, [*data.features, target], target, "test")
    notes = list(cells.losses)
    test = schema.apply(cells, [name for name in schema.fields if name in cells.frame], notes)
    check_labels(test[target], data.classes)
    test = with_values(test, target, notes, fewest=1).astype({target: data.train[target].dtype})
    if isinstance(test.index, pd.DatetimeIndex):
        test[INDEX] = test.index
    return replace(
        data,
        test=test.reindex(columns=data.train.columns),
        cautions=(*data.cautions, *(f"In the test table: {note}" for note in notes)),
    )
