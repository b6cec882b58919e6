"""The task that a target sets, and its classes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset.reading import labels
from evo_lib.dataset.reading.fields import Field, is_whole
from evo_lib.dataset.reading.options import OptionError
from evo_lib.dataset.reading.spelling import key, number, numbers
from evo_lib.dataset.roles import is_constant
from evo_lib.dataset.table import Dataset, with_values
from evo_lib.text import listing

MOST_CLASSES = 200
YES = re.compile(r"yes|y|t|true|pos|positive|present|ja|oui|s[ií]|\+")
NO = re.compile(r"(no|not|non)([ _-].*)?|n|false|none|neg|negative|absent|nein|-")


def settle_target(data: Dataset, task: str | None, own: Any, match_case: bool) -> Dataset:
    """The rows that have a target, its task and its classes.

    `own` is the target in the user's DataFrame, whose labels must come back just as they are.
    """
    name, rows, cautions = data.target, data.train, list(data.cautions)
    field = data.schema.fields[name]
    if field.kind == "date":
        raise ValueError(f"The target {name!r} holds dates. Turn them into numbers or classes.")
    if field.kind == "duration" or (task == "regression" and field.kind != "number"):
        field = Field(name, "number")
        rows[name] = field.read(rows[name])
    is_known = rows[name].notna().to_numpy()
    rows = with_values(rows, name, cautions)
    column = rows[name].infer_objects()
    if is_constant(column):
        raise ValueError(f"The target {name!r} has only one value: nothing to predict.")
    task = task or _guess_task(column, field.kind)
    if task == "regression":
        rows[name] = numbers(column)
    else:
        if own is not None:
            column = own[is_known]
        elif column.dtype.kind == "f" and is_whole(column.to_numpy()):
            column = column.astype(np.int64)
        classes = _classes(column, task, match_case)
        field = field.with_labels(classes)
        dtype = column.dtype if column.isin(classes).any() else None  # not if they became text
        rows[name] = pd.Series(classes, dtype=dtype).array.take(labels.positions(column, classes))
    schema = replace(data.schema, fields=data.schema.fields | {name: field})
    data = replace(data, train=rows, schema=schema, cautions=tuple(cautions))
    return replace(data, task=task, classes=field.labels)


def _guess_task(values: pd.Series, kind: str) -> str:
    """Classes are words, or a few whole numbers that look like codes rather than amounts."""
    counts = values.value_counts()
    if len(counts) <= 2:
        return "binary"
    if kind in ("label", "text"):
        return "multiclass"
    found = numbers(counts.index.to_series())
    if len(counts) > min(50, len(values) / 3) or not is_whole(found):
        return "regression"
    is_numbered = found.min() in (-1, 0, 1) and np.ptp(found) < 1.5 * len(counts)
    is_few_or_even = len(counts) <= 10 or counts.min() > counts.max() / 3
    return "multiclass" if len(counts) <= 4 or (is_numbered and is_few_or_even) else "regression"


def _classes(column: pd.Series, task: str, match_case: bool) -> tuple[Any, ...]:
    found = list(labels.learn(column, {""}, match_case))
    if (task == "binary") != (len(found) == 2) or len(found) > min(MOST_CLASSES, len(column) / 2):
        problem = (
            f"The target {column.name!r} has {len(found):,} different values in {len(column):,} "
            f"rows, which does not suit task={task!r}: binary takes 2, and multiclass 3 to "
            f"{MOST_CLASSES} that recur."
        )
        raise OptionError(problem, "task", "Choose another target or task.")
    found.sort(key=lambda label: (np.nan_to_num(number(label)), key(label), str(label)))
    return tuple(found)


def positive_last(classes: tuple[Any, ...], train: pd.Series, positive: Any) -> tuple[Any, ...]:
    """Put last the class that was asked for, or that means yes, or that is clearly rarer."""
    if positive is not None:
        if len(classes) != 2:
            raise ValueError("positive must be left out, unless the target has two classes.")
        place = labels.positions(pd.Series([str(positive)]), classes)[0]
        if place < 0:
            raise ValueError(checks.refusal("positive", f"one of {list(classes)}", positive))
        return classes if place else classes[::-1]
    if len(classes) != 2 or not np.isnan([number(label) for label in classes]).any():
        return classes
    first, second = (bool(YES.fullmatch(key(c))) - bool(NO.fullmatch(key(c))) for c in classes)
    is_first = first > second if first != second else train.eq(classes[0]).mean() < 0.4
    return classes[::-1] if is_first else classes


def check_labels(column: pd.Series, classes: tuple[Any, ...]) -> None:
    """Refuse a target, as the schema has read it, if it holds a label that is no class."""
    if classes and len(unknown := column[~column.isin(classes)].dropna().unique()):
        raise ValueError(
            f"The labels in {column.name!r} must match those of the training rows "
            f"({listing(map(repr, classes))}), but they include {listing(map(repr, unknown))}."
        )
