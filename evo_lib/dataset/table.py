"""A table that is ready to learn from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset.reading import read_table
from evo_lib.dataset.splits import Split, Splitter, digest_rows


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Training and test rows."""

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    target: str
    task: str
    classes: tuple[Any, ...]
    roles: dict[str, str]
    notes: tuple[str, ...] = ()

    @property
    def features(self) -> list[str]:
        return list(self.roles)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(digest_rows(self.train)).hexdigest()[:16]

    @cached_property
    def test_fingerprint(self) -> str:
        return hashlib.sha256(digest_rows(self.test)).hexdigest()[:16]

    def folds(self, count: int = 5, seed: int = 0) -> list[Split]:
        splitter = _splitter(self.train, self.target, self.task)
        return [splitter.hold_out(0.2, seed)] if count == 1 else splitter.folds(count, seed)


def _splitter(rows: pd.DataFrame, target: str, task: str) -> Splitter:
    strata = np.zeros(len(rows), int) if task == "regression" else pd.factorize(rows[target])[0]
    return Splitter(digest_rows(rows.drop(columns=target)), strata)


def load(
    source: Any,
    target: Any,
    *,
    test: Any = None,
    drop: Any = (),
    task: Any = None,
    seed: int = 0,
    name: str = "table",
) -> Dataset:
    """Load a table."""
    train = read_table(source).drop(columns=list(drop)).rename(columns=str)
    target = train.columns[target] if isinstance(target, int) else target
    labels = sorted(train[target].unique().tolist())
    task = task or (
        "binary" if len(labels) == 2 else "multiclass" if len(labels) < 11 else "regression"
    )
    if test is None:
        fit, held = _splitter(train, target, task).hold_out(0.2, seed)
        train, test = train.iloc[fit], train.iloc[held]
    roles = {
        column: "number" if train[column].dtype.kind in "biuf" else "category"
        for column in train.columns.drop(target)
    }
    classes = () if task == "regression" else tuple(labels)
    return Dataset(name, train, read_table(test), target, task, classes, roles)
